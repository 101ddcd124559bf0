//! What is wrong with the schedule.

use std::time::Duration;

use super::run::{NEEDS_PERSON, Run, RunState};
use super::runs;
use crate::Result;
use crate::cause::count_of;
use crate::config::AlertSettings;
use crate::item::{Kind, Problem, Severity};
use crate::store::{Db, sql};
use crate::time::{Timestamp, in_words};
use crate::worker::pause::Pause;

/// Past this many activities with the same kind of trouble, the rest share one problem.
const MOST_APART: usize = 20;
/// A stall that a retry has mended needs nobody, but somebody should hear of it.
const STALL_SHOWN: Duration = Duration::from_secs(900);
/// Stale and skipped runs pile up, and few are still a problem. Only the newest are looked at.
const NEWEST: usize = 500;

#[derive(sqlx::FromRow)]
struct Group {
    /// The newest of an activity's runs in one state.
    #[sqlx(flatten)]
    run: Run,
    count: i64,
    /// The good run before it. A failure after a recovery is a new occasion.
    streak: i64,
}

pub async fn problems(db: &mut Db, settings: &AlertSettings) -> Result<Vec<Problem>> {
    let pause = Pause::read(db).await?;
    let now = pause.now;
    let mut problems = Vec::new();
    let until_later = |state: RunState, later: &str| {
        format!(
            "r.id IN (SELECT id FROM unstuck_runs WHERE state = '{state}' ORDER BY id DESC LIMIT {NEWEST})
             AND NOT EXISTS (SELECT 1 FROM unstuck_runs later WHERE later.activity = r.activity
               AND later.state IN ({later}) AND later.scheduled_at > r.scheduled_at)"
        )
    };
    // Spelt out, so that the index on activity, state and time serves it.
    let not_skipped = RunState::ALL.iter().filter(|state| **state != RunState::Skipped);
    let not_skipped: Vec<_> = not_skipped.map(|state| format!("'{state}'")).collect();
    let conditions = [
        format!("r.state IN {NEEDS_PERSON}"),
        until_later(RunState::Stale, "'succeeded'"),
        format!(
            "{} AND coalesce(r.first_missed, r.scheduled_at) NOT BETWEEN {} AND {}",
            until_later(RunState::Skipped, &not_skipped.join(", ")),
            pause.paused_at.0,
            pause.resumed_at.0
        ),
        "r.state = 'running' AND r.agent_id IS NULL AND (r.limit_at < @now OR r.error IS NOT NULL)".into(),
    ];
    let grouped = conditions.map(|condition| {
        format!("SELECT max(id) AS id, count(*) AS count FROM unstuck_runs r WHERE {condition} GROUP BY activity, state")
    });
    let groups = format!(
        "SELECT r.*, found.count, coalesce((SELECT id FROM unstuck_runs good WHERE good.activity = r.activity
             AND good.state = 'succeeded' AND good.scheduled_at < r.scheduled_at
           ORDER BY good.scheduled_at DESC LIMIT 1), 0) AS streak
         FROM ({}) AS found JOIN unstuck_runs r ON r.id = found.id ORDER BY r.state, r.activity",
        grouped.join(" UNION ALL ")
    );
    let groups: Vec<Group> = sql(groups).all(db).await?;
    for alike in groups.chunk_by(|a, b| a.run.state == b.run.state) {
        problems.extend(alike.iter().take(MOST_APART).map(|group| of_group(group, now)));
        if let Some(next) = alike.get(MOST_APART) {
            let (state, first) = (next.run.state, of_group(next, now));
            let title = format!(
                "{}, as with {}",
                first.title,
                count_of((alike.len() - MOST_APART - 1) as i64, "other")
            );
            problems.push(
                Problem::new(format!("run-{state}"), first.severity, title, first.detail)
                    .about_state(Kind::Run, state),
            );
        }
    }
    problems.extend(stalls(db).await?);
    if pause.waited(Timestamp(0)) > settings.run_overdue_after.0 {
        problems.extend(overdue(db, now, settings.run_overdue_after.0).await?);
    }
    Ok(problems)
}

fn of_group(Group { run, count, streak }: &Group, now: Timestamp) -> Problem {
    let (severity, what, advice) = match run.state {
        RunState::Failed => (Severity::Critical, "failed", "Retry it or give it up."),
        RunState::Interrupted => {
            (Severity::Critical, "was interrupted", "Find out, then retry it or give it up.")
        }
        RunState::Missed => (Severity::Critical, "did not start", "Look at the cron that should start it."),
        RunState::Stale => (Severity::Warning, "ran on a stale result", "Retry it once its input is there."),
        RunState::Skipped => (Severity::Warning, "missed its time", "Retry it if it is still needed."),
        _ => (Severity::Critical, "has not ended", "Look at the job on its own host."),
    };
    let others = if *count > 1 {
        format!(" So it is with {} before it.", count_of(count - 1, "run"))
    } else {
        String::new()
    };
    let detail = format!("{} {advice}{others}", runs::why(run, now).unwrap_or_default());
    let key = format!("run-{}:{}", run.state, run.activity);
    Problem::new(key, severity, format!("{} {what}", run.activity), detail)
        .on_occasion(*streak)
        .about_item(Kind::Run, run.id.to_string())
}

/// Runs that wait for a person say so themselves.
async fn stalls(db: &mut Db) -> Result<Vec<Problem>> {
    let recent = format!(
        "SELECT r.activity, max(r.id), max(s.detail) FROM unstuck_run_steps s JOIN unstuck_runs r ON r.id = s.run_id
         WHERE s.outcome = 'stalled' AND s.ended_at > @now - $1 AND r.state NOT IN {NEEDS_PERSON}
           AND r.state <> 'given_up' AND (r.prior_state IS NULL OR r.state = 'retrying')
         GROUP BY r.activity ORDER BY r.activity LIMIT {MOST_APART}"
    );
    let recent: Vec<(String, i64, String)> = sql(recent).bind(STALL_SHOWN).all(db).await?;
    let problem = |(activity, id, detail): (String, i64, String)| {
        let detail = format!("It was ended because {detail}. Its check or its retry policy took over.");
        Problem::new(
            format!("run-stalled:{activity}"),
            Severity::Warning,
            format!("{activity} stalled"),
            detail,
        )
        .about_item(Kind::Run, id.to_string())
    };
    Ok(recent.into_iter().map(problem).collect())
}

/// Activities that their own run holds back. The registry reports those that have no agent.
async fn overdue(db: &mut Db, now: Timestamp, patience: Duration) -> Result<Vec<Problem>> {
    let held_back = format!(
        "SELECT a.name, a.next_at, r.id FROM unstuck_runs r JOIN unstuck_activities a ON a.name = r.activity
         WHERE r.state IN ('running', 'retrying') AND a.paused = 0 AND a.next_at < $1 AND r.created_at < $1
           AND r.heard_at IS NULL
         ORDER BY a.name LIMIT {MOST_APART}"
    );
    let held_back: Vec<(String, Timestamp, i64)> = sql(held_back).bind(now - patience).all(db).await?;
    let problem = |(activity, next_at, id): (String, Timestamp, i64)| {
        let detail = format!(
            "Its run for {next_at} has waited over {} for run {id}, which is still going.",
            in_words(patience)
        );
        Problem::new(
            format!("run-overdue:{activity}"),
            Severity::Warning,
            format!("{activity} is overdue"),
            detail,
        )
        .about_item(Kind::Run, id.to_string())
    };
    Ok(held_back.into_iter().map(problem).collect())
}
