//! A flow's orders are spread over lanes, and the agents that have the flow share those out.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use crate::Result;
use crate::orders::plan::FLOW;
use crate::worker::{Claim, Worker, claim, registry};

/// The `lane` column's default spreads orders over this many.
const LANES: i64 = 8;
const SHARE_OUT_EVERY: Duration = Duration::from_secs(1);

pub struct Lanes {
    flow: String,
    held: BTreeMap<i64, Claim>,
    /// How many it should hold. Those beyond get no new work, and go once they are idle.
    share: usize,
    shared_at: Option<Instant>,
}

impl Lanes {
    pub fn new(flow: &str) -> Self {
        Self { flow: flow.to_owned(), held: BTreeMap::new(), share: 0, shared_at: None }
    }

    pub fn open(&self) -> impl Iterator<Item = (&i64, &Claim)> {
        self.held.iter().take(self.share)
    }

    pub fn claim(&self, lane: i64) -> Option<&Claim> {
        self.open().find(|(own, _)| **own == lane).map(|(_, claim)| claim)
    }

    pub fn forget(&mut self, lost: &Claim) {
        self.held.retain(|_, claim| claim != lost);
    }

    /// `busy` gives the lanes that have calls under way.
    pub async fn share_out(&mut self, worker: &Worker, busy: impl FnOnce() -> HashSet<i64>) -> Result<()> {
        if self.shared_at.is_some_and(|at| at.elapsed() < SHARE_OUT_EVERY) {
            return Ok(());
        }
        let mut db = worker.store.read().await?;
        let agents = registry::able_agents(&mut db, FLOW, &self.flow).await?;
        let holders = claim::live_holders(&mut db, (0..LANES).map(|lane| self.resource(lane))).await?;
        drop(db);
        let able = agents.iter().any(|id| **id == *worker.id);
        self.share = if able { (LANES as usize).div_ceil(agents.len()) } else { 0 };
        self.held
            .retain(|_, claim| holders.get(&claim.resource).is_some_and(|holder| **holder == *worker.id));
        let busy = busy();
        let spare: Vec<_> = self
            .held
            .iter()
            .skip(self.share)
            .filter(|(lane, _)| !busy.contains(lane))
            .map(|(_, claim)| claim.clone())
            .collect();
        let is_free = |lane: &i64| {
            !self.held.contains_key(lane)
                && holders.get(&self.resource(*lane)).is_none_or(|holder| **holder == *worker.id)
        };
        let free: Vec<_> = (0..LANES).filter(is_free).collect();
        let room = self.share.saturating_sub(self.held.len()).min(free.len());
        if room > 0 || !spare.is_empty() {
            spare.iter().for_each(|claim| self.forget(claim));
            let wanted: Vec<_> = free
                .iter()
                .map(|lane| (self.resource(*lane), format!("running flow {}", self.flow)))
                .collect();
            let mut tx = worker.store.write().await?;
            claim::release(&mut tx, &spare).await?;
            let taken = claim::acquire(&mut tx, &worker.id, &wanted, room).await?;
            tx.commit().await?;
            for claim in taken {
                let lane = free.iter().find(|lane| self.resource(**lane) == claim.resource);
                self.held.extend(lane.map(|lane| (*lane, claim)));
            }
        }
        self.shared_at = Some(Instant::now());
        Ok(())
    }

    fn resource(&self, lane: i64) -> String {
        format!("{FLOW}:{}:{lane}", self.flow)
    }
}
