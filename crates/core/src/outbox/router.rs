//! Turns arrivals into deliveries, in the order of their ids. It keeps no checkpoint, because a lower
//! id can commit later. It follows the registry, not this agent's config.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;

use super::definitions::Summary;
use super::queue::{self, Entry};
use super::{ARRIVALS, DESTINATION, MAX_PAYLOAD_BYTES};
use crate::Result;
use crate::config::TopicPattern;
use crate::store::{Db, Engine, Flag, Tx, sql};
use crate::worker::lanes::key_hash;
use crate::worker::{Loop, Worker, registry};

const BATCH: i64 = 4000;
const POLL: Duration = Duration::from_secs(1);

/// While agents disagree about a destination's topics, it gets all of them.
struct Routes(BTreeMap<String, Vec<TopicPattern>>);

impl Routes {
    async fn read(db: &mut Db) -> Result<Self> {
        let mut routes = BTreeMap::<_, Vec<_>>::new();
        for (name, summary) in registry::all_versions::<Summary>(db, DESTINATION).await? {
            routes.entry(name).or_default().extend(summary.topics);
        }
        Ok(Self(routes))
    }

    fn destinations(&self, topic: &[u8]) -> impl Iterator<Item = &str> {
        let topic = String::from_utf8_lossy(topic);
        let takes = move |patterns: &[TopicPattern]| patterns.iter().any(|pattern| pattern.matches(&topic));
        self.0.iter().filter(move |(_, patterns)| takes(patterns)).map(|(name, _)| name.as_str())
    }

    fn patterns(&self) -> Result<String> {
        let patterns: BTreeSet<_> = self.0.values().flatten().map(TopicPattern::as_str).collect();
        Ok(serde_json::to_string(&patterns)?)
    }
}

/// As bytes, since SQLite lets an application store text that is not UTF-8.
#[derive(sqlx::FromRow)]
struct Arrival {
    message_id: i64,
    topic: Vec<u8>,
    key: Option<Vec<u8>>,
    size: i64,
}

pub struct Router {
    worker: Worker,
    passed_at: Instant,
    known: Option<KnownRoutes>,
}

struct KnownRoutes {
    routes: Routes,
    generation: i64,
    read_at: Instant,
}

impl Router {
    pub fn new(worker: &Worker) -> Self {
        Self { worker: worker.clone(), passed_at: Instant::now(), known: None }
    }

    /// Looks without taking the write lock, so that an idle agent writes nothing.
    async fn has_work(&self) -> Result<bool> {
        let db = &mut self.worker.store.read().await?;
        let look = sql(
            "SELECT routes, (SELECT min(message_id) FROM unstuck_arrivals) IS NOT NULL FROM unstuck_routing",
        );
        let (judged_by, Flag(arrived)): (String, _) = look.one(db).await?;
        Ok(arrived || judged_by != Routes::read(db).await?.patterns()?)
    }

    /// Returns how many arrivals it took.
    async fn route(&mut self) -> Result<i64> {
        let mut tx = self.worker.store.write_queue().await?;
        let (judged_by, generation) = queue::lock_routing(&mut tx).await?;
        // Routes also change, with no new generation, when an agent with other topics comes or goes.
        let known = match self.known.take() {
            Some(known) if known.generation == generation && known.read_at.elapsed() < POLL => known,
            _ => KnownRoutes { routes: Routes::read(&mut tx).await?, generation, read_at: Instant::now() },
        };
        let routes = &self.known.insert(known).routes;
        if judged_by != routes.patterns()? && !reconsider_unrouted(&mut tx, routes).await? {
            tx.commit().await?;
            return Ok(BATCH);
        }
        let mut arrivals: Vec<Arrival> = sql(format!(
            "DELETE FROM unstuck_arrivals WHERE message_id <= (SELECT max(message_id) FROM
               (SELECT message_id FROM unstuck_arrivals ORDER BY message_id LIMIT {BATCH}) AS oldest)
             RETURNING message_id, @bytes(topic) AS topic, @bytes(ordering_key) AS key, size"
        ))
        .all(&mut tx)
        .await?;
        arrivals.sort_by_key(|arrival| arrival.message_id);

        let (mut queues, mut unrouted) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for Arrival { message_id, topic, key, size } in &arrivals {
            let mut matched = false;
            for destination in routes.destinations(topic) {
                // With no ordering key, a message is a key of its own. UTF-8 never has the byte 255.
                let key_hash = match key {
                    Some(key) => key_hash(destination, key),
                    None => key_hash(destination, &(message_id | -1 << 56).to_be_bytes()),
                };
                let size = (*size).min(MAX_PAYLOAD_BYTES + 1);
                queues.entry(destination).or_default().push(Entry {
                    message_id: *message_id,
                    key_hash,
                    size,
                });
                matched = true;
            }
            if !matched {
                unrouted.push((*message_id, String::from_utf8_lossy(topic).into_owned()));
            }
        }
        if !unrouted.is_empty() {
            sql("INSERT INTO unstuck_unrouted (message_id, topic, state) SELECT message_id, topic, 'unrouted' FROM @batch")
                .ints("message_id", unrouted.iter().map(|(message_id, _)| *message_id))
                .texts("topic", unrouted.iter().map(|(_, topic)| topic.clone()))
                .execute(&mut tx)
                .await?;
        }
        for (destination, entries) in &queues {
            queue::append(&mut tx, destination, entries).await?;
        }
        tx.commit().await?;
        queues.keys().for_each(|destination| self.worker.wakeups.wake(&super::wakeup_of(destination)));
        Ok(arrivals.len() as i64)
    }
}

impl Loop for Router {
    fn name(&self) -> String {
        "outbox router".into()
    }

    fn topic(&self) -> Option<String> {
        Some(ARRIVALS.into())
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(async {
            // On PostgreSQL only an insert ends the pause early, so looking first would just add delay.
            let woken = self.worker.store.engine() == Engine::Postgres && self.passed_at.elapsed() < POLL;
            let full = (woken || self.has_work().await?) && self.route().await? == BATCH;
            self.passed_at = Instant::now();
            Ok(if full { Duration::ZERO } else { POLL })
        })
    }
}

/// Makes a batch of the unrouted messages that now have a destination arrive again. True once none is
/// left. Nothing may be routed until then, or a later message could overtake them.
async fn reconsider_unrouted(tx: &mut Tx, routes: &Routes) -> Result<bool> {
    let mut topics: Vec<String> = sql("SELECT DISTINCT topic FROM unstuck_unrouted").values(tx).await?;
    topics.retain(|topic| routes.destinations(topic.as_bytes()).next().is_some());
    let matched =
        sql("SELECT message_id FROM unstuck_unrouted WHERE state = 'unrouted' AND topic @in(topic) LIMIT $1");
    let matched: Vec<i64> = matched.bind(BATCH * 10).texts("topic", topics).values(tx).await?;
    if !matched.is_empty() {
        return arrive_again(tx, &matched).await.map(|()| false);
    }
    sql("UPDATE unstuck_routing SET routes = $1").bind(routes.patterns()?).execute(tx).await?;
    Ok(true)
}

pub(super) async fn arrive_again(tx: &mut Tx, messages: &[i64]) -> Result<()> {
    for statement in [
        "INSERT INTO unstuck_arrivals (message_id, topic, ordering_key, size)
         SELECT id, topic, ordering_key, octet_length(payload) FROM unstuck_outbox WHERE id @in(id)",
        "DELETE FROM unstuck_unrouted WHERE message_id @in(id)",
    ] {
        sql(statement).ints("id", messages.iter().copied()).execute(tx).await?;
    }
    tx.wake(ARRIVALS).await
}
