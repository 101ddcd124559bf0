//! What every kind of work looks like to an operator: a state, a version and the commands allowed on it.

mod action;
pub mod listing;
pub mod outcome;
mod page;
mod problem;
pub mod tally;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use action::{Action, Instruction, Verb};
pub use outcome::{CommandState, Outcome};
pub use page::{ListQuery, Page, StateCount};
pub use problem::{Category, Problem, Severity};

use crate::Result;
use crate::store::{Db, Tx, text_enum};
use crate::time::Timestamp;

/// The source of work that Unstuck's own agents carry out.
pub const LOCAL: &str = "local";

text_enum! {
    #[derive(schemars::JsonSchema)]
    pub enum Kind {
        Run = "run",
        Activity = "activity",
        Message = "message",
        Destination = "destination",
        Order = "order",
        Payment = "payment",
        Finding = "finding",
        /// Two charges, as `CHARGE+CHARGE`.
        Pair = "pair",
        Alert = "alert",
        /// Someone else's table, which is mirrored.
        Source = "source",
        /// One command for many items.
        Bulk = "bulk",
        /// Unstuck as a whole. Its one item is `everything`.
        System = "system",
        /// A command that waits for a second person.
        Approval = "approval",
    }
}

text_enum! {
    /// What a state means for the operator. Screens take their colours from it.
    pub enum Tone {
        Good = "good",
        /// On its way, and needs nobody.
        Busy = "busy",
        /// In trouble, but may mend by itself.
        Warn = "warn",
        /// Needs a person.
        Bad = "bad",
        /// Closed or set aside.
        Quiet = "quiet",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct Item<Facts> {
    pub id: String,
    pub state: String,
    pub tone: Tone,
    /// What it is.
    pub title: String,
    /// Why it is in this state, as a plain sentence.
    pub why: Option<String>,
    /// Its failure with ids and numbers normalised away, for grouping.
    pub cause: Option<String>,
    pub source: String,
    /// Rises with every change that could alter an operator's decision.
    pub version: i64,
    /// When it was created or scheduled.
    pub at: Timestamp,
    pub actions: Vec<Action>,
    pub facts: Facts,
}

impl<Facts> Item<Facts> {
    pub fn action(&self, verb: Verb) -> Option<&Action> {
        self.actions.iter().find(|action| action.verb == verb)
    }

    /// The action, or why it cannot be taken.
    pub fn allowed(&self, verb: Verb) -> Result<&Action, String> {
        match self.action(verb) {
            Some(action) if action.allowed => Ok(action),
            Some(action) => Err(action.explanation.clone()),
            None => Err(format!("`{verb}` does not apply to it.")),
        }
    }

    pub fn without_facts(&self) -> Item<()> {
        Item {
            id: self.id.clone(),
            state: self.state.clone(),
            tone: self.tone,
            title: self.title.clone(),
            why: self.why.clone(),
            cause: self.cause.clone(),
            source: self.source.clone(),
            version: self.version,
            at: self.at,
            actions: self.actions.clone(),
            facts: (),
        }
    }
}

/// One line of an item's timeline.
#[derive(Debug, Clone, Serialize, TS)]
pub struct Event {
    pub at: Timestamp,
    pub tone: Tone,
    pub text: String,
}

/// A kind of item. `commands` and the API reach every kind through this.
pub trait Work {
    /// What a list shows beyond the common fields.
    type Facts: Send + Sync;
    /// What only the detail pane shows.
    type More: Send;

    /// Whether `list` follows every filter of a query. Otherwise it follows only the state.
    const FILTERS: bool = false;

    /// Newest first.
    fn list(db: &mut Db, query: &ListQuery) -> impl Future<Output = Result<Page<Item<Self::Facts>>>> + Send;

    /// Every state, empty ones too, in the order that a screen shows them.
    fn counts(db: &mut Db) -> impl Future<Output = Result<Vec<StateCount>>> + Send;

    fn find(db: &mut Db, id: &str) -> impl Future<Output = Result<Option<Item<Self::Facts>>>> + Send;

    /// The timeline leaves out commands, which the caller adds.
    fn details(
        db: &mut Db,
        item: &Item<Self::Facts>,
    ) -> impl Future<Output = Result<(Vec<Event>, Self::More)>> + Send;

    /// Keeps agents and other commands from changing the item until the transaction ends.
    fn lock(tx: &mut Tx, id: &str) -> impl Future<Output = Result<()>> + Send;

    /// Changes a locked item whose `actions` allow the verb, and raises its version. An outside effect
    /// is only recorded as intent, with the outcome `Accepted`. To refuse, change nothing.
    fn apply(
        tx: &mut Tx,
        item: &Item<Self::Facts>,
        instruction: &Instruction<'_>,
    ) -> impl Future<Output = Result<Outcome>> + Send;

    /// Why a bulk leaves out an item that its query lists: the verb would reach beyond that query.
    fn outside_of(_item: &Item<Self::Facts>, _query: &ListQuery, _verb: Verb) -> Option<&'static str> {
        None
    }

    /// Sorts items from the oldest.
    fn seniority(item: &Item<Self::Facts>) -> i64 {
        item.at.0
    }

    /// Whether a bulk may apply the verb to thousands like this at once. It must need only the database.
    fn goes_together(_item: &Item<Self::Facts>, _verb: Verb) -> bool {
        false
    }

    /// `lock` and `find`, for items that go together. Their `seniority` must be their row number.
    fn lock_together(
        _tx: &mut Tx,
        _rows: &[i64],
    ) -> impl Future<Output = Result<Vec<Item<Self::Facts>>>> + Send {
        async { Ok(Vec::new()) }
    }

    /// `apply`, for items that go together. The caller logs them as the command's targets.
    fn apply_together(
        _tx: &mut Tx,
        _items: &[Item<Self::Facts>],
        _verb: Verb,
    ) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }
}

/// A kind's list, with every filter followed.
pub async fn list<W: Work>(db: &mut Db, query: &ListQuery) -> Result<Page<Item<W::Facts>>> {
    query.check()?;
    let mut page = W::list(db, query).await?;
    page.items.retain(|item| W::FILTERS || query.admits(item));
    Ok(page)
}
