//! Payments as an operator sees them.

use serde::Serialize;
use ts_rs::TS;

use super::ledger::Ledger;
use super::refund::{self, Purpose};
use super::{ChargeStatus, PROVIDER_TOPIC, Payment, PaymentState, REVIEW_TOPIC, RefundStatus, Role, table};
use crate::item::listing::{self, Key, LOWER_TEXT, Listing, TEXT};
use crate::item::{
    Action, Event, Instruction, Item, Kind, ListQuery, Outcome, Page, StateCount, Tone, Verb, Work, tally,
};
use crate::money::Money;
use crate::store::{Db, Tx, sql};
use crate::time::Timestamp;
use crate::{Error, Result, cause};

pub struct Payments;

#[derive(Debug, Clone, Serialize, TS)]
pub struct PaymentFacts {
    pub amount: Money,
    /// Absent if nothing has been refunded.
    pub refunded: Option<Money>,
    pub email: Option<String>,
    pub name: Option<String>,
    /// Such as "Visa ending 4242".
    pub card: Option<String>,
    /// The order that it was matched to.
    pub order_id: Option<String>,
    /// The order that it names, which may not exist.
    pub order_ref: Option<String>,
    pub intent_id: Option<String>,
    pub role: Role,
    /// The charge that it repeats.
    pub twin_id: Option<String>,
    pub live: bool,
    pub read_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct PaymentMore {
    pub session_id: Option<String>,
    pub customer_id: Option<String>,
    /// The charges that its role rests on.
    pub related: Vec<Item<PaymentFacts>>,
}

impl Payment {
    pub fn item(&self, ledger: &Ledger) -> Item<PaymentFacts> {
        let (charge, state) = (&self.charge, self.state());
        let reconcile = Action::allowed(
            Verb::Reconcile,
            "Read again",
            "Reads this payment again from Stripe. Moves no money.",
        );
        Item {
            id: charge.id.clone(),
            state: state.to_string(),
            tone: state.tone(),
            title: format!("{} · {}", charge.money(charge.taken()), self.payer()),
            why: self.why(),
            cause: self.failed_refund().map(|failed| cause::normalise(failed.cause)),
            source: "stripe".into(),
            version: self.version,
            at: charge.created,
            actions: vec![self.refund_action(ledger), self.retry_action(ledger), reconcile],
            facts: PaymentFacts {
                amount: charge.money(charge.taken()),
                refunded: (charge.kept() < charge.captured).then(|| charge.money(charge.refunded)),
                email: charge.email.clone(),
                name: charge.name.clone(),
                card: charge.card(),
                order_id: self.standing.order_id.clone(),
                order_ref: charge.order_ref.clone().or(charge.client_ref.clone()),
                intent_id: charge.intent.clone(),
                role: self.standing.role,
                twin_id: self.standing.twin.as_ref().map(|twin| twin.id.clone()),
                live: charge.live,
                read_at: self.read_at,
            },
        }
    }

    /// Oldest first.
    pub fn timeline(&self) -> Vec<Event> {
        let charge = &self.charge;
        let money = charge.money(charge.taken());
        let card = charge.card().map(|card| format!(" on {card}")).unwrap_or_default();
        let (tone, text) = match charge.status {
            ChargeStatus::Declined => (Tone::Quiet, format!("{money} declined{card}.")),
            ChargeStatus::Processing => (Tone::Busy, format!("{money} is being processed{card}.")),
            ChargeStatus::Held => (Tone::Busy, format!("{money} held{card}, not captured.")),
            ChargeStatus::Released => (Tone::Quiet, format!("{money} held{card}, and later released.")),
            ChargeStatus::Captured => (Tone::Good, format!("{money} charged{card}.")),
        };
        let refunds = charge.refunds.iter().map(|refund| {
            let (money, origin) =
                (charge.money(refund.amount), if refund.asked_by.is_some() { "from" } else { "outside" });
            let reason = refund.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            let (tone, end) = match refund.status {
                RefundStatus::Succeeded => (Tone::Good, "went through"),
                RefundStatus::Pending => (Tone::Busy, "is pending"),
                RefundStatus::Failed => (Tone::Bad, "failed"),
            };
            Event {
                at: end_of_second(refund.created),
                tone,
                text: format!("A refund of {money}, made {origin} Unstuck, {end}{reason}."),
            }
        });
        [Event { at: end_of_second(charge.created), tone, text }]
            .into_iter()
            .chain(refunds)
            .chain(self.history.events())
            .collect()
    }

    fn why(&self) -> Option<String> {
        let (charge, standing) = (&self.charge, &self.standing);
        let order = standing.order_id.as_deref().unwrap_or_default();
        if let Some(refund) = self.active_refund() {
            return Some(format!(
                "{}.",
                refund.note.as_deref().unwrap_or("The refund is on its way to Stripe")
            ));
        }
        if let Some(failed) = self.failed_refund() {
            return Some(format!(
                "The refund of {} failed. {}.",
                charge.money(failed.amount),
                cause::capitalised(failed.cause)
            ));
        }
        Some(match (self.state(), standing.role, &standing.twin) {
            (PaymentState::Declined, ..) => return charge.decline.clone(),
            (PaymentState::Disputed, ..) => "The customer has disputed it with their bank.".into(),
            (PaymentState::Refunding, ..) => "Its refund is pending at Stripe.".into(),
            (PaymentState::Refunded | PaymentState::Released, _, Some(twin)) => {
                format!("It repeated {}.", twin.id)
            }
            (_, Role::Extra, Some(twin)) => format!("An extra charge: it repeats {}.", twin.id),
            (PaymentState::Captured | PaymentState::Held, Role::Owed, _) => {
                format!("Order {order} is not going ahead.")
            }
            _ if standing.order_id.is_some() => format!("For order {order}."),
            _ if charge.renewal => "A subscription renewal.".into(),
            _ => "It matches no order.".into(),
        })
    }
}

/// Stripe's times are whole seconds, and would sort before the order or command that caused them.
fn end_of_second(time: Timestamp) -> Timestamp {
    Timestamp(time.0 + 999)
}

impl Work for Payments {
    type Facts = PaymentFacts;
    type More = PaymentMore;

    const FILTERS: bool = true;

    async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<PaymentFacts>>> {
        let state =
            query.state::<PaymentState>()?.map_or("true".into(), |state| format!("state = '{state}'"));
        let by_id =
            ["id", "intent_id", "session_id", "order_id"].map(|id| format!("lower({id}) = lower({TEXT})"));
        let by_payer = ["email", "name", "last4"].map(|column| format!("{column} = {LOWER_TEXT}"));
        let named =
            by_id.iter().chain(&by_payer).map(|way| format!("SELECT id FROM unstuck_payments WHERE {way}"));
        let sieves = [
            query.cause.as_ref().map(|_| listing::has_cause(query, "cause")),
            query.place.as_ref().map(|_| listing::has_place(query, "source")),
        ];
        let listing = Listing {
            streams: vec![("unstuck_payments", state)],
            key: Key::Time,
            sieves: sieves.into_iter().flatten().collect(),
            named: &named.collect::<Vec<_>>().join(" UNION ALL "),
            mentions: listing::mentioned_in(query, &["id", "email", "name", "order_id", "last4"]),
        };
        let ids = listing.ids(db, query).await?;
        let (payments, ledger) = (table::by(db, "id", ids.items.clone()).await?, Ledger::read(db).await?);
        Ok(ids.holding(payments.iter().rev().map(|payment| payment.item(&ledger)).collect()))
    }

    async fn counts(db: &mut Db) -> Result<Vec<StateCount>> {
        Ok(StateCount::tally(
            PaymentState::ALL,
            &tally::by_state(db, Kind::Payment).await?,
            PaymentState::tone,
        ))
    }

    async fn find(db: &mut Db, id: &str) -> Result<Option<Item<PaymentFacts>>> {
        let ledger = Ledger::read(db).await?;
        Ok(table::find(db, id).await?.map(|payment| payment.item(&ledger)))
    }

    async fn details(db: &mut Db, item: &Item<PaymentFacts>) -> Result<(Vec<Event>, PaymentMore)> {
        let (payment, ledger) = (load(db, &item.id).await?, Ledger::read(db).await?);
        let related = table::by(db, "id", payment.standing.related.clone()).await?;
        let related = related.iter().map(|each| each.item(&ledger)).collect();
        Ok((
            payment.timeline(),
            PaymentMore { session_id: payment.charge.session, customer_id: payment.charge.customer, related },
        ))
    }

    async fn lock(tx: &mut Tx, _: &str) -> Result<()> {
        Ledger::lock(tx).await.map(drop)
    }

    async fn apply(tx: &mut Tx, item: &Item<PaymentFacts>, instruction: &Instruction<'_>) -> Result<Outcome> {
        Self::command(tx, &item.id, instruction, None).await
    }
}

impl Payments {
    /// Carries out a command that the payment's actions allow. Needs the ledger's lock.
    /// `sent_to` names the item that the audit log files it under, if that is not this payment.
    pub async fn command(
        tx: &mut Tx,
        id: &str,
        instruction: &Instruction<'_>,
        sent_to: Option<&str>,
    ) -> Result<Outcome> {
        let (mut payment, now) = (load(tx, id).await?, tx.now().await?);
        let detail = if instruction.verb == Verb::Reconcile {
            let asking = sql("INSERT INTO unstuck_rereads (reference, asked_at, command_id) VALUES ($1, @now, $2)
                 ON CONFLICT (reference) DO UPDATE SET asked_at = excluded.asked_at, command_id = excluded.command_id
                 WHERE unstuck_rereads.command_id IS NULL");
            if asking.bind(id).bind(instruction.command_id).execute(tx).await? == 0 {
                return Ok(Outcome::refused("It is already waiting to be read again."));
            }
            payment.version += 1;
            "It will be read again from Stripe.".into()
        } else {
            if let (Role::Owed, Some(order)) = (payment.standing.role, &payment.standing.order_id)
                && let Some(source) = crate::mirror::doubtful_source(tx, order).await?
            {
                return Ok(Outcome::refused(crate::mirror::may_be_revived(&source)));
            }
            let effect = payment.refund_action(&Ledger::read(tx).await?).explanation;
            let purpose = match payment.standing.role {
                Role::Extra => Purpose::Duplicate,
                Role::Owed => Purpose::Owed,
                _ => Purpose::Requested,
            };
            refund::ask(&mut payment, purpose, Some(instruction.command_id), now);
            if let Some(item) = sent_to {
                payment.history.note(
                    now,
                    Tone::Busy,
                    format!("{} asked for a refund, from {item}.", instruction.actor),
                );
            }
            table::schedule_reviews(tx, vec![(id.to_owned(), Some(now))]).await?;
            tx.wake(REVIEW_TOPIC).await?;
            effect
        };
        table::save(tx, &[&payment]).await?;
        tx.wake(PROVIDER_TOPIC).await?;
        Ok(Outcome::accepted(detail))
    }
}

async fn load(db: &mut Db, id: &str) -> Result<Payment> {
    table::find(db, id).await?.ok_or_else(|| Error::fault(format!("Payment {id} has vanished")))
}
