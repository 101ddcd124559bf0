//! Random payments, faults, commands and webhooks, repeated and reordered. At the end, the money and
//! the orders must agree.

use std::collections::HashSet;

use fastrand::Rng;
use serde_json::{Value, json};
use unstuck_core::money::Money;
use unstuck_demo::stripe::{Charge, Delivery, Fault, Payment, RefundStatus};
use unstuck_testkit::{TestDb, eventually, on_both};

use crate::payments::shop::{MINUTE, QUICK_SWEEPS, RARE_SWEEPS, Shop, text};

const ORDERS: usize = 16;
const MOVES: usize = 220;
const PRICE: i64 = 4200;

on_both!(money_and_orders_agree_in_the_end);

/// `UNSTUCK_SEED` tries another story.
async fn money_and_orders_agree_in_the_end(db: TestDb) {
    let seed = std::env::var("UNSTUCK_SEED").map_or(db.store.engine() as u64, |seed| seed.parse().unwrap());
    println!("UNSTUCK_SEED={seed}");
    let mut story =
        Story { shop: Shop::new(db).await, rng: Rng::with_seed(seed), may_end_unpaid: HashSet::new() };
    story.shop.stripe.set_delivery(Delivery::Dropped);
    story.restart(RARE_SWEEPS).await;
    for order in 0..ORDERS {
        story.shop.order(&format!("ord_{order}")).await;
    }
    for _ in 0..MOVES {
        story.one_move().await;
    }
    story.come_to_rest().await;
    story.check().await;
}

struct Story {
    shop: Shop,
    rng: Rng,
    /// Orders whose money went back for a reason other than removing a duplicate.
    may_end_unpaid: HashSet<String>,
}

fn kept(charge: &Charge) -> i64 {
    charge.amount_captured - charge.amount_refunded
}

impl Story {
    async fn restart(&mut self, sweeps: &str) {
        self.shop.open(sweeps).await;
        self.shop.receive_webhooks().await;
    }

    fn captured_for(&self, order: &str) -> Vec<Charge> {
        let mut charges = self.shop.stripe.charges();
        charges.retain(|charge| charge.captured && charge.metadata["order_id"] == order);
        charges
    }

    /// A payment may not be known here yet, and a refusal is as good an answer as any.
    async fn command(&self, verb: &str, kind: &str, id: &str) {
        let key = uuid::Uuid::new_v4().to_string();
        let command =
            json!({ "type": "command", "key": key, "verb": verb, "kind": kind, "id": id, "reason": "test" });
        let (one, other) = tokio::join!(self.shop.ask(command.clone()), self.shop.ask(command));
        for error in [one, other].into_iter().filter_map(Result::err) {
            assert_eq!(error.code, unstuck_core::ErrorCode::NotFound, "{error}");
        }
    }

    async fn one_move(&mut self) {
        let (order, kind, pick) =
            (format!("ord_{}", self.rng.usize(..ORDERS)), self.rng.u32(..100), self.rng.usize(..));
        let (stripe, charges) = (self.shop.stripe.clone(), self.captured_for(&order));
        let charge = charges.get(pick % charges.len().max(1));
        let payment = Payment::new(PRICE, "usd").order(&order);
        match (kind, charge) {
            (0..20, _) => drop(stripe.plant(payment)),
            (20..23, _) => drop(stripe.plant(payment.declined())),
            (23..48, _) => {
                let events = stripe.events();
                for event in events.iter().rev().skip(pick % 12).step_by(2).take(6) {
                    assert_eq!(stripe.deliver(event).await.unwrap(), 200);
                }
            }
            // Support picks either half, whatever this installation knows of the other.
            (48..72, Some(charge)) if charges.len() > 1 => {
                self.command("compensate", "payment", &charge.id).await
            }
            (72..76, Some(charge)) => self.command("reconcile", "payment", &charge.id).await,
            (76..82, _) => self.command("reconcile", "order", &order).await,
            (82..86, _) => {
                self.command(["fail", "compensate"][pick % 2], "order", &order).await;
                self.may_end_unpaid.insert(order);
            }
            (86..89, Some(charge)) => {
                // It fails if the agent has just refunded it.
                let request = reqwest::Client::new().post(format!("{}/v1/refunds", stripe.base_url()));
                let _ = request.bearer_auth(stripe.secret_key()).form(&[("charge", &charge.id)]).send().await;
                self.may_end_unpaid.insert(order);
            }
            (89..91, Some(charge)) => drop(stripe.dispute(&charge.id)),
            (91..96, _) => {
                let faults = [
                    Fault::LoseReply,
                    Fault::LoseRequest,
                    Fault::ErrorAfterEffect,
                    Fault::RateLimit,
                    Fault::Refuse("balance_insufficient"),
                ];
                stripe.fail_next("POST /v1/refunds", faults[pick % faults.len()]);
            }
            (96..98, _) => {
                stripe.start_refunds_as([RefundStatus::Pending, RefundStatus::Succeeded][pick % 2])
            }
            (98.., _) => self.restart(RARE_SWEEPS).await,
            _ => {}
        }
    }

    async fn come_to_rest(&mut self) {
        self.shop.stripe.clear_faults();
        self.shop.stripe.start_refunds_as(RefundStatus::Succeeded);
        self.restart(QUICK_SWEEPS).await;
        let shop = &self.shop;
        let busy = "SELECT (SELECT count(*) FROM unstuck_payments WHERE state = 'refunding')
            + (SELECT count(*) FROM unstuck_orders WHERE state IN ('open', 'compensating'))";
        eventually("the story to end", async || {
            for refund in shop.stripe.refunds().iter().filter(|refund| refund.status == RefundStatus::Pending)
            {
                shop.stripe.move_refund(&refund.id, RefundStatus::Succeeded);
            }
            shop.store.advance_clock(20 * MINUTE);
            shop.settled().await;
            (shop.number(busy).await == 0).then_some(())
        })
        .await;
        shop.settled().await;
    }

    async fn check(&self) {
        let shop = &self.shop;
        let findings = shop.list("finding", Some("open")).await;
        let is_found = |kind: &str, charge: &Charge| {
            findings
                .iter()
                .any(|each| each["facts"]["finding"] == kind && each["facts"]["payment_id"] == charge.id)
        };
        let mut at_risk = 0;
        for order in shop.list("order", None).await {
            let (id, state) = (text(&order["id"]), text(&order["state"]));
            let (charges, events) = (self.captured_for(id), shop.events(id).await);
            let told = format!("{id} is {state}, after {events:?}, with {charges:#?}");
            let mut live = Vec::new();
            for charge in &charges {
                assert!(shop.stripe.refunds_of(&charge.id).len() <= 1, "{told}");
                let mirrored = shop.show("payment", &charge.id).await;
                assert_eq!(
                    mirrored["facts"]["refunded"]["amount"].as_i64().unwrap_or(0),
                    charge.amount_refunded,
                    "{told}"
                );
                live.extend((kept(charge) > 0).then_some(charge));
            }
            live.sort_by_key(|charge| (charge.created, &charge.id));
            assert!(!events.iter().skip(1).any(|topic| topic == "order.paid"), "{told}");
            assert!(charges.is_empty() || !live.is_empty() || self.may_end_unpaid.contains(id), "{told}");
            let (owed, kind) = match state {
                "paid" => (live.get(1..).unwrap_or_default(), Some("charged_twice")),
                "failed" | "compensated" => (&live[..], Some("order_failed")),
                _ => (&live[..], None),
            };
            let agrees = match state {
                "paid" => !charges.is_empty() && events == ["order.paid"],
                "abandoned" => live.is_empty() && events.is_empty(),
                "stuck" => !live.is_empty() && live.iter().all(|charge| charge.disputed),
                // A charge that turned up after the command is beyond what its sender confirmed.
                "undo_stuck" if text(&order["why"]).contains("more for it than was confirmed") => {
                    charges.len() > 1 && !live.is_empty()
                }
                "undo_stuck" => live.iter().any(|charge| is_found("refund_failed", charge)),
                _ => events.last() == Some(&format!("order.{state}")),
            };
            assert!(
                agrees && owed.iter().all(|charge| kind.is_none_or(|kind| is_found(kind, charge))),
                "{told}"
            );
            at_risk += PRICE * owed.len() as i64;
        }
        assert_eq!(shop.at_risk().await.pop(), (at_risk > 0).then(|| Money::new(at_risk, "usd").text));
        let waiting =
            shop.ask(json!({ "type": "commands", "query": { "state": "accepted" } })).await.unwrap();
        assert_eq!(waiting["items"], Value::Array(Vec::new()));
        assert!(shop.stripe.refunds().len() >= 3, "the story should refund something");
    }
}
