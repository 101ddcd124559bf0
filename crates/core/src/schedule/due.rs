//! What an activity owes: the runs for times that have come, and the step to start next.

use super::activity::Registered;
use super::run::{NewRun, Run, RunState, Step};
use crate::Result;
use crate::config::MissedPolicy;
use crate::store::{Db, sql};
use crate::time::Timestamp;

impl Registered {
    /// When the next scheduled time needs an agent. A run is only made once it can start, so a backlog
    /// takes no rows.
    pub fn next_due(&self, going: &[Run]) -> Option<Timestamp> {
        match self.plan.rules.watched {
            _ if self.paused => None,
            true => Some(self.next_at + self.plan.grace(self.next_at)),
            false => going.iter().all(|run| !run.state.is_going()).then_some(self.next_at),
        }
    }

    /// Moves past the time that is due, or past several under the missed-run policy.
    pub fn take_due(&mut self, now: Timestamp) -> Vec<NewRun> {
        let (rules, first) = (&self.plan.rules, self.next_at);
        let on_time = |time| now.since(time) <= self.plan.grace(time);
        let mut chosen = first;
        if rules.missed != MissedPolicy::All && !on_time(first) {
            chosen = rules.timing.at_or_before(now).max(first);
        }
        let runs_chosen = rules.missed != MissedPolicy::None || on_time(chosen);
        let last_skipped =
            if runs_chosen { (chosen > first).then(|| rules.timing.before(chosen)) } else { Some(chosen) };
        let skipped = last_skipped.map(|last| NewRun::left_out(&self.name, RunState::Skipped, first, last));
        self.next_at = rules.timing.after(chosen);
        skipped.into_iter().chain(runs_chosen.then(|| NewRun::waiting(&self.name, chosen))).collect()
    }

    /// Moves a watched activity past its overdue times, as far as the next one that was reported.
    pub async fn take_unreported(&mut self, db: &mut Db, now: Timestamp) -> Result<Option<NewRun>> {
        let reported: Option<Timestamp> =
            sql("SELECT min(scheduled_at) FROM unstuck_runs WHERE activity = $1 AND scheduled_at >= $2 AND extra = 0")
                .bind(&self.name)
                .bind(self.next_at)
                .value(db)
                .await?;
        let timing = &self.plan.rules.timing;
        let overdue = timing.at_or_before(now - self.plan.grace(self.next_at));
        let last = reported.map_or(overdue, |reported| overdue.min(timing.before(reported)));
        let missed = (last >= self.next_at)
            .then(|| NewRun::left_out(&self.name, RunState::Missed, self.next_at, last));
        self.next_at = timing.after(last.max(self.next_at));
        Ok(missed)
    }

    /// The place in `going` of the run whose step is next, at its `due_at`.
    pub fn next_in_line(&self, going: &[Run]) -> Option<usize> {
        if going.iter().any(|run| run.state.is_under_way()) {
            return None;
        }
        let has_begun = |run: &Run| run.attempts > 0 || run.step != Step::Action;
        let any_begun = going.iter().any(|run| run.state.is_going() && has_begun(run));
        let paused = |run: &Run| self.paused && run.step == Step::Action && run.command_id.is_none();
        let ready = going.iter().enumerate().filter(|(_, run)| run.state.is_going() && !paused(run));
        // A check judges the action just before it, so no other run's action may come between them.
        let order =
            |run: &Run| (run.step == Step::Action, run.due_at.filter(|_| any_begun), run.scheduled_at);
        ready
            .filter(|(_, run)| has_begun(run) == any_begun)
            .min_by_key(|(_, run)| order(run))
            .map(|(place, _)| place)
    }
}
