//! Orders and payments, and the text that is filed under them.

use serde_json::Value;

use super::sweep;
use super::words::Words;
use crate::Result;
use crate::erased::{self, Mark};
use crate::item::Kind;
use crate::payments::ledger::Ledger;
use crate::payments::{Payment, table};
use crate::store::{Json, Tx, sql};

/// A condition on the order `o`. A cart that a shop's own table has left open for a day is waiting for nothing.
pub(super) fn order_is_open() -> String {
    format!(
        "(o.state IN ('stuck', 'compensating', 'undo_stuck')
          OR o.state = 'open' AND (o.source = 'local' OR o.created_at > @now - 86400000) OR {})",
        needs_person(Kind::Order, "o.id")
    )
}

/// A condition on the payment `p`. Stripe marks a charge as disputed for good, so a dispute counts for 180 days.
pub(super) fn payment_is_open() -> String {
    format!(
        "(p.state IN ('refunding', 'processing', 'held') OR p.state = 'disputed' AND p.created_at > @now - 15552000000 OR {})",
        needs_person(Kind::Payment, "p.id")
    )
}

fn needs_person(kind: Kind, id: &str) -> String {
    format!(
        "EXISTS (SELECT 1 FROM unstuck_findings f WHERE f.{kind}_id = {id} AND f.state IN ('open', 'fixing'))
         OR EXISTS (SELECT 1 FROM unstuck_commands c JOIN unstuck_approvals a ON a.command_id = c.id
                    WHERE c.kind = '{kind}' AND c.target = {id} AND a.state = 'waiting' AND a.expires_at > @now)"
    )
}

#[derive(sqlx::FromRow)]
struct Order {
    id: String,
    external_id: Option<String>,
    version: i64,
    email: Option<Vec<u8>>,
    progress: Json<Value>,
}

/// Locked until the transaction ends.
pub(super) struct Records {
    orders: Vec<Order>,
    payments: Vec<Payment>,
}

impl Records {
    /// Their orders, also those with no address that they paid for, the payments for those,
    /// and every payment under their address or their customer at Stripe.
    pub async fn of_customer(tx: &mut Tx, email: &str) -> Result<Self> {
        Ledger::lock(tx).await?;
        // The database may lower only ASCII, so an address with other letters is compared here.
        let alike = if email.is_ascii() { "= $1" } else { "LIKE $1" };
        let orders = sql(format!(
            "SELECT id, @bytes(customer_email) FROM unstuck_orders WHERE lower(trim(customer_email)) {alike}"
        ));
        let orders =
            orders.bind(email.replace(|c: char| !c.is_ascii(), "%")).all::<(String, Vec<u8>)>(tx).await?;
        let is_theirs =
            |(_, stored): &(String, Vec<u8>)| String::from_utf8_lossy(stored).trim().to_lowercase() == email;
        let mut orders: Vec<_> = orders.into_iter().filter(is_theirs).map(|(id, _)| id).collect();
        let paid_for = sql("SELECT o.id FROM unstuck_payments p JOIN unstuck_orders o ON o.id = p.order_id
                            WHERE p.email = $1 AND coalesce(trim(o.customer_email), '') = ''");
        orders.extend(paid_for.bind(email).values::<String>(tx).await?);
        let payments = sql("SELECT id FROM unstuck_payments WHERE email = $1
             UNION SELECT id FROM unstuck_payments WHERE lower(client_ref) = $1
             UNION SELECT id FROM unstuck_payments WHERE order_id @in(order)
             UNION SELECT id FROM unstuck_payments WHERE email IS NULL
               AND customer_id IN (SELECT customer_id FROM unstuck_payments WHERE email = $1)");
        let payments = payments.bind(email).texts("order", orders.clone()).values(tx).await?;
        Self::lock(tx, orders, payments).await
    }

    /// Needs the ledger's lock.
    pub async fn lock(tx: &mut Tx, orders: Vec<String>, payments: Vec<String>) -> Result<Self> {
        let locking = sql(
            "SELECT id, external_id, version, @bytes(customer_email) AS email, progress FROM unstuck_orders
                           WHERE id @in(id) ORDER BY id @lock",
        );
        Ok(Self {
            orders: locking.texts("id", orders).all(tx).await?,
            payments: table::by(tx, "id", payments).await?,
        })
    }

    /// What their applications call the orders: the local ones, and the attached ones.
    pub fn order_keys(&self) -> (Vec<String>, Vec<String>) {
        let local = self.orders.iter().filter(|order| order.external_id.is_none());
        let attached = self.orders.iter().filter_map(|order| order.external_id.clone());
        (local.map(|order| order.id.clone()).collect(), attached.collect())
    }

    fn order_ids(&self) -> Vec<String> {
        self.orders.iter().map(|order| order.id.clone()).collect()
    }

    fn payment_ids(&self) -> Vec<String> {
        self.payments.iter().map(|payment| payment.id().to_owned()).collect()
    }

    /// Each one's kind, id and version.
    pub fn items(&self) -> Vec<(Kind, String, i64)> {
        let orders = self.orders.iter().map(|order| (Kind::Order, order.id.clone(), order.version));
        orders
            .chain(
                self.payments.iter().map(|payment| (Kind::Payment, payment.id().to_owned(), payment.version)),
            )
            .collect()
    }

    pub async fn open(&self, tx: &mut Tx) -> Result<Vec<(Kind, String)>> {
        let open = sql(format!(
            "SELECT 'order', id FROM unstuck_orders o WHERE id @in(order) AND {}
             UNION ALL SELECT 'payment', id FROM unstuck_payments p WHERE id @in(payment) AND {}",
            order_is_open(),
            payment_is_open()
        ));
        open.texts("order", self.order_ids()).texts("payment", self.payment_ids()).all(tx).await
    }

    pub fn add_to(&self, words: &mut Words) {
        for email in self.orders.iter().filter_map(|order| order.email.as_ref()) {
            words.add(&String::from_utf8_lossy(email), false);
        }
        self.payments.iter().for_each(|payment| words.add_payer(&payment.charge));
    }

    /// Gives how many orders and payments there were.
    pub async fn strip(mut self, tx: &mut Tx, words: &Words) -> Result<(i64, i64)> {
        erased::mark(tx, self.items().iter().map(|(kind, id, _)| Mark::of_item(*kind, id)).collect()).await?;
        self.orders.iter_mut().for_each(|order| _ = words.erase_in_json(&mut order.progress.0));
        sql("UPDATE unstuck_orders SET customer_email = NULL, progress = batch.erased, version = version + 1
             FROM @batch WHERE unstuck_orders.id = batch.id")
        .texts("id", self.order_ids())
        .texts("erased", self.orders.iter().map(|order| order.progress.0.to_string()))
        .execute(tx)
        .await?;
        for payment in &mut self.payments {
            let mut record = serde_json::to_value(&*payment)?;
            words.erase_in_json(&mut record);
            *payment = serde_json::from_value(record)?;
            payment.charge.forget_payer();
            payment.version += 1;
        }
        table::save(tx, &self.payments.iter().collect::<Vec<_>>()).await?;
        let intents: Vec<_> =
            self.payments.iter().filter_map(|payment| payment.charge.intent.clone()).collect();
        let references = sql(
            "UPDATE unstuck_checkouts SET client_ref = NULL WHERE intent @in(intent) AND client_ref LIKE $1",
        );
        references.bind("%@%").texts("intent", intents).execute(tx).await?;
        sweep::filed_under(tx, self.order_ids(), self.payment_ids(), words).await?;
        Ok((self.orders.len() as i64, self.payments.len() as i64))
    }
}
