//! Findings as an operator sees them. Their commands are those of the payment or order behind them.

use std::collections::BTreeMap;

use serde::Serialize;
use ts_rs::TS;

use super::{Finding, FindingKind, FindingState, set_state};
use crate::item::listing::{self, Key, Listing, TEXT};
use crate::item::{
    Action, CommandState, Event, Instruction, Item, Kind, LOCAL, ListQuery, Outcome, Page, StateCount, Tone,
    Verb, Work, tally,
};
use crate::money::Money;
use crate::orders::items::{OrderFacts, Orders, Viewer};
use crate::orders::order::Order;
use crate::orders::{pairs, table};
use crate::payments::ledger::Ledger;
use crate::payments::{self, Payment, PaymentFacts, Payments, Role};
use crate::store::{Db, Tx, sql};
use crate::{Error, Result};

pub struct Findings;

#[derive(Debug, Clone, Serialize, TS)]
pub struct FindingFacts {
    pub finding: FindingKind,
    pub at_risk: Option<Money>,
    /// The charge that it is about: of a pair, the extra one.
    pub payment_id: Option<String>,
    /// Of a pair, the charge that stays.
    pub twin_id: Option<String>,
    pub order_id: Option<String>,
}

/// The evidence.
#[derive(Debug, Clone, Serialize, TS)]
pub struct FindingMore {
    /// Of a pair, the one that stays comes first.
    pub payments: Vec<Item<PaymentFacts>>,
    pub orders: Vec<Item<OrderFacts>>,
}

/// The payments and orders behind some findings.
struct Evidence {
    viewer: Viewer,
    payments: BTreeMap<String, Payment>,
    orders: BTreeMap<String, Order>,
}

impl Evidence {
    async fn load(db: &mut Db, findings: &[Finding]) -> Result<Self> {
        let ids =
            findings.iter().flat_map(|each| [&each.found.payment_id, &each.found.twin_id]).flatten().cloned();
        let payments = payments::table::by_id(db, ids.collect::<Vec<_>>()).await?;
        let ids = findings
            .iter()
            .map(|each| &each.found.order_id)
            .chain(payments.values().map(|each| &each.standing.order_id));
        let orders = table::by_id(db, ids.flatten().cloned().collect::<Vec<_>>()).await?;
        let orders = orders.into_iter().map(|order| (order.id.clone(), order)).collect();
        Ok(Self { viewer: Viewer::load(db).await?, payments, orders })
    }

    /// Each with the kind of item that carries it out.
    fn remedies(&self, finding: &Finding) -> Vec<(Kind, Action)> {
        let (found, ledger) = (&finding.found, &self.viewer.ledger);
        let payment = found.payment_id.as_ref().and_then(|id| self.payments.get(id));
        let order =
            found.order_id.as_ref().and_then(|id| self.orders.get(id)).map(|order| self.viewer.item(order));
        let on_payment = |verb| Some((Kind::Payment, payment?.item(ledger).action(verb)?.clone()));
        let on_order = |verb| Some((Kind::Order, order.as_ref()?.action(verb)?.clone()));
        let advised = |(kind, action): (Kind, Action)| (kind, action.recommended());
        let pays_own_order = payment.is_some_and(|payment| payment.standing.role == Role::Keeper);
        let remedies = match found.kind {
            FindingKind::SuspectedDuplicate if pays_own_order => {
                [on_order(Verb::Compensate).map(advised), on_payment(Verb::Reconcile)]
            }
            FindingKind::RefundFailed => [on_payment(Verb::Retry), on_payment(Verb::Reconcile)],
            FindingKind::Unpaid => [on_order(Verb::Reconcile).map(advised), on_order(Verb::Fail)],
            FindingKind::AmountDiffers => [on_order(Verb::Compensate), on_order(Verb::Reconcile)],
            _ => [on_payment(Verb::Compensate), on_payment(Verb::Reconcile)],
        };
        remedies.into_iter().flatten().collect()
    }

    fn item(&self, finding: &Finding) -> Item<FindingFacts> {
        let (found, state) = (&finding.found, finding.state);
        let dismiss =
            Action::allowed(Verb::Dismiss, "Dismiss", "Closes this finding for good. Moves no money.");
        let actions = self.remedies(finding).into_iter().map(|(_, action)| action).chain([dismiss]);
        let only_if_open = |action: Action| match state {
            FindingState::Open => action,
            FindingState::Fixing => {
                Action::off(action.verb, action.label, "The money is already on its way back.")
            }
            _ => Action::off(action.verb, action.label, format!("This finding is {state}.")),
        };
        let is_live = matches!(state, FindingState::Open | FindingState::Fixing);
        Item {
            id: finding.id.to_string(),
            state: state.to_string(),
            tone: if state == FindingState::Open && !found.kind.is_certain() {
                Tone::Warn
            } else {
                state.tone()
            },
            title: found.sentence.clone(),
            why: match state {
                FindingState::Open => Some(found.advice.clone()),
                FindingState::Fixing => Some("The money is on its way back.".into()),
                _ => None,
            },
            cause: Some(found.kind.as_str().replace('_', " ")),
            source: LOCAL.into(),
            version: finding.version,
            at: finding.found_at,
            actions: actions.map(only_if_open).collect(),
            facts: FindingFacts {
                finding: found.kind,
                at_risk: (is_live && found.at_risk > 0).then(|| Money::new(found.at_risk, &found.currency)),
                payment_id: found.payment_id.clone(),
                twin_id: found.twin_id.clone(),
                order_id: found.order_id.clone(),
            },
        }
    }
}

impl Findings {
    /// The findings about these payments and orders, newest first.
    pub async fn about(
        db: &mut Db,
        payments: Vec<String>,
        orders: Vec<String>,
    ) -> Result<Vec<Item<FindingFacts>>> {
        let about = sql("SELECT * FROM unstuck_findings WHERE payment_id @in(payment)
                         UNION SELECT * FROM unstuck_findings WHERE order_id @in(order) ORDER BY id DESC");
        let findings = about.texts("payment", payments).texts("order", orders).all(db).await?;
        items(db, &findings).await
    }
}

async fn items(db: &mut Db, findings: &[Finding]) -> Result<Vec<Item<FindingFacts>>> {
    if findings.is_empty() {
        return Ok(Vec::new());
    }
    let evidence = Evidence::load(db, findings).await?;
    Ok(findings.iter().map(|finding| evidence.item(finding)).collect())
}

async fn find(db: &mut Db, id: &str) -> Result<Option<Finding>> {
    let Ok(id) = id.trim().parse::<i64>() else { return Ok(None) };
    sql("SELECT * FROM unstuck_findings WHERE id = $1").bind(id).optional(db).await
}

async fn with_evidence(db: &mut Db, id: &str) -> Result<(Finding, Evidence)> {
    let finding = find(db, id).await?.ok_or_else(|| Error::fault(format!("Finding {id} has vanished")))?;
    let evidence = Evidence::load(db, std::slice::from_ref(&finding)).await?;
    Ok((finding, evidence))
}

impl Work for Findings {
    type Facts = FindingFacts;
    type More = FindingMore;

    const FILTERS: bool = true;

    async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<FindingFacts>>> {
        let state =
            query.state::<FindingState>()?.map_or("true".into(), |state| format!("state = '{state}'"));
        let cause = listing::has_cause(query, "replace(kind, '_', ' ')");
        let place = listing::has_place(query, &format!("'{LOCAL}'"));
        let listing = Listing {
            streams: vec![("unstuck_findings", format!("{state} AND {cause} AND {place}"))],
            key: Key::Serial("id"),
            sieves: listing::in_period(query, "found_at").into_iter().collect(),
            named: &format!(
                "SELECT id FROM unstuck_findings WHERE payment_id = {TEXT}
                 UNION ALL SELECT id FROM unstuck_findings WHERE order_id = {TEXT}"
            ),
            mentions: listing::mentioned_in(query, &["sentence", "payment_id", "order_id"]),
        };
        let ids = listing.ids(db, query).await?;
        let findings = sql("SELECT * FROM unstuck_findings WHERE id @in(id) ORDER BY id DESC");
        let findings = findings.ints("id", listing::numbers(&ids.items)).all(db).await?;
        Ok(ids.holding(items(db, &findings).await?))
    }

    async fn counts(db: &mut Db) -> Result<Vec<StateCount>> {
        Ok(StateCount::tally(
            FindingState::ALL,
            &tally::by_state(db, Kind::Finding).await?,
            FindingState::tone,
        ))
    }

    async fn find(db: &mut Db, id: &str) -> Result<Option<Item<FindingFacts>>> {
        let finding = find(db, id).await?;
        Ok(items(db, finding.as_slice()).await?.pop())
    }

    async fn details(db: &mut Db, item: &Item<FindingFacts>) -> Result<(Vec<Event>, FindingMore)> {
        let (finding, evidence) = with_evidence(db, &item.id).await?;
        let pair = [&finding.found.twin_id, &finding.found.payment_id];
        let payments: Vec<_> =
            pair.into_iter().flatten().filter_map(|id| evidence.payments.get(id)).collect();
        let mut timeline: Vec<_> = payments.iter().flat_map(|payment| payment.timeline()).collect();
        timeline.push(Event { at: finding.found_at, tone: Tone::Warn, text: "Found.".into() });
        let resolved_at = finding.closed_at.filter(|_| finding.state == FindingState::Resolved);
        timeline.extend(resolved_at.map(|at| Event { at, tone: Tone::Good, text: "Resolved.".into() }));
        let payments = payments.iter().map(|payment| payment.item(&evidence.viewer.ledger)).collect();
        Ok((
            timeline,
            FindingMore {
                payments,
                orders: evidence.orders.values().map(|order| evidence.viewer.item(order)).collect(),
            },
        ))
    }

    /// A runner can still move the order, but never so as to change what the finding says.
    async fn lock(tx: &mut Tx, _: &str) -> Result<()> {
        Ledger::lock(tx).await.map(drop)
    }

    async fn apply(tx: &mut Tx, item: &Item<FindingFacts>, instruction: &Instruction<'_>) -> Result<Outcome> {
        let (finding, evidence) = with_evidence(tx, &item.id).await?;
        let (found, verb) = (&finding.found, instruction.verb);
        let target = evidence
            .remedies(&finding)
            .into_iter()
            .find(|(_, action)| action.verb == verb)
            .map(|(kind, _)| kind);
        let outcome = match (target, &found.payment_id, &found.order_id) {
            (Some(Kind::Payment), Some(id), _) => {
                Payments::command(tx, id, instruction, Some(&format!("finding {}", finding.id))).await?
            }
            (Some(Kind::Order), _, Some(id)) => Orders::command(tx, id, instruction).await?,
            _ => {
                set_state(tx, finding.id, FindingState::Dismissed).await?;
                let same_order = |id: &String| {
                    evidence.payments[id]
                        .standing
                        .twin
                        .as_ref()
                        .is_some_and(|twin| twin.basis == payments::Basis::SameOrder)
                };
                if let Some((id, twin)) =
                    found.payment_id.as_ref().filter(|id| !same_order(id)).zip(found.twin_id.as_ref())
                {
                    pairs::judge(tx, [id, twin], false).await?;
                }
                return Ok(Outcome::done("The finding is dismissed."));
            }
        };
        if outcome.state != CommandState::Refused {
            let moves_money = matches!(verb, Verb::Compensate | Verb::Retry);
            set_state(tx, finding.id, if moves_money { FindingState::Fixing } else { FindingState::Open })
                .await?;
        }
        Ok(outcome)
    }
}
