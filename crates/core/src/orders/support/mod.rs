//! The support desk: from whatever a customer can tell, to a verdict, one action and a reply to paste.

mod evidence;
pub mod lookup;
mod terms;
mod verdict;
mod wording;

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use lookup::{Lookup, LookupState};
use terms::Terms;
pub use verdict::{Remedy, Verdict, VerdictKind};

use super::findings::{FindingFacts, Findings};
use super::items::{OrderFacts, Viewer};
use super::order::Order;
use super::table;
use crate::Result;
use crate::item::{Event, Item};
use crate::payments::table::search_form;
use crate::payments::{self, Payment, PaymentFacts};
use crate::store::{Db, Store};

const MOST_CUSTOMERS: usize = 10;
/// Of one customer's payments, and of their orders, the latest this many are shown.
const MOST_OF_ONE: i64 = 50;

#[derive(Debug, Clone, Deserialize, TS, schemars::JsonSchema)]
pub struct SupportQuery {
    /// An email, a name, an order id, a payment id, a card's last four digits or an amount, or several.
    pub text: String,
    /// Also has an agent ask Stripe. Send the query again until `stripe.state` is no longer `asking`.
    /// Leave it off while someone is still typing: it costs reads.
    pub ask_stripe: bool,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct SupportAnswer {
    /// The only case's verdict, or that there are several customers or none.
    pub verdict: Verdict,
    /// What was searched, as a sentence.
    pub searched: String,
    pub stripe: Lookup,
    /// One for each customer, the most pressing first.
    pub cases: Vec<SupportCase>,
    /// More customers match than are shown.
    pub more: bool,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct SupportCase {
    pub name: Option<String>,
    pub email: Option<String>,
    pub verdict: Verdict,
    pub remedy: Option<Remedy>,
    pub pair: Option<ChargePair>,
    /// Oldest first, as are the orders and the timeline.
    pub payments: Vec<Item<PaymentFacts>>,
    pub orders: Vec<Item<OrderFacts>>,
    pub findings: Vec<Item<FindingFacts>>,
    /// Orders, charges, refunds and commands.
    pub timeline: Vec<Event>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct ChargePair {
    pub stays: Item<PaymentFacts>,
    pub extra: Item<PaymentFacts>,
}

/// Each case's timeline leaves out commands, which the caller adds.
pub async fn search(store: &Store, query: &SupportQuery) -> Result<SupportAnswer> {
    let terms = Terms::parse(&query.text)?;
    // Read first: once it says that Stripe has answered, what follows includes that answer.
    let stripe = lookup::state(store, &terms, query.ask_stripe).await?;
    let db = &mut store.read().await?;
    let (payments, orders) = (terms.payments(db).await?, terms.orders(db).await?);
    let hits: HashSet<_> =
        payments.iter().map(|payment| payment.id()).chain(orders.iter().map(|order| &*order.id)).collect();
    let viewer = Viewer::load(db).await?;

    let (mut cases, mut shown, mut more) = (Vec::new(), HashSet::new(), false);
    let leads = payments
        .iter()
        .map(|each| (each.id(), Customer::of_payment(each)))
        .chain(orders.iter().map(|each| (&*each.id, Customer::of_order(each))));
    for (id, lead) in leads.collect::<Vec<_>>() {
        if shown.contains(id) {
            continue;
        }
        if cases.len() == MOST_CUSTOMERS {
            more = true;
            break;
        }
        let customer = lead.complete(db).await?;
        shown.extend(customer.payments.keys().chain(customer.orders.keys()).cloned());
        // A regular customer has more payments than one case shows.
        let same_email = |email: &Option<String>| {
            email.is_some() && email.as_deref().map(search_form) == customer.email().map(search_form)
        };
        shown.extend(
            payments.iter().filter(|each| same_email(&each.charge.email)).map(|each| each.id().to_owned()),
        );
        shown.extend(orders.iter().filter(|each| same_email(&each.email)).map(|each| each.id.clone()));
        cases.push(customer.case(db, &viewer, &stripe, &hits).await?);
    }
    cases.sort_by_key(|case| case.verdict.kind);
    let searched = terms.in_words(&viewer.ledger, &stripe);
    let verdict = match &cases[..] {
        [] => verdict::nothing_found(&searched, &stripe),
        [only] => only.verdict.clone(),
        _ => verdict::several_customers(cases.len(), more),
    };
    Ok(SupportAnswer { verdict, searched, stripe, cases, more })
}

#[derive(Default)]
struct Customer {
    payments: BTreeMap<String, Payment>,
    orders: BTreeMap<String, Order>,
}

impl Customer {
    fn of_payment(payment: &Payment) -> Self {
        Self { payments: [(payment.id().to_owned(), payment.clone())].into(), ..Self::default() }
    }

    fn of_order(order: &Order) -> Self {
        Self { orders: [(order.id.clone(), order.clone())].into(), ..Self::default() }
    }

    fn email(&self) -> Option<&str> {
        let of_payments = self.payments.values().filter_map(|payment| payment.charge.email.as_deref());
        of_payments.chain(self.orders.values().filter_map(|order| order.email.as_deref())).next()
    }

    /// Adds what has the same email, or failing that the same card, and whatever those are tied to.
    async fn complete(mut self, db: &mut Db) -> Result<Self> {
        self.follow_ties(db).await?;
        let fingerprint = self.payments.values().find_map(|payment| payment.charge.fingerprint.clone());
        let latest = |condition: &str| format!("{condition} ORDER BY created_at DESC LIMIT {MOST_OF_ONE}");
        if let Some(email) = self.email().map(str::to_owned) {
            let payments = payments::table::matching(&latest("email = $1")).bind(search_form(&email));
            self.add(payments::table::fetch(db, payments).await?, Vec::new());
            self.add(
                Vec::new(),
                table::matching(&latest("lower(trim(customer_email)) = lower($1)"))
                    .bind(email)
                    .all(db)
                    .await?,
            );
        } else if let Some((fingerprint, last4)) =
            fingerprint.zip(self.payments.values().find_map(|payment| payment.charge.last4.clone()))
        {
            let payments = payments::table::matching(&latest("last4 = $1 AND fingerprint = $2"))
                .bind(last4)
                .bind(fingerprint);
            self.add(payments::table::fetch(db, payments).await?, Vec::new());
        }
        self.follow_ties(db).await?;
        Ok(self)
    }

    async fn follow_ties(&mut self, db: &mut Db) -> Result<()> {
        let of_orders =
            payments::table::by(db, "order_id", self.orders.keys().cloned().collect::<Vec<_>>()).await?;
        self.add(of_orders, Vec::new());
        let related: Vec<_> =
            self.payments.values().flat_map(|payment| payment.standing.related.clone()).collect();
        self.add(payments::table::by(db, "id", related).await?, Vec::new());
        let orders: Vec<_> =
            self.payments.values().filter_map(|payment| payment.standing.order_id.clone()).collect();
        self.add(Vec::new(), table::by_id(db, orders).await?);
        Ok(())
    }

    fn add(&mut self, payments: Vec<Payment>, orders: Vec<Order>) {
        self.payments.extend(payments.into_iter().map(|payment| (payment.id().to_owned(), payment)));
        self.orders.extend(orders.into_iter().map(|order| (order.id.clone(), order)));
    }

    async fn case(
        &self,
        db: &mut Db,
        viewer: &Viewer,
        stripe: &Lookup,
        hits: &HashSet<&str>,
    ) -> Result<SupportCase> {
        let doubt = evidence::doubt(self, &viewer.ledger, stripe, db.now().await?);
        let (verdict, remedy, pair) = verdict::of(self, viewer, hits, doubt);
        let mut payments: Vec<_> =
            self.payments.values().map(|payment| payment.item(&viewer.ledger)).collect();
        let mut orders: Vec<_> = self.orders.values().map(|order| viewer.item(order)).collect();
        payments.sort_by_key(|item| item.at);
        orders.sort_by_key(|item| item.at);
        let of_order = |order: &Order| {
            let named = |event: Event| Event { text: format!("Order {}: {}", order.id, event.text), ..event };
            order.timeline().into_iter().map(named).collect::<Vec<_>>()
        };
        Ok(SupportCase {
            name: self.payments.values().find_map(|payment| payment.charge.name.clone()),
            email: self.email().map(str::to_owned),
            verdict,
            remedy,
            pair,
            findings: Findings::about(
                db,
                self.payments.keys().cloned().collect(),
                self.orders.keys().cloned().collect(),
            )
            .await?,
            timeline: self
                .orders
                .values()
                .flat_map(of_order)
                .chain(self.payments.values().flat_map(Payment::timeline))
                .collect(),
            payments,
            orders,
        })
    }
}
