//! One transaction of the scheduler: it records the steps that have ended, makes the runs that are due
//! and begins their steps, for many activities at once.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::activity::{self, Registered};
use super::run::{self, Run, Step, UNDER_WAY};
use super::steps::{self, Ending, StepId, StepOutcome};
use super::{KIND, TOPIC, transition, watched};
use crate::Result;
use crate::store::{Tx, sql};
use crate::time::Timestamp;
use crate::worker::{Claim, claim};

/// A stopped agent's commands are killed as its process ends, which may be just after it is recorded.
const DYING_TIME: Duration = Duration::from_secs(1);
/// Keeps a step that is due, and may not begin, from being looked at without a break.
const HELD_BACK: Duration = Duration::from_secs(1);

/// A step that has been recorded as running, and must now be carried out.
pub struct Begun {
    pub claim: Claim,
    pub run: Run,
    /// For a fallback: the scheduled time of the result to use.
    pub last_good: Option<Timestamp>,
    /// Work that is done again after an undo is new work, and so is the undo of that.
    pub undos: i64,
}

pub struct Ended {
    pub claim: Claim,
    pub id: StepId,
    pub ending: Ending,
}

/// Takes `wanted` activities if they are free. With `may_begin` off, it only records, and notes the times
/// that watched activities have missed.
pub async fn dispatch(
    tx: &mut Tx,
    agent_id: &str,
    ended: &[Ended],
    wanted: &[String],
    may_begin: bool,
) -> Result<Vec<Begun>> {
    let mut claims = Vec::new();
    if !ended.is_empty() {
        claims =
            claim::still_held(tx, &ended.iter().map(|step| step.claim.clone()).collect::<Vec<_>>()).await?;
    }
    if !wanted.is_empty() {
        let wanted: Vec<_> =
            wanted.iter().map(|name| (format!("{KIND}:{name}"), format!("Running {name}"))).collect();
        claims.extend(claim::acquire(tx, agent_id, &wanted, wanted.len()).await?);
    }
    let mut claims: HashMap<_, _> =
        claims.into_iter().map(|claim| (activity_of(&claim).to_owned(), claim)).collect();
    let mut desk = Desk::open(tx, claims.keys().cloned().collect()).await?;

    let (current, late): (Vec<_>, Vec<_>) =
        ended.iter().partition(|step| claims.get(activity_of(&step.claim)) == Some(&step.claim));
    for step in late {
        steps::refuse(tx, step.id, &step.ending).await?;
    }
    let results: HashMap<_, _> = current.into_iter().map(|step| (step.id.run, step)).collect();
    let now = desk.now;
    // With the claim in hand, any other agent's step that is still under way has lost it.
    desk.end_steps(tx, |run| match results.get(&run.id).filter(|step| step.id.number == run.steps) {
        Some(step) => Some(step.ending.clone()),
        None if run.is_wrapped() => watched::judge_silence(run, now),
        None => Some(Ending::new(StepOutcome::Superseded, "its agent died, froze or lost the database")),
    })
    .await?;

    let mut able = able(tx, agent_id, claims.keys().cloned().collect()).await?;
    able.retain(|name| {
        may_begin || desk.activities.get(name).is_some_and(|(each, _)| each.plan.rules.watched)
    });
    desk.make_due_runs(tx, &able).await?;
    able.retain(|_| may_begin);
    let mut begun = Vec::new();
    for run in desk.begin_steps(agent_id, &able) {
        let last_good = if run.step == Step::Fallback { run::last_good(tx, &run).await? } else { None };
        let last_good = last_good.map(|good| good.scheduled_at);
        let undos = steps::undos_before_work(tx, &run).await?;
        begun.extend(claims.remove(&run.activity).map(|claim| Begun { claim, run, last_good, undos }));
    }
    if !begun.is_empty() {
        let name: String =
            sql("SELECT name FROM unstuck_agents WHERE id = $1").bind(agent_id).value(tx).await?;
        let runs: Vec<_> = begun.iter().map(|step| &step.run).collect();
        steps::begin(tx, &runs, &format!("agent {name}"), now).await?;
    }
    desk.close(tx, if may_begin { now } else { now + HELD_BACK }).await?;
    if !claims.is_empty() {
        claim::revoke(tx, claims.into_values().map(|claim| claim.resource)).await?;
    }
    Ok(begun)
}

/// Marks the steps of an agent that has stopped as interrupted. Its claims must be revoked already.
pub async fn interrupt_agent(tx: &mut Tx, agent_id: &str, cause: &str) -> Result<()> {
    let busy = sql(format!("SELECT activity FROM unstuck_runs WHERE state IN {UNDER_WAY} AND agent_id = $1"));
    let busy = busy.bind(agent_id).values(tx).await?;
    let mut desk = Desk::open(tx, busy).await?;
    let ending = Ending::new(StepOutcome::Superseded, format!("its agent stopped ({cause})"));
    desk.end_steps(tx, |run| (run.agent_id.as_deref() == Some(agent_id)).then(|| ending.clone())).await?;
    let not_before = desk.now + DYING_TIME;
    desk.close(tx, not_before).await?;
    tx.wake(TOPIC).await
}

/// A condition that the agent `$1` has the registered version of the activity `a`. These are look-ups by key:
/// as a join, PostgreSQL reads every offer for each activity until it has statistics. Without the
/// `coalesce` it expects so few matches that it compiles the query, which takes longer than running it.
pub const ABLE: &str =
    "coalesce((SELECT fingerprint FROM unstuck_offers o WHERE o.kind = 'activity' AND o.name = a.name AND o.agent_id = $1)
   = (SELECT fingerprint FROM unstuck_definitions d WHERE d.kind = 'activity' AND d.name = a.name), false)";

async fn able(tx: &mut Tx, agent_id: &str, names: Vec<String>) -> Result<HashSet<String>> {
    let able = sql(format!("SELECT name FROM unstuck_activities a WHERE name @in(name) AND {ABLE}"));
    Ok(able.bind(agent_id).texts("name", names).values(tx).await?.into_iter().collect())
}

pub fn activity_of(claim: &Claim) -> &str {
    &claim.resource[KIND.len() + 1..]
}

/// Locked activities, each with its runs that are going. Changes are made here and saved together.
struct Desk {
    now: Timestamp,
    activities: HashMap<String, (Registered, Vec<Run>)>,
    as_found: HashMap<i64, Run>,
}

impl Desk {
    async fn open(tx: &mut Tx, names: Vec<String>) -> Result<Self> {
        let locked = activity::lock(tx, names.clone()).await?;
        let activities =
            locked.into_iter().map(|activity| (activity.name.clone(), (activity, Vec::new()))).collect();
        let mut desk = Self { now: tx.now().await?, activities, as_found: HashMap::new() };
        desk.add(run::going(tx, names).await?);
        Ok(desk)
    }

    fn add(&mut self, runs: Vec<Run>) {
        for run in runs {
            if let Some((_, going)) = self.activities.get_mut(&run.activity) {
                self.as_found.insert(run.id, run.clone());
                going.push(run);
            }
        }
    }

    /// Ends those of the steps under way to which `judge` gives an ending.
    async fn end_steps(&mut self, tx: &mut Tx, judge: impl Fn(&mut Run) -> Option<Ending>) -> Result<()> {
        let mut endings = Vec::new();
        for (activity, going) in self.activities.values_mut() {
            for run in going.iter_mut() {
                if let Some(ending) = run.state.is_under_way().then(|| judge(run)).flatten() {
                    transition::settle(tx, run, &activity.plan, &ending, self.now).await?;
                    endings.push((StepId::latest_of(run), ending));
                }
            }
        }
        steps::end(tx, &endings, self.now).await
    }

    async fn make_due_runs(&mut self, tx: &mut Tx, able: &HashSet<String>) -> Result<()> {
        let mut new = Vec::new();
        for (activity, going) in self.activities.values_mut() {
            if !able.contains(&activity.name) || activity.next_due(going).is_none_or(|due| due > self.now) {
                continue;
            }
            match activity.plan.rules.watched {
                true => new.extend(activity.take_unreported(tx, self.now).await?),
                false => new.extend(activity.take_due(self.now)),
            }
        }
        self.add(run::insert(tx, &new, self.now).await?);
        Ok(())
    }

    fn begin_steps(&mut self, agent_id: &str, able: &HashSet<String>) -> Vec<Run> {
        let mut begun = Vec::new();
        for (activity, going) in self.activities.values_mut() {
            let next = activity.next_in_line(going).map(|place| &mut going[place]);
            if let Some(run) = next.filter(|run| run.due_at <= Some(self.now) && able.contains(&run.activity))
            {
                run.begin_step(Some(agent_id), &activity.plan, self.now);
                begun.push(run.clone());
            }
        }
        begun
    }

    /// Saves what has changed, and when each activity next needs an agent.
    async fn close(mut self, tx: &mut Tx, not_before: Timestamp) -> Result<()> {
        if self.activities.is_empty() {
            return Ok(());
        }
        for (activity, going) in self.activities.values_mut() {
            let next_step = activity.next_in_line(going).and_then(|place| going[place].due_at);
            let silences = going.iter().filter(|run| run.is_wrapped()).map(watched::next_judgement);
            let first = silences.chain(next_step).chain(activity.next_due(going)).min();
            activity.wake_at = first.map(|first| first.max(not_before));
        }
        let runs = self.activities.values().flat_map(|(_, going)| going);
        let changed: Vec<_> = runs.filter(|run| self.as_found.get(&run.id) != Some(run)).collect();
        run::save(tx, &changed).await?;
        let activities: Vec<_> = self.activities.values().map(|(activity, _)| activity).collect();
        activity::save(tx, &activities).await
    }
}
