//! Loads the orders and payments that have to be judged together.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use super::naming::the_one_meant;
use crate::Result;
use crate::orders::mirrored::traces;
use crate::orders::order::Order;
use crate::orders::table;
use crate::payments::{self, Basis, Payment, Standing};
use crate::store::{Flag, Tx, sql};

/// Charges of one amount by one customer within this time look like one purchase.
const LOOK_ALIKE_WITHIN: Duration = Duration::from_secs(15 * 60);

/// Every payment of each order is here, and so is every payment's order.
#[derive(Default)]
pub struct Cluster {
    /// Locked.
    pub orders: BTreeMap<String, Order>,
    /// Their `standing.order_id` is freshly matched.
    pub payments: BTreeMap<String, Payment>,
    pub standing_before: HashMap<String, Standing>,
    /// For each payment, those that may be the same purchase.
    pub neighbours: Neighbours,
    /// What people have said of two charges, in both orders: whether they are one purchase.
    pub judged: Judged,
    /// Neighbours that are not judged now, and are taken as they stand.
    pub outsiders: BTreeMap<String, Payment>,
    /// Those with no order here whose order may be in a part of a source that is not mirrored.
    pub elsewhere: HashSet<String>,
    /// How many sources have orders.
    shops: i64,
}

type Neighbours = HashMap<String, BTreeMap<String, Basis>>;
type Judged = HashMap<(String, String), bool>;

impl Cluster {
    pub async fn gather(tx: &mut Tx, payment_ids: Vec<String>, order_ids: Vec<String>) -> Result<Self> {
        let mut cluster = Self::default();
        cluster.grow(tx, payment_ids, order_ids).await?;
        let shops = if cluster.payments.is_empty() { 0 } else { traces::shops(tx).await? };
        cluster.shops = shops;
        // A change to one charge can change the role of its neighbours, and of those that it has lost.
        let former = cluster.payments.values().flat_map(|payment| payment.standing.related.clone());
        let mut near: Vec<_> = former.collect();
        near.extend(
            neighbours(tx, cluster.payments.keys(), shops)
                .await?
                .0
                .into_values()
                .flat_map(BTreeMap::into_keys),
        );
        cluster.grow(tx, near, Vec::new()).await?;
        (cluster.neighbours, cluster.judged) = neighbours(tx, cluster.payments.keys(), shops).await?;
        let outside = cluster
            .neighbours
            .values()
            .flat_map(BTreeMap::keys)
            .filter(|id| !cluster.payments.contains_key(*id));
        cluster.outsiders = payments::table::by_id(tx, outside.cloned().collect::<BTreeSet<_>>()).await?;

        let locked = table::lock(tx, cluster.orders.keys().cloned()).await?;
        cluster.orders = locked.into_iter().map(|order| (order.id.clone(), order)).collect();
        cluster.match_payments();
        if shops > 0 {
            cluster.set_apart(tx).await?;
        }
        Ok(cluster)
    }

    pub fn by_order(&self) -> impl Iterator<Item = (&Order, Vec<&Payment>)> {
        let mut groups = HashMap::<_, Vec<_>>::new();
        for payment in self.payments.values() {
            groups.entry(payment.standing.order_id.as_ref()).or_default().push(payment);
        }
        self.orders.values().map(move |order| (order, groups.remove(&Some(&order.id)).unwrap_or_default()))
    }

    pub fn payment(&self, id: &str) -> Option<&Payment> {
        self.payments.get(id).or_else(|| self.outsiders.get(id))
    }

    /// Whether an order somewhere else may have the same id as this one.
    pub fn may_have_namesake(&self, order: &Order) -> bool {
        self.shops > i64::from(order.progress.mirror.is_some())
    }

    /// Adds these, and follows every id between orders and payments until nothing new turns up.
    async fn grow(
        &mut self,
        tx: &mut Tx,
        mut payment_ids: Vec<String>,
        mut order_ids: Vec<String>,
    ) -> Result<()> {
        loop {
            payment_ids.retain(|id| !self.payments.contains_key(id));
            let new = payments::table::by_id(tx, payment_ids).await?;
            for Payment { charge, standing, .. } in new.values() {
                order_ids.extend(
                    [&charge.order_ref, &charge.client_ref, &standing.order_id]
                        .into_iter()
                        .flatten()
                        .cloned(),
                );
            }
            let stored: Vec<_> =
                new.values().flat_map(|payment| payment.charge.references().cloned()).collect();
            self.payments.extend(new);
            let named = order_ids.clone();
            order_ids.retain(|id| !self.orders.contains_key(id));
            if named.is_empty() && stored.is_empty() {
                return Ok(());
            }
            let mut orders = table::by_id(tx, std::mem::take(&mut order_ids)).await?;
            let by_other_ids =
                format!("payment_id @in(stored) UNION ALL {} WHERE external_id @in(named)", table::SELECT);
            orders.extend(
                table::matching(&by_other_ids)
                    .texts("stored", stored)
                    .texts("named", named)
                    .all::<Order>(tx)
                    .await?,
            );
            orders.retain(|order| !self.orders.contains_key(&order.id));
            if orders.is_empty() {
                return Ok(());
            }
            let by = |column, among| format!("SELECT id FROM unstuck_payments WHERE {column} @in({among})");
            let ways = [
                ("order_ref", "own"),
                ("client_ref", "own"),
                ("order_id", "id"),
                ("id", "stored"),
                ("intent_id", "stored"),
                ("session_id", "stored"),
            ];
            let theirs = sql(ways.map(|(column, among)| by(column, among)).join(" UNION "))
                .texts("id", orders.iter().map(|order| order.id.clone()))
                .texts("own", orders.iter().map(|order| order.own_id().to_owned()))
                .texts("stored", orders.iter().filter_map(|order| order.payment_id.clone()));
            payment_ids = theirs.values(tx).await?;
            self.orders.extend(orders.into_iter().map(|order| (order.id.clone(), order)));
        }
    }

    /// The shop's own record counts first, then metadata, then `client_reference_id`.
    fn match_payments(&mut self) {
        let stored =
            self.orders.values().rev().filter_map(|order| Some((order.payment_id.as_ref()?, &order.id)));
        let stored: HashMap<_, _> = stored.collect();
        let mut by_own_id = HashMap::<_, Vec<_>>::new();
        for order in self.orders.values() {
            by_own_id.entry(order.own_id()).or_default().push(order);
        }
        for payment in self.payments.values_mut() {
            self.standing_before.insert(payment.id().to_owned(), payment.standing.clone());
            let charge = &payment.charge;
            // Beside an order id in the metadata, the client reference is something else, such as a user's id.
            let named = charge
                .order_ref
                .as_ref()
                .or(charge.client_ref.as_ref())
                .and_then(|id| the_one_meant(charge, by_own_id.get(id.as_str())?, self.shops));
            payment.standing.order_id =
                charge.references().find_map(|id| stored.get(id).copied()).or(named).cloned();
        }
    }

    /// A charge that may pay an order which is not mirrored must not pass for the repeat of a look-alike.
    async fn set_apart(&mut self, tx: &mut Tx) -> Result<()> {
        let all = || self.payments.values().chain(self.outsiders.values());
        let unmatched = all().filter(|each| each.standing.order_id.is_none() && !each.charge.renewal);
        self.elsewhere = traces::elsewhere(tx, unmatched.map(|each| each.id().to_owned()).collect()).await?;
        let is_elsewhere = |payment: &&Payment| self.elsewhere.contains(payment.id());
        let is_captured = |payment: &&Payment| payment.charge.status == payments::ChargeStatus::Captured;
        let apart: HashSet<_> = all().filter(is_elsewhere).filter(is_captured).map(Payment::id).collect();
        let names: HashMap<_, _> =
            all().filter_map(|each| Some((each.id(), each.charge.order_ref.as_ref()?))).collect();
        for (id, near) in &mut self.neighbours {
            near.retain(|other, basis| {
                let name_one_order = names.get(&**id).is_some_and(|name| names.get(&**other) == Some(name));
                *basis != Basis::LookAlike
                    || name_one_order
                    || !(apart.contains(&**id) || apart.contains(&**other))
            });
        }
        Ok(())
    }
}

async fn neighbours(
    tx: &mut Tx,
    ids: impl Iterator<Item = &String>,
    shops: i64,
) -> Result<(Neighbours, Judged)> {
    let ids: Vec<_> = ids.cloned().collect();
    let (mut found, mut said) = (Neighbours::new(), Judged::new());
    if ids.is_empty() {
        return Ok((found, said));
    }
    let alike = |near: &str| {
        format!(
            "SELECT a.id, b.id FROM unstuck_payments a JOIN unstuck_payments b ON {near}
             WHERE a.id @in(id) AND b.id <> a.id AND b.currency = a.currency AND a.state <> 'declined' AND b.state <> 'declined'"
        )
    };
    const SAME_PAYER: &str =
        "(b.email = a.email OR b.customer_id = a.customer_id OR b.fingerprint = a.fingerprint)";
    // Beside an attached shop, an id alone may name two orders of two customers.
    let (same_client, name_is_one_order) =
        if shops == 0 { ("b.client_ref = a.client_ref", "true") } else { ("false", SAME_PAYER) };
    let same_payer = alike(&format!(
        "b.amount = a.amount AND b.created_at BETWEEN a.created_at - $1 AND a.created_at + $1 AND ({SAME_PAYER} OR {same_client})"
    ));
    // `+ 0` keeps this off the index of amounts, which in a shop with one price holds every payment.
    let same_name =
        alike(&format!("b.order_ref = a.order_ref AND b.amount + 0 = a.amount AND {name_is_one_order}"));
    let both = sql(format!("{same_payer} UNION {same_name}")).bind(LOOK_ALIKE_WITHIN);
    for (id, other) in both.texts("id", ids.clone()).all::<(String, String)>(tx).await? {
        found.entry(id).or_default().insert(other, Basis::LookAlike);
    }
    let judged = sql("SELECT first, second, same FROM unstuck_pairs WHERE first @in(id)
                      UNION ALL SELECT second, first, same FROM unstuck_pairs WHERE second @in(id)");
    for (id, other, Flag(same)) in judged.texts("id", ids).all::<(String, String, Flag)>(tx).await? {
        said.insert((id.clone(), other.clone()), same);
        let own = found.entry(id).or_default();
        if same {
            own.insert(other, Basis::PairedByHand);
        } else {
            own.remove(&other);
        }
    }
    Ok((found, said))
}
