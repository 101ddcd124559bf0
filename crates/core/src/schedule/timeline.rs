//! Past, running and coming runs, one row for each activity.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::run::{GOING, Run, RunState};
use super::{ActivityFacts, activities};
use crate::item::{Item, ListQuery, Tone};
use crate::store::{Db, sql};
use crate::time::Timestamp;
use crate::{Error, Result};

/// More would not be told apart on a screen.
const MOST_BARS: usize = 240;
const LONGEST_REACH_SECONDS: u32 = 400 * 86_400;

#[derive(Debug, Clone, Deserialize, TS, schemars::JsonSchema)]
pub struct TimelineQuery {
    /// How far it reaches to either side of the database's now.
    pub seconds_back: u32,
    pub seconds_ahead: u32,
    /// Which activities: they come by name.
    pub activities: ListQuery,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Timeline {
    pub now: Timestamp,
    pub from: Timestamp,
    pub until: Timestamp,
    pub rows: Vec<TimelineRow>,
    /// The `after` for the next page of activities.
    pub next: Option<String>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct TimelineRow {
    pub activity: Item<ActivityFacts>,
    /// Oldest first.
    pub runs: Vec<RunBar>,
    /// Scheduled times that have no run yet. Those before now are overdue.
    pub coming: Vec<Timestamp>,
    /// Set if there were too many to send: the runs before this, or the times after that, are left out.
    pub cut_before: Option<Timestamp>,
    pub cut_after: Option<Timestamp>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct RunBar {
    pub id: String,
    pub state: RunState,
    pub tone: Tone,
    pub scheduled_at: Timestamp,
    /// Of the latest attempt. Absent if there has been none.
    pub started_at: Option<Timestamp>,
    /// Where that attempt's `max_run_time` falls.
    pub limit_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub attempts: i64,
}

impl From<Run> for RunBar {
    fn from(run: Run) -> Self {
        let Run { state, scheduled_at, started_at, limit_at, ended_at, attempts, .. } = run;
        Self {
            id: run.id.to_string(),
            state,
            tone: state.tone(),
            scheduled_at,
            started_at,
            limit_at,
            ended_at,
            attempts,
        }
    }
}

pub async fn timeline(db: &mut Db, query: &TimelineQuery) -> Result<Timeline> {
    if query.seconds_back.max(query.seconds_ahead) > LONGEST_REACH_SECONDS {
        return Err(Error::invalid("A timeline reaches at most 400 days each way"));
    }
    let [back, ahead] =
        [query.seconds_back, query.seconds_ahead].map(|seconds| Duration::from_secs(seconds.into()));
    let now = db.now().await?;
    let (from, until) = (now - back, now + ahead);
    let page = activities::page(db, &query.activities).await?;
    let mut rows = Vec::new();
    for (item, activity) in page.items {
        let in_view = format!(
            "SELECT * FROM (SELECT * FROM unstuck_runs WHERE activity = $1 AND ended_at >= $2
                            ORDER BY ended_at DESC LIMIT {MOST_BARS}) AS ended
             UNION SELECT * FROM unstuck_runs WHERE activity = $1 AND state IN {GOING} ORDER BY scheduled_at, id"
        );
        let runs: Vec<Run> = sql(in_view).bind(&activity.name).bind(from).all(db).await?;
        let cut_before = runs.iter().filter_map(|run| run.ended_at).min().filter(|_| runs.len() >= MOST_BARS);
        let taken: HashSet<_> = runs.iter().filter(|run| !run.extra).map(|run| run.scheduled_at).collect();
        let timing = &activity.plan.rules.timing;
        let times = timing.times_from(activity.next_at.max(timing.after(from)));
        let times =
            times.take_while(|time| *time <= until && !activity.paused).filter(|time| !taken.contains(time));
        let coming: Vec<_> = times.take(MOST_BARS).collect();
        let cut_after = coming.get(MOST_BARS - 1).copied();
        rows.push(TimelineRow {
            activity: item,
            runs: runs.into_iter().map(RunBar::from).collect(),
            coming,
            cut_before,
            cut_after,
        });
    }
    Ok(Timeline { now, from, until, rows, next: page.next })
}
