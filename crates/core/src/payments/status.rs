//! How the line to the provider is doing, for the overview and for alerts.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::ledger::Ledger;
use super::{PaymentState, table};
use crate::Result;
use crate::cause::count_of;
use crate::config::StripeSettings;
use crate::item::{Kind, Problem, Severity};
use crate::store::{Db, Json, Tx, sql};
use crate::time::{Timestamp, in_words};
use crate::worker::claim;
use crate::worker::presence::LIVE;
use crate::worker::registry::{self, Definition};

pub(super) const KIND: &str = "provider";
pub(super) const NAME: &str = "Stripe";
/// A blip is not worth an alert.
const PATIENCE: Duration = Duration::from_secs(30);
const SLOW_REFUND: Duration = Duration::from_secs(120);

#[derive(Serialize, Deserialize)]
struct Summary {
    /// Why this agent cannot read Stripe.
    lacks_key: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct ProviderStatus {
    /// Whether the money is real. Unknown until Stripe has been reached.
    pub live: Option<bool>,
    pub account: Option<String>,
    /// Payments are up to date as of this time.
    pub swept_at: Option<Timestamp>,
    /// Every charge made since then is known.
    pub listed_from: Option<Timestamp>,
    /// From 0 to 100, while charges are being listed.
    pub listing_percent: Option<i64>,
    /// Since the first one.
    pub reads: i64,
    pub reads_per_month: i64,
    pub trouble: Option<String>,
}

pub fn definition(settings: &StripeSettings) -> Result<Definition> {
    let lacks_key = settings.api_key().err().map(|missing| missing.message);
    Definition::new(KIND, NAME, &(&settings.base_url, &settings.order_metadata_key), &Summary { lacks_key })
}

/// Whether some agent's config has a `[stripe]` section.
pub async fn is_watched(db: &mut Db) -> Result<bool> {
    Ok(registry::summary::<Summary>(db, KIND, NAME).await?.is_some())
}

/// Whether a running agent holds the link.
pub async fn is_served(db: &mut Db) -> Result<bool> {
    Ok(!claim::live_holders(db, [KIND.to_owned()]).await?.is_empty())
}

/// Forgets a `[stripe]` section that no agent has any more, unless it has brought in payments.
pub async fn retire_if_unused(tx: &mut Tx) -> Result<()> {
    let retiring = format!(
        "DELETE FROM unstuck_definitions WHERE kind = $1 AND NOT {} AND NOT EXISTS (SELECT 1 FROM unstuck_payments)",
        registry::offered(KIND, "unstuck_definitions.name")
    );
    sql(retiring).bind(KIND).execute(tx).await.map(drop)
}

pub async fn status(db: &mut Db) -> Result<Option<ProviderStatus>> {
    if !is_watched(db).await? {
        return Ok(None);
    }
    let ledger = Ledger::read(db).await?;
    let listing_percent = ledger.listing.as_ref().map(|listing| {
        let (done, whole) =
            (listing.started_at.since(listing.reached), listing.started_at.since(listing.from));
        (100.0 * done.div_duration_f64(whole)).clamp(0.0, 100.0) as i64
    });
    Ok(Some(ProviderStatus {
        live: ledger.live,
        account: ledger.account,
        swept_at: ledger.swept_at.filter(|_| ledger.listed_from.is_some()),
        listed_from: ledger.listed_from,
        listing_percent,
        reads: ledger.budget.total_reads,
        reads_per_month: ledger.budget.per_month,
        trouble: ledger.trouble.map(|trouble| trouble.cause),
    }))
}

pub async fn problems(db: &mut Db) -> Result<Vec<Problem>> {
    let offers = format!(
        "SELECT a.id, a.name, o.summary FROM unstuck_offers o JOIN unstuck_agents a ON a.id = o.agent_id
         WHERE o.kind = $1 AND a.id IN {LIVE}"
    );
    let agents = sql(offers).bind(KIND).all::<(String, String, Json<Summary>)>(db).await?;
    if agents.is_empty() {
        return Ok(Vec::new());
    }
    let (ledger, now) = Ledger::with_time(db).await?;
    let mut problems = Vec::new();
    for (id, name, Json(summary)) in agents {
        let own = |entry: &Option<(String, String)>| {
            entry.clone().filter(|entry| entry.0 == id).map(|entry| entry.1)
        };
        if let Some(why) = summary.lacks_key {
            let detail =
                format!("{why} Then restart it. Until then it checks no payments and sends no refunds.");
            problems.push(Problem::new(
                format!("stripe-key:{name}"),
                Severity::Critical,
                format!("Agent {name} has no Stripe key"),
                detail,
            ));
        }
        if let Some(mismatch) = own(&ledger.foreign_key) {
            let title = format!("Agent {name} has a Stripe key for another account");
            let detail =
                format!("{mismatch} It leaves Stripe alone. Use the right key, or another database.");
            problems.push(Problem::new(format!("stripe-account:{name}"), Severity::Critical, title, detail));
        }
        if let Some(why) = own(&ledger.deaf_agent) {
            let title = format!("Agent {name} cannot receive Stripe's webhooks");
            let detail = format!("{why} The sweep still finds every payment, a little later.");
            problems.push(Problem::new(format!("stripe-webhook:{name}"), Severity::Warning, title, detail));
        }
    }
    if let Some(trouble) =
        ledger.trouble.as_ref().filter(|trouble| trouble.refused || now.since(trouble.since) > PATIENCE)
    {
        let advice = if trouble.refused {
            "Check the key and its permissions."
        } else {
            "It is tried again by itself."
        };
        let detail = format!("{}. Payments and findings are not up to date. {advice}", trouble.cause);
        problems.push(Problem::new("stripe-unreadable", Severity::Critical, "Stripe cannot be read", detail));
    }
    if !ledger.budget.allows_reading(now) {
        let detail = format!(
            "Unstuck allows itself {} a month, so stuck orders and new payments are now read late. \
             Commands still work. Raise `reads_per_month` under [stripe] if the account has room.",
            count_of(ledger.budget.per_month, "read")
        );
        problems.push(Problem::new(
            "stripe-budget",
            Severity::Warning,
            "The budget of Stripe reads is used up",
            detail,
        ));
    }
    problems.extend(slow_refunds(db, now).await?);
    Ok(problems)
}

async fn slow_refunds(db: &mut Db, now: Timestamp) -> Result<Option<Problem>> {
    let refunding =
        table::fetch(db, table::matching("refund_due_at IS NOT NULL ORDER BY refund_due_at LIMIT 1000"))
            .await?;
    let slow: Vec<_> = refunding
        .iter()
        .filter_map(|payment| payment.active_refund())
        .filter(|refund| {
            refund.stage != super::refund::Stage::Pending && now.since(refund.asked_at) > SLOW_REFUND
        })
        .collect();
    let Some(oldest) = slow.iter().min_by_key(|refund| refund.asked_at) else { return Ok(None) };
    let title = format!(
        "{} not confirmed by Stripe after {}",
        count_of(slow.len() as i64, "refund"),
        in_words(SLOW_REFUND)
    );
    let detail = format!(
        "{}. Unstuck keeps checking, and cannot refund a charge twice.",
        oldest.note.as_deref().unwrap_or("No agent has sent it yet")
    );
    let problem = Problem::new("refunds-slow", Severity::Warning, title, detail);
    Ok(Some(problem.about_state(Kind::Payment, PaymentState::Refunding)))
}
