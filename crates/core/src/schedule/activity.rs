//! An activity as the database knows it: its registered plan, and how far its schedule has come.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{KIND, TOPIC};
use crate::config::{Activity, Config, Rules, Task};
use crate::store::{Db, Flag, Json, Tx, sql};
use crate::time::Timestamp;
use crate::worker::registry::{self, Definition};
use crate::{Error, ErrorCode, Result, cause};

const SHORTEST_GRACE: Duration = Duration::from_secs(5);
const LONGEST_GRACE: Duration = Duration::from_secs(60);

/// What the registry holds of an activity: enough to decide every transition, and nothing to run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub rules: Rules,
    /// Outlines, for people to read.
    pub action: Option<String>,
    pub check: Option<String>,
    pub undo: Option<String>,
    pub fallback: Option<String>,
}

impl From<&Activity> for Plan {
    fn from(activity: &Activity) -> Self {
        let Activity { rules, action, check, undo, fallback, .. } = activity;
        let [action, check, undo, fallback] =
            [action, check, undo, fallback].map(|task| task.as_ref().map(Task::outline));
        Self { rules: rules.clone(), action, check, undo, fallback }
    }
}

impl Plan {
    /// How late a scheduled time may start. Unless configured, it follows the gap to the next time.
    pub fn grace(&self, time: Timestamp) -> Duration {
        let usual = || self.rules.timing.after(time).since(time).clamp(SHORTEST_GRACE, LONGEST_GRACE);
        self.rules.grace.map_or_else(usual, |grace| grace.0)
    }
}

#[derive(Debug, sqlx::FromRow)]
pub struct Registered {
    pub name: String,
    pub version: i64,
    #[sqlx(try_from = "Flag")]
    pub paused: bool,
    pub next_at: Timestamp,
    pub wake_at: Option<Timestamp>,
    pub pruned_until: Option<Timestamp>,
    #[sqlx(try_from = "Json<Plan>")]
    pub plan: Plan,
}

impl From<Json<Plan>> for Plan {
    fn from(stored: Json<Plan>) -> Self {
        stored.0
    }
}

/// The columns of `Registered`, from `unstuck_activities a`.
pub const COLUMNS: &str = "a.name, a.version, a.paused, a.next_at, a.wake_at, a.pruned_until,
    (SELECT summary FROM unstuck_definitions d WHERE d.kind = 'activity' AND d.name = a.name) AS plan";

/// A condition that the activity `a` is watched, from the last word that `register` puts in its timing.
pub const WATCHED: &str = "a.timing LIKE '% true'";

pub fn definitions(config: &Config) -> Result<Vec<Definition>> {
    config.activities.iter().map(definition).collect()
}

fn definition(activity: &Activity) -> Result<Definition> {
    Definition::new(KIND, &activity.name, activity, &Plan::from(activity))
}

/// A new or changed schedule starts from now. One that is unchanged carries on where it was.
pub async fn register(tx: &mut Tx, config: &Config) -> Result<()> {
    let now = tx.now().await?;
    let rules = || config.activities.iter().map(|activity| &activity.rules);
    let timing = |rules: &Rules| format!("{} {} {}", rules.timing.text(), rules.timing.zone.0, rules.watched);
    sql("INSERT INTO unstuck_activities (name, timing, next_at, wake_at)
         SELECT name, timing, next_at, next_at FROM @batch WHERE NOT EXISTS
           (SELECT 1 FROM unstuck_activities known WHERE known.name = batch.name AND known.timing = batch.timing)
         ORDER BY name
         ON CONFLICT (name) DO UPDATE SET timing = excluded.timing, next_at = excluded.next_at, wake_at = $1,
           version = unstuck_activities.version + 1
         WHERE unstuck_activities.timing <> excluded.timing")
    .bind(now)
    .texts("name", config.activities.iter().map(|activity| activity.name.to_string()))
    .texts("timing", rules().map(timing))
    .ints("next_at", rules().map(|rules| rules.timing.after(now).0))
    .execute(tx)
    .await
    .map(drop)
}

/// Registers new activities ahead of their agent, so that `trigger` and `wrap` know them. Their timing is
/// left empty: the schedule starts with the first agent, not with times that an older cron has served.
pub async fn announce(tx: &mut Tx, config: &Config) -> Result<()> {
    let now = tx.now().await?;
    registry::announce(tx, &definitions(config)?).await?;
    sql("INSERT INTO unstuck_activities (name, timing, next_at)
         SELECT name, '', next_at FROM @batch WHERE true ORDER BY name ON CONFLICT DO NOTHING")
    .texts("name", config.activities.iter().map(|activity| activity.name.to_string()))
    .ints("next_at", config.activities.iter().map(|activity| activity.rules.timing.after(now).0))
    .execute(tx)
    .await
    .map(drop)
}

pub async fn lock(tx: &mut Tx, names: impl IntoIterator<Item = String>) -> Result<Vec<Registered>> {
    let locking =
        format!("SELECT {COLUMNS} FROM unstuck_activities a WHERE name @in(name) ORDER BY name @lock");
    sql(locking).texts("name", names).all(tx).await
}

/// Locks the activity that a person means by `typed`.
pub async fn lock_named(tx: &mut Tx, typed: &str) -> Result<Registered> {
    if let Some(found) = lock(tx, [typed.trim().to_owned()]).await?.pop() {
        return Ok(found);
    }
    let names: Vec<String> = sql("SELECT name FROM unstuck_activities").values(tx).await?;
    let wanted = typed.trim().to_lowercase();
    let alike: Vec<_> = names.iter().filter(|name| name.to_lowercase() == wanted).cloned().collect();
    if alike.len() == 1
        && let Some(found) = lock(tx, alike).await?.pop()
    {
        return Ok(found);
    }
    let nearest = names.iter().min_by_key(|name| strsim::levenshtein(&wanted, name));
    let hint = nearest.map(|name| format!(" The nearest name is `{name}`.")).unwrap_or_default();
    let typed = cause::readable(typed);
    let message = format!(
        "There is no activity `{typed}`: `unstuck migrate` or a starting agent registers those in its config.{hint}"
    );
    Err(Error::new(ErrorCode::NotFound, message))
}

/// Moves the schedule past a time that has got its run from outside, if that time was next.
pub async fn note_served(tx: &mut Tx, activity: &Registered, time: Timestamp) -> Result<()> {
    let moving = sql("UPDATE unstuck_activities SET next_at = $3 WHERE name = $1 AND next_at = $2");
    moving
        .bind(&activity.name)
        .bind(time)
        .bind(activity.plan.rules.timing.after(time))
        .execute(tx)
        .await
        .map(drop)
}

pub async fn find(db: &mut Db, name: &str) -> Result<Option<Registered>> {
    sql(format!("SELECT {COLUMNS} FROM unstuck_activities a WHERE name = $1")).bind(name).optional(db).await
}

pub async fn save(tx: &mut Tx, activities: &[&Registered]) -> Result<()> {
    sql("UPDATE unstuck_activities SET version = batch.version, paused = batch.paused, next_at = batch.next_at,
           wake_at = batch.wake_at
         FROM @batch WHERE unstuck_activities.name = batch.name")
    .texts("name", activities.iter().map(|activity| activity.name.clone()))
    .ints("version", activities.iter().map(|activity| activity.version))
    .ints("paused", activities.iter().map(|activity| i64::from(activity.paused)))
    .ints("next_at", activities.iter().map(|activity| activity.next_at.0))
    .ints("wake_at", activities.iter().map(|activity| activity.wake_at.map(|time| time.0)))
    .execute(tx)
    .await
    .map(drop)
}

/// Has an agent look at a locked activity, after a change to it or its runs.
pub async fn wake(tx: &mut Tx, name: &str) -> Result<()> {
    sql("UPDATE unstuck_activities SET wake_at = @now WHERE name = $1").bind(name).execute(tx).await?;
    tx.wake(TOPIC).await
}

/// Has an agent look at a locked activity by this time at the latest.
pub async fn wake_by(tx: &mut Tx, name: &str, time: Timestamp) -> Result<()> {
    let sooner = sql(
        "UPDATE unstuck_activities SET wake_at = $2 WHERE name = $1 AND (wake_at IS NULL OR wake_at > $2)",
    );
    sooner.bind(name).bind(time).execute(tx).await.map(drop)
}
