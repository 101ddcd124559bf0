//! Splits one body of work into lanes by a hash of its key, and shares the lanes among the agents able to
//! do it. Leasing a lane costs one write, however many items pass through it.

use sha2::{Digest, Sha256};

use super::{Claim, Worker, claim, registry};
use crate::Result;
use crate::store::Tx;

/// Stored hashes depend on this and on `key_hash`: changing either needs a migration.
pub const LANES: i64 = 16;

/// A stable hash that is never negative. Its lane is `hash % LANES`.
pub fn key_hash(scope: &str, key: &[u8]) -> i64 {
    let digest = Sha256::new().chain_update(scope).chain_update([0]).chain_update(key).finalize();
    i64::from_be_bytes(*digest.first_chunk().expect("a digest has 32 bytes")) & i64::MAX
}

pub fn resource(kind: &str, name: &str, lane: i64) -> String {
    format!("{kind}:{name}:{lane}")
}

pub struct Lanes {
    kind: &'static str,
    name: String,
    purpose: String,
    held: Vec<Claim>,
    mask: i64,
}

impl Lanes {
    /// `kind` and `name` are those of a registered definition.
    pub fn new(kind: &'static str, name: &str, purpose: String) -> Self {
        Self { kind, name: name.to_owned(), purpose, held: Vec::new(), mask: 0 }
    }

    /// Bit N is set while lane N is held.
    pub fn mask(&self) -> i64 {
        self.mask
    }

    pub fn count(&self) -> usize {
        self.held.len()
    }

    pub async fn hold(&self, tx: &mut Tx) -> Result<()> {
        claim::hold_all(tx, &self.held).await
    }

    /// The lanes that this agent should have, taking free ones up to its fair share. `None` if those are
    /// the ones that it has. Otherwise finish the work in hand, and pass the answer to `adopt`.
    pub async fn rebalance(&self, worker: &Worker) -> Result<Option<Vec<Claim>>> {
        let mut db = worker.store.read().await?;
        let able = registry::able_agents(&mut db, self.kind, &self.name).await?;
        let share =
            if able.iter().any(|id| **id == *worker.id) { (LANES as usize).div_ceil(able.len()) } else { 0 };
        let mut mine = claim::held_by(&mut db, &worker.id, self.resources()).await?;
        drop(db);
        if mine.len() < share {
            let others =
                self.resources().filter(|resource| mine.iter().all(|claim| claim.resource != *resource));
            let wanted: Vec<_> = others.map(|resource| (resource, self.purpose.clone())).collect();
            let mut tx = worker.store.write().await?;
            mine.extend(claim::acquire(&mut tx, &worker.id, &wanted, share - mine.len()).await?);
            tx.commit().await?;
        }
        let surplus = mine.len() > share;
        mine.sort_by(|a, b| a.resource.cmp(&b.resource));
        mine.truncate(share);
        Ok((surplus || mine != self.held).then_some(mine))
    }

    /// Whether `lanes` has all that are held now, so that work in hand can carry on through `adopt`.
    pub fn only_grow_to(&self, lanes: &[Claim]) -> bool {
        self.held.iter().all(|claim| lanes.contains(claim))
    }

    /// Switches to these lanes, and frees any others that this agent has.
    pub async fn adopt(&mut self, worker: &Worker, lanes: Vec<Claim>) -> Result<()> {
        let is_held = |(_, resource): &(usize, String)| lanes.iter().any(|claim| claim.resource == *resource);
        self.mask = self.resources().enumerate().filter(is_held).map(|(lane, _)| 1 << lane).sum();
        self.held = lanes;
        let mut tx = worker.store.write().await?;
        let mut surplus = claim::held_by(&mut tx, &worker.id, self.resources()).await?;
        surplus.retain(|claim| !self.held.contains(claim));
        claim::release(&mut tx, &surplus).await?;
        tx.commit().await
    }

    /// After `hold` has failed. The next `rebalance` finds what is left.
    pub fn forget(&mut self) {
        (self.held, self.mask) = (Vec::new(), 0);
    }

    fn resources(&self) -> impl Iterator<Item = String> {
        (0..LANES).map(|lane| resource(self.kind, &self.name, lane))
    }
}
