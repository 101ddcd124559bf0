//! A notification that a run's input is there. The schedule remains the backstop for one that is lost.

use chrono::{NaiveDateTime, NaiveTime};
use serde::Serialize;
use ts_rs::TS;

use super::activity::{self, Registered};
use super::run::{self, NewRun, RunState, Step};
use super::{KIND, RunFacts, runs};
use crate::config::Timing;
use crate::item::Item;
use crate::store::{Db, Store, Tx};
use crate::time::{Timestamp, TypedTime};
use crate::worker::registry;
use crate::{Error, Result, cause};

#[derive(Debug, Clone, Serialize, TS)]
pub struct TriggerReply {
    #[serde(flatten)]
    pub run: Item<RunFacts>,
    /// That scheduled time had its run already.
    pub joined: bool,
    /// What happened, as a sentence.
    pub detail: String,
    /// The run is to start, but no agent that has the activity is running.
    pub waits_for_agent: bool,
}

/// `time` is as a person or a script wrote it.
pub async fn trigger(store: &Store, actor: &str, name: &str, time: Option<&str>) -> Result<TriggerReply> {
    let mut tx = store.write().await?;
    let reply = trigger_in(&mut tx, actor, name, time).await?;
    tx.commit().await?;
    Ok(reply)
}

pub async fn trigger_in(tx: &mut Tx, actor: &str, name: &str, time: Option<&str>) -> Result<TriggerReply> {
    let activity = activity::lock_named(tx, name).await?;
    let (name, timing, now) = (&activity.name, &activity.plan.rules.timing, tx.now().await?);
    if activity.plan.rules.watched {
        return Err(Error::refused(format!("`{name}` is watched: its own cron starts it.")));
    }
    let time = match time {
        Some(text) => named_time(timing, text)?,
        None => nearest_time(tx, &activity, now).await?,
    };
    let existing = run::by_time(tx, name, time).await?;
    let joined = existing.as_ref().is_some_and(|run| run.state != RunState::Skipped);
    if activity.paused && !joined {
        return Err(Error::refused(format!("`{name}` is paused. Resume it first.")));
    }
    let mut run = match existing {
        Some(run) => run,
        None if Some(time) <= activity.pruned_until => {
            return Err(Error::refused(format!(
                "{time} is older than the history that is kept, and may have run."
            )));
        }
        None => NewRun::waiting(name, time).insert(tx, now).await?,
    };
    let what = match run.state {
        RunState::Retrying if !activity.paused => "tries again now".into(),
        _ if !joined => "starts as soon as the activity is free".into(),
        state => format!("exists already, and its state is {state}"),
    };
    match run.state {
        RunState::Retrying if !activity.paused => run.queue(Step::Action, now),
        RunState::Skipped => run.queue(Step::Action, now),
        _ => {}
    }
    if run.triggered_at.is_none() {
        (run.triggered_at, run.triggered_by) = (Some(now), Some(actor.to_owned()));
    }
    run::save(tx, &[&run]).await?;
    activity::note_served(tx, &activity, time).await?;
    activity::wake(tx, name).await?;
    let waits_for_agent =
        run.state == RunState::Waiting && registry::able_agents(tx, KIND, name).await?.is_empty();
    let detail = format!("Run {} of {name}, scheduled {}, {what}.", run.id, timing.time_in_words(time, now));
    let run = runs::item(run, Some(&activity.plan), true, now);
    Ok(TriggerReply { run, joined, detail, waits_for_agent })
}

/// While the last run lacks its result, a notification may be that run's, late: it must not use up the next.
async fn nearest_time(db: &mut Db, activity: &Registered, now: Timestamp) -> Result<Timestamp> {
    let timing = &activity.plan.rules.timing;
    let (last, next) = (timing.at_or_before(now), timing.after(now));
    let last_is_settled = match run::by_time(db, &activity.name, last).await? {
        Some(run) => matches!(run.state, RunState::Succeeded | RunState::GivenUp | RunState::Compensated),
        None => last < activity.next_at,
    };
    Ok(if last_is_settled && next.since(now) < now.since(last) { next } else { last })
}

/// A moment with an offset; or a date, with or without a time of day, in the activity's time zone.
fn named_time(timing: &Timing, typed: &str) -> Result<Timestamp> {
    let typed = cause::readable(typed);
    let TypedTime { exact, local, day } = TypedTime::parse(&typed)?;
    let (from, until): (Timestamp, Timestamp) = match (exact, local) {
        (Some(exact), _) => (exact.to_utc().into(), exact.to_utc().into()),
        (None, Some(local)) => span_of(timing, local, local),
        (None, None) => {
            span_of(timing, day.and_time(NaiveTime::MIN), day.and_hms_opt(23, 59, 59).expect("it is valid"))
        }
    };
    let first = timing.after(Timestamp(from.0 - 1));
    let wall_clock_fits =
        |time: &_| local.is_none_or(|local| from == until || timing.local(*time).naive_local() == local);
    let mut fitting = timing.times_from(first).take_while(|time| *time <= until).filter(wall_clock_fits);
    let shown = |time| timing.local(time).to_rfc3339();
    match (fitting.next(), fitting.next()) {
        (Some(time), None) => Ok(time),
        (Some(one), Some(other)) => Err(Error::invalid(format!(
            "`{typed}` fits more than one scheduled time, such as {} and {}. Name one in full.",
            shown(one),
            shown(other)
        ))),
        (None, _) => Err(Error::invalid(format!(
            "`{typed}` is not a scheduled time. The nearest are {} and {}.",
            shown(timing.before(from)),
            shown(first)
        ))),
    }
}

/// From the first moment at which the zone's clocks show `from`, to the last at which they show `until`.
/// A time that the clocks skip stands for the end of that gap, which is when a job set for it runs.
fn span_of(timing: &Timing, from: NaiveDateTime, until: NaiveDateTime) -> (Timestamp, Timestamp) {
    let zone = timing.zone.0;
    let or_after_gap = |moment: Option<_>, local| {
        let moment = moment.or_else(|| chrono_tz::GapInfo::new(&local, &zone)?.end);
        moment.map_or(local.and_utc(), |moment| moment.to_utc()).into()
    };
    (
        or_after_gap(from.and_local_timezone(zone).earliest(), from),
        or_after_gap(until.and_local_timezone(zone).latest(), until),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pattern: &str, typed: &str) -> String {
        let zone = "Europe/Paris".to_owned().try_into().unwrap();
        let timing = Timing { pattern: pattern.to_owned().try_into().unwrap(), zone };
        named_time(&timing, typed).map_or_else(|error| error.message, |time| time.to_string())
    }

    #[test]
    fn a_time_is_read_however_it_is_spelt() {
        for typed in [
            "2027-01-04",
            " 2027/1/4 ",
            "2027-01-04 06:00",
            "2027-01-04  6:00:00",
            "2027-01-04t05:00:00z",
            "2027-01-04T05:00:00.000Z",
            "2027-01-04 05:00 UTC",
            "2027-01-04 07:00:00 +0200",
            "2027-01-04T06:00+01:00",
        ] {
            assert_eq!(read("0 6 * * *", typed), "2027-01-04T05:00:00Z", "{typed}");
        }
        assert_eq!(read("30 2 * * *", "2027-03-28 02:30"), "2027-03-28T01:00:00Z");
        assert_eq!(read("30 2 * * *", "2027-10-31 02:30"), "2027-10-31T00:30:00Z");
    }

    #[test]
    fn a_time_that_is_unclear_or_not_scheduled_says_why() {
        for typed in ["monday", "04/01/27", "04/01/2027", ""] {
            assert!(read("0 6 * * *", typed).contains("Write the year first"), "{typed}");
        }
        assert_eq!(
            read("0 6 * * *", "2027-01-04 07:00"),
            "`2027-01-04 07:00` is not a scheduled time. \
             The nearest are 2027-01-04T06:00:00+01:00 and 2027-01-05T06:00:00+01:00."
        );
        assert!(read("0 6,18 * * *", "2027-01-04").contains("more than one"));
        let twice = read("* * * * *", "2027-10-31 02:30");
        assert!(twice.contains("2027-10-31T02:30:00+02:00 and 2027-10-31T02:30:00+01:00"), "{twice}");
    }
}
