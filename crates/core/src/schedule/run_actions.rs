//! The commands that a person may give a run.

use super::activity::{self, Plan};
use super::run::{self, Run, RunState, Step};
use super::steps::{self, Ending, StepId, StepOutcome};
use crate::Result;
use crate::item::{Action, Instruction, LOCAL, Outcome, Verb, outcome};
use crate::store::Tx;

pub fn actions(run: &Run, plan: Option<&Plan>) -> Vec<Action> {
    use RunState::{
        Compensated, Failed, GivenUp, Interrupted, Missed, Retrying, Skipped, Stale, Stopping, Succeeded,
    };

    let state = run.state;
    let offer = |verb,
                 label: &str,
                 task: fn(&Plan) -> &Option<String>,
                 lacking: &str,
                 hindrance: Option<&str>,
                 effect: &str| {
        let off = |why: &str| Action::off(verb, label, why);
        match (plan.filter(|_| run.source == LOCAL).map(task), hindrance) {
            (None, _) => off("No agent has this activity in its config."),
            (Some(None), _) => off(lacking),
            _ if state.is_going() && state != Retrying => {
                off(&format!("The run is {state}. Wait for it, or give it up."))
            }
            (_, Some(hindrance)) => off(hindrance),
            (Some(Some(task)), None) => Action::allowed(verb, label, format!("Runs `{task}` {effect}")),
        }
    };
    let may_have_worked = state == Interrupted && plan.is_some_and(|plan| plan.rules.retry.is_none());
    let retry = offer(
        Verb::Retry,
        "Retry",
        |plan| &plan.action,
        "Unstuck only watches this activity. Give it a `command` or a `url` to retry it from here.",
        (state == Succeeded).then_some("It has succeeded. For another run, use Run now on its activity."),
        &match may_have_worked {
            true => format!(
                "again for {}. Its work may be done already, and would then be done twice.",
                run.scheduled_at
            ),
            false => format!("now, for {}.", run.scheduled_at),
        },
    );
    let reconcile = offer(
        Verb::Reconcile,
        "Check",
        |plan| &plan.check,
        "This activity has no `check`.",
        None,
        "and takes its verdict on whether the work is done.",
    );
    let compensate = offer(
        Verb::Compensate,
        "Undo",
        |plan| &plan.undo,
        "This activity has no `undo`.",
        match state {
            Compensated => Some("It has been undone already."),
            _ => (run.attempts == 0).then_some("It never ran, so there is nothing to undo."),
        },
        &format!("to take back the work for {}.", run.scheduled_at),
    );
    let give_up = |effect| Action::allowed(Verb::Fail, "Give up", effect);
    let fail = match state {
        Stopping => Action::off(Verb::Fail, "Give up", "It is being stopped already."),
        Succeeded | Stale | Skipped | GivenUp | Compensated => {
            Action::off(Verb::Fail, "Give up", "It is closed already.")
        }
        _ if run.is_wrapped() => {
            give_up("Closes the run. Its own cron started the job, so Unstuck cannot stop it.")
        }
        RunState::Running => {
            give_up("Ends the step under way, with every process that it started, and closes the run.")
        }
        _ => give_up("Closes the run. Nothing more is tried, and nothing is undone."),
    };

    let best = match state {
        Failed | Interrupted if run.step == Step::Undo => Some(Verb::Compensate),
        Interrupted if run.step == Step::Check => Some(Verb::Reconcile),
        Failed | Missed if !retry.allowed => Some(Verb::Fail),
        Failed | Missed | Stale => Some(Verb::Retry),
        Interrupted if !may_have_worked => Some(Verb::Retry),
        _ => None,
    };
    let retry = if may_have_worked { retry.dangerous() } else { retry };
    let mark = |action: Action| if Some(action.verb) == best { action.recommended() } else { action };
    [retry, reconcile, compensate, fail].map(mark).into()
}

pub async fn apply(tx: &mut Tx, mut run: Run, instruction: &Instruction<'_>) -> Result<Outcome> {
    let now = tx.now().await?;
    let mut queue = |step| {
        run.queue_for_command(step, instruction.command_id, now);
        Outcome::accepted(format!(
            "{} starts as soon as the activity is free.",
            step.subject(run.attempts + 1)
        ))
    };
    let outcome = match instruction.verb {
        Verb::Retry => queue(Step::Action),
        Verb::Reconcile => queue(Step::Reconcile),
        Verb::Compensate => queue(Step::Undo),
        _ => give_up(tx, &mut run, instruction).await?,
    };
    run::save(tx, &[&run]).await?;
    activity::wake(tx, &run.activity).await?;
    Ok(outcome)
}

/// The caller saves the run.
pub async fn give_up(tx: &mut Tx, run: &mut Run, instruction: &Instruction<'_>) -> Result<Outcome> {
    let (now, given_up) = (tx.now().await?, format!("{} gave the run up", instruction.actor));
    if let Some(overtaken) = run.command_id.take() {
        outcome::append(tx, overtaken, &Outcome::failed(format!("{given_up}."))).await?;
    }
    if run.state.is_under_way() && run.agent_id.is_none() {
        steps::end(tx, &[(StepId::latest_of(run), Ending::new(StepOutcome::Superseded, given_up))], now)
            .await?;
    }
    run.give_up(now);
    Ok(match run.state {
        RunState::Stopping => {
            run.command_id = Some(instruction.command_id);
            Outcome::accepted("Its agent is ending the step.")
        }
        RunState::GivenUp => Outcome::done("Given up."),
        state => Outcome::done(format!("The {} was called off. The run is {state}, as before.", run.step)),
    })
}
