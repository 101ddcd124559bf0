//! Rollups, in one size for each period. Each size is kept only as long as its period looks back.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::Levels;
use crate::Result;
use crate::store::{Db, Json, Tx, sql, text_enum};
use crate::time::{Timestamp, millis};

text_enum! {
    #[derive(schemars::JsonSchema)]
    pub enum Period {
        Hour = "hour",
        Day = "day",
        Week = "week",
        Month = "month",
        Quarter = "quarter",
    }
}

impl Period {
    /// The length of one rollup.
    pub fn step(self) -> Duration {
        Duration::from_secs(match self {
            Self::Hour => 30,
            Self::Day => 5 * 60,
            Self::Week => 30 * 60,
            Self::Month => 2 * 3600,
            Self::Quarter => 6 * 3600,
        })
    }

    pub fn length(self) -> Duration {
        Duration::from_hours(match self {
            Self::Hour => 1,
            Self::Day => 24,
            Self::Week => 7 * 24,
            Self::Month => 30 * 24,
            Self::Quarter => 90 * 24,
        })
    }

    /// The start of the rollup that holds this time.
    pub fn slot(self, at: Timestamp) -> Timestamp {
        Timestamp(at.0 - at.0.rem_euclid(millis(self.step())))
    }

    /// The start of the oldest rollup that is kept.
    pub fn start(self, now: Timestamp) -> Timestamp {
        self.slot(now - self.length())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct Rollup {
    pub at: Timestamp,
    /// For how much of it an agent was running.
    pub watched_ms: i64,
    pub delivered: i64,
    pub peaks: Levels,
    /// Its last reading.
    pub last_at: Timestamp,
    pub last_backlog: i64,
}

impl Rollup {
    fn add(&mut self, later: &Self) {
        self.watched_ms += later.watched_ms;
        self.delivered += later.delivered;
        self.peaks.rise_to(&later.peaks);
        (self.last_at, self.last_backlog) = (later.last_at, later.last_backlog);
    }
}

/// Oldest first.
pub(super) async fn since(db: &mut Db, period: Period, from: Timestamp) -> Result<Vec<Rollup>> {
    let rollups = sql("SELECT rollup FROM unstuck_health WHERE period = $1 AND at >= $2 ORDER BY at");
    let rollups: Vec<Json<Rollup>> = rollups.bind(period).bind(period.slot(from)).values(db).await?;
    Ok(rollups.into_iter().map(|rollup| rollup.0).collect())
}

/// Adds one reading to every period, and drops what has fallen out of each.
pub(super) async fn fold_in(tx: &mut Tx, reading: &Rollup) -> Result<()> {
    for &period in Period::ALL {
        let at = period.slot(reading.at);
        let rollup = match since(tx, period, at).await?.into_iter().find(|rollup| rollup.at == at) {
            Some(mut begun) => {
                begun.add(reading);
                begun
            }
            None => {
                let pruning = sql("DELETE FROM unstuck_health WHERE period = $1 AND at < $2");
                pruning.bind(period).bind(period.start(reading.at)).execute(tx).await?;
                Rollup { at, ..reading.clone() }
            }
        };
        put(tx, period, &[rollup]).await?;
    }
    Ok(())
}

/// Stores rollups, in place of any for the same times.
pub async fn put(tx: &mut Tx, period: Period, rollups: &[Rollup]) -> Result<()> {
    sql("INSERT INTO unstuck_health (period, at, rollup) SELECT $1, at, rollup FROM @batch WHERE true
         ON CONFLICT (period, at) DO UPDATE SET rollup = excluded.rollup")
    .bind(period)
    .ints("at", rollups.iter().map(|rollup| rollup.at.0))
    .texts("rollup", rollups.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?)
    .execute(tx)
    .await
    .map(drop)
}
