//! Ends a loop's pause early when there may be work. Wake-ups can be lost, so every loop also polls.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use sqlx::postgres::{PgListener, PgPoolOptions};
use tokio::sync::watch;

use super::{CONNECT_TIMEOUT, CONNECTION_LIFE, Engine, Location, Store, sql};
use crate::Result;

pub(super) const CHANNEL: &str = "unstuck";
const SQLITE_POLL: Duration = Duration::from_millis(40);
/// A commit shows only once its write has reached the disk.
const SYNC_TIME: Duration = Duration::from_millis(150);
/// Changes with every transaction that writes anywhere on the server.
const ANY_COMMIT: &str = "SELECT hashtextextended(CAST(txid_current_snapshot() AS TEXT), 0)";
const POOLER_POLL: Duration = Duration::from_millis(250);

#[derive(Clone, Default)]
pub struct Wakeups(Arc<Mutex<HashMap<String, watch::Sender<()>>>>);

impl Wakeups {
    pub fn subscribe(&self, topic: &str) -> watch::Receiver<()> {
        self.topics().entry(topic.to_owned()).or_default().subscribe()
    }

    /// Wakes this process alone. `Tx::wake` reaches every agent.
    pub fn wake(&self, topic: &str) {
        if let Some(subscribers) = self.topics().get(topic) {
            subscribers.send_replace(());
        }
    }

    /// Relays the database's wake-ups until it is dropped.
    pub async fn follow(self, store: Store) {
        loop {
            let ended = match store.engine() {
                Engine::Postgres if store.is_pooled() => Ok(self.poll(&store, ANY_COMMIT, POOLER_POLL).await),
                Engine::Postgres => tokio::time::timeout(CONNECTION_LIFE, self.listen(&store)).await,
                Engine::Sqlite => Ok(self.poll(&store, "PRAGMA data_version", SQLITE_POLL).await),
            };
            if let Ok(Err(error)) = ended {
                tracing::debug!("Wake-ups paused: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }

    async fn listen(&self, store: &Store) -> Result<()> {
        let listening = async {
            let pool = PgPoolOptions::new().max_connections(1).acquire_timeout(CONNECT_TIMEOUT);
            let mut listener = PgListener::connect_with(&pool.connect_lazy(&store.location().url())?).await?;
            listener.listen(CHANNEL).await?;
            loop {
                self.wake(listener.recv().await?.payload());
            }
        };
        let ended: sqlx::Result<()> = listening.await;
        ended.map_err(|error| store.explain(error))
    }

    /// Without notifications: wakes every loop when `stamp` shows that another connection has committed.
    async fn poll(&self, store: &Store, stamp: &'static str, every: Duration) -> Result<()> {
        let mut db = store.read().await?;
        let (mut seen, mut may_have_changed) = (0, look_at_log(store.location()));
        loop {
            if may_have_changed() {
                let version: i64 = sql(stamp).value(&mut db).await?;
                if std::mem::replace(&mut seen, version) != version {
                    self.topics().values().for_each(|subscribers| subscribers.send_replace(()));
                }
            }
            tokio::time::sleep(every).await;
        }
    }

    fn topics(&self) -> std::sync::MutexGuard<'_, HashMap<String, watch::Sender<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Asking SQLite wakes a thread, and costs far more than a look at whether its log was just written to.
fn look_at_log(location: &Location) -> impl FnMut() -> bool + use<> {
    let log = match location {
        Location::Sqlite(file) => file.canonicalize().ok().map(|file| {
            let mut name = file.into_os_string();
            name.push("-wal");
            name
        }),
        Location::Postgres(_) => None,
    };
    let (mut last_write, mut ask_until) = (None, Instant::now());
    move || {
        let write = log.as_ref().and_then(|log| last_write_to(log.as_ref()));
        if std::mem::replace(&mut last_write, write) != write {
            ask_until = Instant::now() + SYNC_TIME;
        }
        write.is_none() || Instant::now() < ask_until
    }
}

/// `None` where it cannot be trusted: Windows notes the time lazily, and some file systems in whole seconds.
fn last_write_to(file: &Path) -> Option<SystemTime> {
    let time = file.metadata().ok()?.modified().ok().filter(|_| cfg!(unix))?;
    (time.duration_since(SystemTime::UNIX_EPOCH).ok()?.subsec_nanos() > 0).then_some(time)
}
