//! What each channel has been told of each alert. Whatever differs from the alert's state is still to send.

use std::time::Duration;

use super::service::News;
use crate::Result;
use crate::alerts::items::{AlertFacts, AlertState, select};
use crate::config::{AlertFilter, AlertSettings};
use crate::item::{Problem, Severity};
use crate::store::{Db, Tx, sql};
use crate::time::Timestamp;

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(sqlx::FromRow)]
pub(super) struct Post {
    id: i64,
    public_id: String,
    state: AlertState,
    #[sqlx(flatten)]
    facts: AlertFacts,
    /// Present from the first try, which may arrive even if its answer does not.
    alert_id: Option<i64>,
    told_state: Option<String>,
    told_raised_at: Option<Timestamp>,
}

impl Post {
    pub(super) fn news(&self) -> News {
        News { public_id: self.public_id.clone(), state: self.state, problem: self.facts.problem.clone() }
    }

    /// A trigger on an acknowledged incident pages nobody. So that one is resolved first, and the alert is
    /// then due as a new one.
    pub(super) fn closing_if_seen(self) -> Self {
        let told = self.told_state.as_deref().and_then(|state| state.parse().ok());
        match (self.state, told) {
            (AlertState::Open, Some(AlertState::Acknowledged | AlertState::Snoozed)) => {
                Self { state: AlertState::Resolved, ..self }
            }
            _ => self,
        }
    }

    fn is_due(&self, channel: &str, filter: &AlertFilter) -> bool {
        let (problem, same_state) =
            (&self.facts.problem, self.told_state.as_deref() == Some(self.state.as_str()));
        match self.state {
            state if self.alert_id.is_none() => {
                state == AlertState::Open && filter.admits(problem) && problem.key != trouble_key(channel)
            }
            AlertState::Recovering => false,
            AlertState::Open => !same_state || self.told_raised_at < Some(self.facts.raised_at),
            _ => !same_state,
        }
    }
}

/// Those that have failed come last, so that they hold no others up.
pub(super) async fn due(db: &mut Db, channel: &str, filter: &AlertFilter) -> Result<Vec<Post>> {
    let known = select(
        "LEFT JOIN unstuck_alert_posts ON alert_id = id AND channel = $1
         WHERE id IN (SELECT id FROM unstuck_alerts WHERE resolved_at IS NULL
                      UNION SELECT alert_id FROM unstuck_alert_posts WHERE channel = $1)
         ORDER BY error IS NOT NULL, id",
    );
    let mut posts: Vec<Post> = sql(known).bind(channel).all(db).await?;
    posts.retain(|post| post.is_due(channel, filter));
    Ok(posts)
}

pub(super) async fn intend(tx: &mut Tx, channel: &str, posts: &[Post]) -> Result<()> {
    sql("INSERT INTO unstuck_alert_posts (channel, alert_id) SELECT $1, id FROM @batch WHERE true ON CONFLICT DO NOTHING")
        .bind(channel)
        .ints("id", posts.iter().map(|post| post.id))
        .execute(tx)
        .await
        .map(drop)
}

pub(super) async fn record(tx: &mut Tx, channel: &str, posts: &[Post], error: Option<&str>) -> Result<()> {
    let ids = || posts.iter().map(|post| post.id);
    if let Some(error) = error {
        let failing =
            sql("UPDATE unstuck_alert_posts SET error = $2, failing_since = coalesce(failing_since, @now)
                           WHERE channel = $1 AND alert_id @in(id)");
        return failing.bind(channel).bind(error).ints("id", ids()).execute(tx).await.map(drop);
    }
    sql("UPDATE unstuck_alert_posts SET told_state = batch.state, told_raised_at = batch.raised_at, error = NULL,
           failing_since = NULL FROM @batch WHERE channel = $1 AND alert_id = batch.id")
    .bind(channel)
    .ints("id", ids())
    .ints("raised_at", posts.iter().map(|post| post.facts.raised_at.0))
    .texts("state", posts.iter().map(|post| post.state.to_string()))
    .execute(tx)
    .await?;
    let over = sql("DELETE FROM unstuck_alert_posts WHERE channel = $1 AND told_state = 'resolved'");
    over.bind(channel).execute(tx).await.map(drop)
}

/// This config's channels that keep failing.
pub(in crate::alerts) async fn problems(db: &mut Db, settings: &AlertSettings) -> Result<Vec<Problem>> {
    let names: Vec<_> = settings.channel_names().map(ToString::to_string).collect();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let failing = sql("SELECT channel, max(error) FROM unstuck_alert_posts
                       WHERE failing_since < @now - $1 AND channel @in(name) GROUP BY channel");
    let failing: Vec<(String, String)> = failing.bind(PATIENCE).texts("name", names).all(db).await?;
    let problem = |(channel, error): (String, String)| {
        let detail = format!("{error}. Unstuck keeps trying. Check its address and key under [alerts].");
        Problem::new(
            trouble_key(&channel),
            Severity::Critical,
            format!("Alerts do not reach {channel}"),
            detail,
        )
    };
    Ok(failing.into_iter().map(problem).collect())
}

fn trouble_key(channel: &str) -> String {
    format!("channel-failing:{channel}")
}
