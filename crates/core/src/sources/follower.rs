//! The loop of one source. Among the agents whose config has it, the one with the claim reads it and
//! passes commands on to it.

use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;

use super::connection::Connection;
use super::reader::Reader;
use super::session::Session;
use super::shelf::Shelf;
use super::table::Table;
use super::{status, write_back};
use crate::config::Source;
use crate::mirror::{self, SOURCE};
use crate::worker::{Claim, Loop, Worker, claim, registry};
use crate::{ErrorCode, Result};

const BETWEEN_CLAIMS: Duration = Duration::from_secs(3);
/// A source may take longer than the watchdog allows a pass, so a round can span several passes.
const LONGEST_PASS: Duration = Duration::from_millis(500);

type Round = BoxFuture<'static, (Box<Post>, Result<Duration>)>;

pub(super) struct Follower {
    name: String,
    post: Option<Box<Post>>,
    round: Option<Round>,
}

struct Post {
    worker: Worker,
    source: Source,
    held: Option<(Session, Reader)>,
    next_claim: Instant,
}

impl Follower {
    pub fn new(worker: &Worker, source: &Source) -> Self {
        let post =
            Post { worker: worker.clone(), source: source.clone(), held: None, next_claim: Instant::now() };
        Self { name: format!("source {}", source.name), post: Some(post.into()), round: None }
    }
}

impl Loop for Follower {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn topic(&self) -> Option<String> {
        Some(mirror::TOPIC.into())
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(async {
            if let Some(mut post) = self.post.take() {
                self.round = Some(Box::pin(async move {
                    let pause = post.round().await;
                    (post, pause)
                }));
            }
            let round = self.round.as_mut().expect("the post is here or in its round");
            let Ok((post, pause)) = tokio::time::timeout(LONGEST_PASS, round).await else {
                return Ok(Duration::ZERO);
            };
            (self.post, self.round) = (Some(post), None);
            pause
        })
    }

    /// A command that is on the wire gets its outcome.
    fn stop(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            match self.round.take() {
                Some(round) => round.await.1.map(drop),
                None => Ok(()),
            }
        })
    }
}

impl Post {
    async fn round(&mut self) -> Result<Duration> {
        if self.next_claim <= Instant::now() {
            self.claim().await?;
            self.next_claim = Instant::now() + BETWEEN_CLAIMS;
        }
        let Some((session, reader)) = &mut self.held else { return Ok(BETWEEN_CLAIMS) };
        let working = async {
            let next_write_back = write_back::some(session).await?;
            Ok(reader.step(session).await?.min(next_write_back).min(BETWEEN_CLAIMS))
        };
        let pause: Result<Duration> = working.await;
        if pause.as_ref().is_err_and(|error| error.code == ErrorCode::Superseded) {
            self.held = None;
            return Ok(Duration::ZERO);
        }
        pause
    }

    async fn claim(&mut self) -> Result<()> {
        let (worker, name) = (&self.worker, &*self.source.name);
        let resource = super::resource(name);
        let mut db = worker.store.read().await?;
        let is_able = registry::able_agents(&mut db, SOURCE, name).await?.iter().any(|id| **id == *worker.id);
        let holder = claim::live_holders(&mut db, [resource.clone()]).await?.remove(&resource);
        drop(db);
        let is_mine = holder.as_deref() == Some(&*worker.id);
        if is_mine && is_able && self.held.is_some() {
            return Ok(());
        }
        self.held = None;
        if !is_mine && (holder.is_some() || !is_able) {
            return Ok(());
        }
        let opened =
            Connection::to(&self.source, &worker.config).and_then(|to| Ok((to, Table::new(&self.source)?)));
        let mut tx = worker.store.write().await?;
        let wanted = [(resource, format!("reading source {name}"))];
        let taken: Option<Claim> = claim::acquire(&mut tx, &worker.id, &wanted, 1).await?.pop();
        if let (Err(error), true) = (&opened, is_able && taken.is_some()) {
            status::note_failure(&mut tx, name, error).await?;
        }
        let (Some(claim), Ok((connection, table)), true) = (taken.clone(), opened, is_able) else {
            // Another agent may have the password that this one lacks.
            claim::release(&mut tx, taken.as_slice()).await?;
            return tx.commit().await;
        };
        tx.commit().await?;
        let shelf = Shelf { source: name.to_owned(), kind: self.source.kind() };
        let session = Session { worker: worker.clone(), claim, shelf, table, connection };
        let reader = Reader::resume(&session).await?;
        self.held = Some((session, reader));
        Ok(())
    }
}
