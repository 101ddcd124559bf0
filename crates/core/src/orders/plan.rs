//! What anyone may know of a flow: its steps and timings, from the registry, with no addresses.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::config::{Config, Flow, OrderSettings, StepTask};
use crate::mirror::Attachment;
use crate::retry::RetryPolicy;
use crate::store::{Db, Json, Tx, sql};
use crate::worker::registry::{self, Definition};
use crate::{Result, payments};

pub const FLOW: &str = "flow";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum StepKind {
    Called { has_undo: bool },
    Payment { refund: bool },
    Command,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    /// Empty for a flow that no agent has registered.
    pub steps: Vec<(String, StepKind)>,
    pub retry: RetryPolicy,
    pub stuck_after: Duration,
    /// False only when it is known that no provider is watched.
    #[serde(skip)]
    pub has_provider: bool,
    /// Of the source whose orders it stands for.
    #[serde(skip)]
    pub attachment: Attachment,
}

impl Plan {
    pub fn of(flow: &Flow, settings: &OrderSettings) -> Self {
        let kind = |task: &StepTask| match task {
            StepTask::Call { undo, .. } => StepKind::Called { has_undo: undo.is_some() },
            StepTask::AwaitPayment { refund } => StepKind::Payment { refund: *refund },
            StepTask::AwaitCommand => StepKind::Command,
        };
        let steps = flow.steps.iter().map(|step| (step.name.to_string(), kind(&step.task))).collect();
        Self {
            steps,
            retry: flow.retry,
            stuck_after: settings.stuck_after.0,
            has_provider: false,
            attachment: Attachment::default(),
        }
    }

    pub fn position(&self, step: &str) -> Option<usize> {
        self.steps.iter().position(|(name, _)| name == step)
    }

    pub fn kind(&self, step: &str) -> Option<StepKind> {
        self.position(step).map(|position| self.steps[position].1)
    }
}

#[derive(sqlx::FromRow)]
struct Shop {
    name: String,
    #[sqlx(flatten)]
    attachment: Attachment,
}

/// A mirrored order's flow has no steps, and a name that no config can give.
pub fn flow_of_source(source: &str) -> String {
    format!("({source})")
}

pub struct Plans {
    known: HashMap<String, Plan>,
    unknown: Plan,
}

impl Plans {
    pub async fn load(db: &mut Db) -> Result<Self> {
        let registered = sql("SELECT name, summary FROM unstuck_definitions WHERE kind = $1").bind(FLOW);
        let registered = registered.all::<(String, Json<Plan>)>(db).await?;
        // Until a first agent has started, nobody here knows what the config says.
        let has_provider = registered.is_empty() || payments::is_watched(db).await?;
        let stuck_after =
            registered.first().map_or(OrderSettings::default().stuck_after.0, |(_, plan)| plan.0.stuck_after);
        let mut known: HashMap<_, _> =
            registered.into_iter().map(|(name, plan)| (name, Plan { has_provider, ..plan.0 })).collect();
        let (steps, retry, attachment) = Default::default();
        let unknown = Plan { steps, retry, stuck_after, has_provider, attachment };
        let shops = format!(
            "SELECT name, {} FROM unstuck_sources s WHERE kind = 'orders'",
            Attachment::columns("s.name")
        );
        for Shop { name, attachment } in sql(shops).all(db).await? {
            known.insert(flow_of_source(&name), Plan { attachment, ..unknown.clone() });
        }
        Ok(Self { known, unknown })
    }

    pub fn of(&self, flow: &str) -> &Plan {
        self.known.get(flow).unwrap_or(&self.unknown)
    }

    pub fn stuck_after(&self) -> Duration {
        self.unknown.stuck_after
    }
}

/// The config's flows, and the default one unless the config has its own.
pub fn flows(config: &Config) -> Vec<Flow> {
    let has_default = config.flows.iter().any(|flow| &*flow.name == Flow::DEFAULT);
    config.flows.iter().cloned().chain((!has_default).then(Flow::one_payment)).collect()
}

pub fn definitions(config: &Config) -> Result<Vec<Definition>> {
    let define = |flow: &Flow| {
        let plan = Plan::of(flow, &config.orders);
        Definition::new(FLOW, &flow.name, &(flow, plan.stuck_after), &plan)
    };
    let provider = config.stripe.iter().map(payments::definition);
    flows(config).iter().map(define).chain(provider).collect()
}

/// Drops the flows that no running agent has, unless orders are still on their way through them.
/// Orders that were stuck for want of a provider are asked about once there is one.
pub async fn register(tx: &mut Tx, config: &Config) -> Result<()> {
    let retiring = format!(
        "DELETE FROM unstuck_definitions WHERE kind = $1 AND NOT {} AND NOT EXISTS
           (SELECT 1 FROM unstuck_orders WHERE flow = unstuck_definitions.name
              AND state IN ('open', 'stuck', 'compensating', 'undo_stuck'))",
        registry::offered(FLOW, "unstuck_definitions.name")
    );
    sql(retiring).bind(FLOW).execute(tx).await?;
    if config.stripe.is_some() {
        sql("UPDATE unstuck_orders SET check_at = @now WHERE id IN (SELECT id FROM unstuck_orders
               WHERE state = 'stuck' AND progress LIKE '%\"coverage\":\"NoProvider\"%' @lock_or_skip)")
        .execute(tx)
        .await?;
    }
    payments::retire_if_unused(tx).await
}
