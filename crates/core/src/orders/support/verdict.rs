//! What to conclude about a customer, and the one thing to do about it.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;
use ts_rs::TS;

use super::wording::conclude;
use super::{ChargePair, Customer, Lookup};
use crate::cause::count_of;
use crate::item::{Action, Kind, Tone, Verb};
use crate::orders::items::Viewer;
use crate::payments::{ChargeStatus, Payment, Role};
use crate::store::text_enum;

text_enum! {
    /// The most pressing first.
    pub enum VerdictKind {
        ChargedTwice = "charged_twice",
        /// Charged for an order that did not go ahead, or a refund has failed.
        RefundOwed = "refund_owed",
        TwoOrders = "two_orders",
        Disputed = "disputed",
        /// A refund has been asked for, and Stripe has not confirmed it.
        Refunding = "refunding",
        /// Charged once, and the other is a hold.
        Hold = "hold",
        AlreadyRefunded = "already_refunded",
        ChargedOnce = "charged_once",
        NotCharged = "not_charged",
        /// No charge was found, and that does not show that there is none.
        Unconfirmed = "unconfirmed",
        SeveralCustomers = "several_customers",
        NothingFound = "nothing_found",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Verdict {
    pub kind: VerdictKind,
    pub tone: Tone,
    /// For support.
    pub headline: String,
    /// For the customer: plain text, to paste into the ticket.
    pub reply: String,
}

/// The one command that the verdict calls for. Send it with the ticket's reference as its reason.
#[derive(Debug, Clone, Serialize, TS)]
pub struct Remedy {
    pub kind: Kind,
    pub id: String,
    pub version: i64,
    pub action: Action,
}

pub(super) fn verdict(kind: VerdictKind, headline: String, reply: String) -> Verdict {
    let tone = match kind {
        VerdictKind::ChargedTwice | VerdictKind::RefundOwed => Tone::Bad,
        VerdictKind::TwoOrders | VerdictKind::Disputed | VerdictKind::Unconfirmed => Tone::Warn,
        VerdictKind::Refunding => Tone::Busy,
        VerdictKind::Hold | VerdictKind::AlreadyRefunded | VerdictKind::ChargedOnce => Tone::Good,
        VerdictKind::NotCharged | VerdictKind::SeveralCustomers | VerdictKind::NothingFound => Tone::Quiet,
    };
    Verdict { kind, tone, headline, reply }
}

const ASK_FOR_MORE: &str = "Could you send us the date and amount of each charge, the last four digits of the card, \
    and the email address that you used?";

pub(super) fn nothing_found(searched: &str, stripe: &Lookup) -> Verdict {
    let headline = format!("Nothing found. {searched} {}", stripe.note.as_deref().unwrap_or_default());
    verdict(
        VerdictKind::NothingFound,
        headline.trim_end().into(),
        format!("We could not find a payment from those details. {ASK_FOR_MORE}"),
    )
}

pub(super) fn several_customers(count: usize, more: bool) -> Verdict {
    let headline = format!(
        "{}{} match. Pick one, or add a detail.",
        if more { "More than " } else { "" },
        count_of(count as i64, "customer")
    );
    verdict(
        VerdictKind::SeveralCustomers,
        headline,
        format!("We want to be sure that we have the right payment. {ASK_FOR_MORE}"),
    )
}

/// Whatever needs doing comes first. Otherwise it is about what was searched for, and the latest of that.
pub(super) fn of(
    customer: &Customer,
    viewer: &Viewer,
    hits: &HashSet<&str>,
    doubt: Option<String>,
) -> (Verdict, Option<Remedy>, Option<ChargePair>) {
    let twin_of = |payment: &Payment| customer.payments.get(&payment.standing.twin.as_ref()?.id);
    let repeated: HashSet<_> = customer.payments.values().filter_map(twin_of).map(Payment::id).collect();
    let is_hit = |each: &Payment| {
        hits.contains(each.id()) || each.standing.order_id.as_deref().is_some_and(|id| hits.contains(id))
    };
    let charges = customer.payments.values().filter(|payment| payment.charge.kept() > 0).count();
    let subjects = customer
        .payments
        .values()
        .filter(|payment| twin_of(payment).is_some() || !repeated.contains(payment.id()));
    let judged = subjects.map(|payment| {
        (payment, twin_of(payment), conclude(payment, twin_of(payment), charges, &customer.orders))
    });
    let chosen = judged.min_by_key(|(payment, twin, verdict)| {
        let missed = !is_hit(payment) && !twin.is_some_and(is_hit);
        (
            verdict.kind.min(VerdictKind::Hold),
            missed,
            verdict.kind == VerdictKind::NotCharged,
            Reverse(payment.charge.created),
        )
    });
    let finds_no_charge =
        chosen.as_ref().is_none_or(|(payment, ..)| payment.charge.status == ChargeStatus::Declined);
    if let Some(doubt) = doubt.filter(|_| finds_no_charge) {
        let headline = format!("No charge found, but there may be one. {doubt}");
        let reply = format!("We have not been able to confirm yet whether you were charged. {ASK_FOR_MORE}");
        return (verdict(VerdictKind::Unconfirmed, headline, reply), None, None);
    }
    let Some((payment, twin, verdict)) = chosen else {
        let reply = "We found your order, but no payment for it, so we have not charged you.";
        return (
            self::verdict(
                VerdictKind::NotCharged,
                "Not charged: the order has no payment.".into(),
                reply.into(),
            ),
            None,
            None,
        );
    };
    let item = payment.item(&viewer.ledger);
    let remedy = match verdict.kind {
        VerdictKind::TwoOrders => {
            payment.standing.order_id.as_ref().and_then(|id| customer.orders.get(id)).and_then(|order| {
                let action = viewer.item(order).action(Verb::Compensate)?.clone();
                Some(Remedy { kind: Kind::Order, id: order.id.clone(), version: order.version, action })
            })
        }
        VerdictKind::ChargedTwice | VerdictKind::RefundOwed | VerdictKind::Hold => {
            let verb = if payment.failed_refund().is_some() { Verb::Retry } else { Verb::Compensate };
            let is_surplus = verb == Verb::Retry || matches!(payment.standing.role, Role::Extra | Role::Owed);
            let action =
                item.action(verb).filter(|_| is_surplus && payment.charge.outstanding() > 0).cloned();
            action.map(|action| Remedy {
                kind: Kind::Payment,
                id: item.id.clone(),
                version: item.version,
                action,
            })
        }
        _ => None,
    };
    (verdict, remedy, twin.map(|twin| ChargePair { stays: twin.item(&viewer.ledger), extra: item }))
}
