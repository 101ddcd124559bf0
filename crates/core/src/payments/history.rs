use serde::{Deserialize, Serialize};

use crate::item::{Event, Tone};
use crate::time::Timestamp;

const LONGEST: usize = 120;

/// An item's timeline. It is kept in the item's own row, so that a step costs one write.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct History(Vec<(i64, Tone, String)>);

impl History {
    pub fn note(&mut self, at: Timestamp, tone: Tone, text: impl Into<String>) {
        if self.0.len() >= LONGEST {
            self.0.remove(LONGEST / 2);
        }
        self.0.push((at.0, tone, text.into()));
    }

    pub fn events(&self) -> impl Iterator<Item = Event> {
        self.0.iter().map(|(at, tone, text)| Event { at: Timestamp(*at), tone: *tone, text: text.clone() })
    }
}
