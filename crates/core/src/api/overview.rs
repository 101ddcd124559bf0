use serde::Serialize;
use ts_rs::TS;

use super::kinds;
use crate::Result;
use crate::item::{Item, Kind, ListQuery, StateCount, Work};
use crate::money::Money;
use crate::orders;
use crate::outbox::{DestinationFacts, Destinations};
use crate::payments::{self, ProviderStatus};
use crate::store::Store;
use crate::time::Timestamp;
use crate::worker::presence::{self, Agent, AgentState};

#[derive(Debug, Clone, Serialize, TS)]
pub struct Overview {
    /// The database's clock. Ages on screen are measured against it.
    pub now: Timestamp,
    pub counts: Vec<KindCounts>,
    pub destinations: Vec<Item<DestinationFacts>>,
    /// Captured money that is owed back or unfulfilled, one sum for each currency.
    pub money_at_risk: Vec<Money>,
    /// Absent when no config has a `[stripe]` section.
    pub stripe: Option<ProviderStatus>,
    /// The live ones.
    pub agents: Vec<Agent>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct KindCounts {
    pub kind: Kind,
    pub states: Vec<StateCount>,
}

pub(super) async fn overview(store: &Store) -> Result<Overview> {
    let db = &mut store.read_queue().await?;
    let mut counts = Vec::new();
    for &kind in Kind::ALL {
        counts.push(KindCounts { kind, states: kinds::counts(db, kind).await? });
    }
    let mut agents = presence::agents(db).await?;
    agents.retain(|agent| agent.state == AgentState::Alive);
    let destinations = Destinations::list(db, &ListQuery::default()).await?.items;
    let (money_at_risk, stripe) = (orders::money_at_risk(db).await?, payments::status(db).await?);
    Ok(Overview { now: db.now().await?, counts, destinations, money_at_risk, stripe, agents })
}
