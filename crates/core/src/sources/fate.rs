//! What becomes of a mirrored row, given what its source says now. It is pure.

use super::row::Raw;
use crate::config::{Source, SourceKind, Stage};
use crate::mirror::{Mirror, Row};
use crate::time::Timestamp;

pub(super) struct Judge<'a> {
    pub source: &'a Source,
    pub now: Timestamp,
    /// Older rows are not taken in. Those that grow old in the mirror stay.
    pub window: Timestamp,
    /// A finished message or run is taken in only if it is newer, so that a pruned one never returns.
    pub history: Timestamp,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Fate {
    /// `None` if it is not mirrored, or is no longer to be.
    pub mirror: Option<Mirror>,
    pub unreadable: Option<String>,
    /// It shows that the source's own relay or worker is getting things done.
    pub departed: bool,
}

impl Judge<'_> {
    /// `found` is every row that has this id.
    pub fn fate(&self, before: Option<&Mirror>, found: &[Raw]) -> Fate {
        let Some(raw) = found.first() else {
            return before.map(|before| self.deleted(before)).unwrap_or_default();
        };
        let is_wanted = found.iter().any(|raw| raw.passes_filter);
        if before.is_none() && (!is_wanted || raw.is_before(self.window, self.source)) {
            return Fate::default();
        }
        let converted = match found.len() {
            1 => raw.convert(self.source).map_err(|unreadable| unreadable.why),
            count => Err(format!("{count} rows have this id")),
        };
        match converted {
            Ok(row) if is_wanted || row.stage.is_finished() => self.follow(before, row),
            Err(why) if is_wanted => {
                let mirror = before.map(|before| Mirror { unreadable: Some(why.clone()), ..before.clone() });
                Fate { mirror, unreadable: Some(why), departed: false }
            }
            _ => Fate { departed: true, ..dropped(before) },
        }
    }

    fn deleted(&self, before: &Mirror) -> Fate {
        let stage = match before.row.stage {
            _ if self.source.kind() == SourceKind::Orders => return dropped(Some(before)),
            finished if finished.is_finished() => finished,
            Stage::Failed if !before.handed_back && before.sending.is_none() => Stage::Cancelled,
            _ if before.sending == Some(crate::item::Verb::Fail) => Stage::Cancelled,
            _ if self.source.deletes_when_done() => Stage::Done,
            _ => Stage::Cancelled,
        };
        let mut fate = self.follow(Some(before), Row { stage, ..before.row.clone() });
        fate.mirror.iter_mut().for_each(|mirror| mirror.deleted = true);
        Fate { departed: matches!(before.row.stage, Stage::Open | Stage::Running), ..fate }
    }

    fn follow(&self, before: Option<&Mirror>, row: Row) -> Fate {
        // A queue with one worker and long jobs is moving as long as jobs start.
        let is_progress = match self.source.kind() {
            SourceKind::Runs => row.stage != Stage::Open && row.stage != Stage::Cancelled,
            _ => row.stage == Stage::Done,
        };
        let Some(before) = before else {
            let is_history = row.stage.is_finished() && row.created_at < Some(self.history);
            let departed = is_progress && row.stage != Stage::Failed;
            let since = row.created_at.unwrap_or(self.now);
            let mirror =
                Mirror { row, since, deleted: false, unreadable: None, sending: None, handed_back: false };
            return Fate { mirror: Some(mirror).filter(|_| !is_history), unreadable: None, departed };
        };
        let is_new_stage = row.stage != before.row.stage;
        let is_tried_again =
            row.attempts > before.row.attempts || row.error.is_some() && row.error != before.row.error;
        let mirror = Mirror {
            since: if is_new_stage { self.now } else { before.since },
            deleted: false,
            unreadable: None,
            sending: before.sending,
            handed_back: before.handed_back && !is_tried_again && (row.stage == Stage::Open || !is_new_stage),
            row,
        };
        Fate { mirror: Some(mirror), unreadable: None, departed: is_progress && is_new_stage }
    }
}

/// One with a command on its way stays until that has its outcome.
fn dropped(before: Option<&Mirror>) -> Fate {
    Fate { mirror: before.filter(|mirror| mirror.sending.is_some()).cloned(), ..Fate::default() }
}
