//! Decides when a person's desktop is told of alerts, whether they come from a database or a server.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use super::lookout::{AGENT_GONE, Situation};
use crate::alerts::AlertFacts;
use crate::cause::count_of;
use crate::item::{Category, Item, Kind, Problem, Severity};
use crate::time::Timestamp;
use crate::{Error, Result};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Alerts are told together once no new one has come for this long, which is more than an agent's pause.
const LULL: Duration = Duration::from_millis(2500);
const LONGEST_GATHERING: Duration = Duration::from_secs(20);
/// A restart is over sooner, and has its own alert.
const AGENT_GONE_AFTER: Duration = Duration::from_secs(4);
/// A local problem that returns within this time is not told again.
const LOCAL_SETTLE: Duration = Duration::from_secs(60);

/// A desktop notification. Both texts are plain.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notice {
    pub title: String,
    pub body: String,
    /// The worst of its alerts, which a click opens.
    pub problem: Problem,
}

/// Looks at `source` every second, and never returns. `seen` gets each answer, and a notice if one is due.
pub async fn watch_for_alerts<Look: Future<Output = Result<Situation>>>(
    mut source: impl FnMut() -> Look,
    wanted: impl Fn(Category) -> bool,
    mut seen: impl FnMut(&Result<Situation>, Option<Notice>),
) {
    let mut notices = Notices::default();
    loop {
        let situation = source().await;
        let notice = match &situation {
            Ok(situation) => notices.after(situation, Instant::now(), &wanted),
            Err(error) => notices.gather(&[not_watching(error)], None, Instant::now(), &wanted),
        };
        seen(&situation, notice);
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

fn not_watching(error: &Error) -> Problem {
    Problem::new("not-watching", Severity::Critical, "Unstuck is not watching", &error.message)
}

/// Remembers what has been told, by key.
#[derive(Default)]
pub struct Notices {
    database: String,
    stored: HashMap<String, Timestamp>,
    /// When each was last seen.
    local: HashMap<String, Instant>,
    agent_gone_since: Option<Instant>,
    gathered: BTreeMap<String, Problem>,
    /// When the first and the latest of those came.
    gathering: Option<(Instant, Instant)>,
}

impl Notices {
    pub fn after(
        &mut self,
        situation: &Situation,
        now: Instant,
        wanted: impl Fn(Category) -> bool,
    ) -> Option<Notice> {
        if self.database != situation.database {
            *self = Self { database: situation.database.clone(), ..Self::default() };
        }
        self.gather(&situation.local_alerts, situation.alerts.as_deref(), now, wanted)
    }

    fn gather(
        &mut self,
        local: &[Problem],
        stored: Option<&[Item<AlertFacts>]>,
        now: Instant,
        wanted: impl Fn(Category) -> bool,
    ) -> Option<Notice> {
        let mut current = HashMap::new();
        for (problem, fresh) in self.sort_out(local, stored.unwrap_or_default(), now) {
            if fresh && wanted(problem.category) {
                self.gathered.insert(problem.key.clone(), problem.clone());
                self.gathering = Some((self.gathering.map_or(now, |(first, _)| first), now));
            }
            current.insert(problem.key.clone(), problem);
        }
        let (first, latest) = self.gathering?;
        if now - latest < LULL && now - first < LONGEST_GATHERING {
            return None;
        }
        self.gathering = None;
        let mut lasting = Vec::new();
        for (key, problem) in std::mem::take(&mut self.gathered) {
            // Without the database there is no knowing whether it is over.
            match current.remove(&key).or(stored.is_none().then_some(problem)) {
                Some(problem) => lasting.push(problem),
                // It needs nobody now, and is news if it returns.
                None => drop((self.local.remove(&key), self.stored.remove(&key))),
            }
        }
        notice(lasting)
    }

    /// Every current problem, and whether it is news.
    fn sort_out(
        &mut self,
        local: &[Problem],
        stored: &[Item<AlertFacts>],
        now: Instant,
    ) -> Vec<(Problem, bool)> {
        let agent_gone = local.iter().any(|problem| problem.key == AGENT_GONE);
        self.agent_gone_since = agent_gone.then(|| self.agent_gone_since.unwrap_or(now));
        let restarting = self.agent_gone_since.is_some_and(|since| now - since < AGENT_GONE_AFTER);
        let mut problems = Vec::new();
        for problem in local.iter().filter(|local| !(restarting && local.key == AGENT_GONE)) {
            problems.push((problem.clone(), self.local.insert(problem.key.clone(), now).is_none()));
        }
        self.local.retain(|_, seen| now - *seen < LOCAL_SETTLE);
        for alert in stored {
            let (problem, raised_at) = (alert.facts.problem.clone(), alert.facts.raised_at);
            let raised_anew = self.stored.insert(problem.key.clone(), raised_at) < Some(raised_at);
            // A crash that was told from here is not told again when it reaches the database.
            let fresh = raised_anew && self.local.remove(&problem.key).is_none();
            let placed = problem.look_at.is_some();
            problems.push((if placed { problem } else { problem.about_item(Kind::Alert, &alert.id) }, fresh));
        }
        problems
    }
}

fn notice(problems: Vec<Problem>) -> Option<Notice> {
    let others = match problems.len() as i64 - 1 {
        0 => String::new(),
        others => format!("\nAnd {}.", count_of(others, "more alert")),
    };
    let worst = problems.into_iter().rev().max_by_key(|problem| problem.severity)?;
    Some(Notice { title: worst.title.clone(), body: format!("{}{others}", worst.detail), problem: worst })
}
