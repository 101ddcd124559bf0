//! The demo's sales, at several tills at once, with books of what was really committed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;
use tokio::task::JoinSet;
use unstuck_core::store::{Tx, sql};
use unstuck_core::{Result, outbox};
use unstuck_demo::Order;
use unstuck_testkit::eventually;

use crate::services::UNPUBLISHED;
use crate::world::World;

const TILLS: usize = 3;
const BETWEEN_SALES: Duration = Duration::from_millis(1000);
const FIRST_DOUBLE_CHARGES: usize = 8;
/// Sales wait at this many, or on a busy machine the agents would fall ever further behind.
const MOST_OPEN_ORDERS: i64 = 15;
const KEYS_OF_A_TILL: usize = 4;
const COUNTS_IN_A_SALE: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Committed,
    RolledBack,
    /// Its commit had no answer.
    Unknown,
}

#[derive(Clone)]
pub struct Message {
    pub id: String,
    pub key: String,
    pub payload: serde_json::Value,
    pub fate: Fate,
}

pub struct DoubleCharge {
    pub keeper: String,
    pub extra: String,
}

#[derive(Default)]
pub struct Books {
    /// Only one till writes each key, so each key's are in their order.
    pub messages: Vec<Message>,
    pub paid_orders: Vec<String>,
    pub charges: usize,
    /// Those that no operator has taken up.
    pub double_charges: VecDeque<DoubleCharge>,
}

pub struct Trading {
    open: Arc<AtomicBool>,
    tills: JoinSet<()>,
}

impl Trading {
    pub async fn close(self) {
        self.open.store(false, Ordering::Relaxed);
        self.tills.join_all().await;
    }
}

/// Gives the operators double charges to start on.
pub async fn stock_up(world: &World) {
    let (mut random, mut numbers) = (fastrand::Rng::with_seed(world.seed), TILLS * 1_000_000..);
    while world.books.lock().unwrap().double_charges.len() < FIRST_DOUBLE_CHARGES {
        sell(world, Order::numbered(numbers.next().unwrap()), TILLS, &mut random).await;
    }
    eventually("a double charge to be found", async || {
        let found =
            world.number(sql("SELECT count(*) FROM unstuck_findings WHERE kind = 'charged_twice'")).await;
        found.filter(|found| *found > 0)
    })
    .await;
}

pub fn trade(world: &Arc<World>) -> Trading {
    let (open, mut tills) = (Arc::new(AtomicBool::new(true)), JoinSet::new());
    for till in 0..TILLS {
        let (world, open) = (world.clone(), open.clone());
        tills.spawn(async move {
            let mut random = fastrand::Rng::with_seed(world.seed + till as u64);
            for number in (till * 1_000_000..).take_while(|_| open.load(Ordering::Relaxed)) {
                let open_orders = sql("SELECT count(*) FROM unstuck_orders WHERE state = 'open'");
                if !takes_orders(till) || world.number(open_orders).await < Some(MOST_OPEN_ORDERS) {
                    sell(&world, Order::numbered(number), till, &mut random).await;
                }
                tokio::time::sleep(BETWEEN_SALES).await;
            }
        });
    }
    Trading { open, tills }
}

/// The others only send messages, which cost the agents far less than a payment does.
fn takes_orders(till: usize) -> bool {
    till.is_multiple_of(TILLS)
}

async fn sell(world: &World, order: Order, till: usize, random: &mut fastrand::Rng) {
    let Ok(mut tx) = world.store.write().await else { return };
    let mut messages = Vec::new();
    let written = write(&mut tx, &order, till, random, &mut messages).await;
    // Meanwhile other tills commit higher row numbers.
    tokio::time::sleep(Duration::from_millis(random.u64(..30))).await;
    let fate = match written.is_ok() && random.usize(..15) > 0 {
        true => tx.commit().await.map_or(Fate::Unknown, |()| Fate::Committed),
        false => Fate::RolledBack,
    };
    let mut books = world.books.lock().unwrap();
    books.messages.extend(messages.into_iter().map(|message| Message { fate, ..message }));
    if fate != Fate::Committed || !takes_orders(till) {
        return;
    }
    let mut charge = |payment| {
        books.charges += 1;
        world.stripe.plant(payment).charge
    };
    if random.usize(..11) == 0 {
        charge(order.payment().declined());
    }
    let keeper = charge(order.payment().ago(Duration::from_secs(2)));
    let extra = (till == TILLS || random.usize(..3) > 0).then(|| charge(order.payment()));
    books.double_charges.extend(extra.map(|extra| DoubleCharge { keeper, extra }));
    books.paid_orders.push(order.id);
}

async fn write(
    tx: &mut Tx,
    order: &Order,
    till: usize,
    random: &mut fastrand::Rng,
    messages: &mut Vec<Message>,
) -> Result<()> {
    if takes_orders(till) {
        order.insert(tx).await?;
    }
    for line in 0..COUNTS_IN_A_SALE + 2 {
        let (topic, key) = match line < COUNTS_IN_A_SALE {
            true => ("stock.counted", format!("shelf-{till}-{}", random.usize(..KEYS_OF_A_TILL))),
            false => ("email.requested", format!("mail-{}", order.id)),
        };
        let is_rejected = line == COUNTS_IN_A_SALE && order.number.is_multiple_of(4);
        let note = if is_rejected { UNPUBLISHED.into() } else { "tea ".repeat(random.usize(..200)) };
        let payload = json!({ "order": order.id, "line": line, "note": note });
        let id = outbox::publish(tx, topic, Some(&key), &payload.to_string()).await?;
        messages.push(Message { id, key, payload, fate: Fate::Unknown });
    }
    Ok(())
}
