//! Promise 1, and promise 3 for deliveries.

use std::collections::{HashMap, HashSet};

use unstuck_core::Result;
use unstuck_core::store::sql;

use super::{Case, Verdict, grouped};
use crate::services::LATE;
use crate::shop::{Fate, Message};

pub async fn judge(case: &mut Case<'_>, verdict: &mut Verdict) -> Result<()> {
    let receipts =
        sql("SELECT public_id FROM unstuck_outbox o JOIN unstuck_receipts r ON r.message_id = o.id");
    let receipts: HashSet<String> = receipts.values(&mut case.db).await?.into_iter().collect();
    let calls = case.calls(&["/invoicing", "/mailer", "/warehouse"]);
    let given_up = sql("SELECT target, min(c.at) FROM unstuck_commands c JOIN unstuck_command_outcomes o ON o.command_id = c.id
                        WHERE verb = 'fail' AND kind = 'message' AND o.state = 'done' GROUP BY target");
    let given_up: HashMap<String, i64> = given_up.all(&mut case.db).await?.into_iter().collect();
    let attempts = grouped(&calls, |call| call.header("webhook-id").to_owned());
    let of = |id: &str| attempts.get(id).map_or(&[][..], Vec::as_slice);
    let acknowledged = |id: &str| of(id).iter().filter_map(|call| call.acknowledged).min();

    for (content, copies) in grouped(&calls, |call| format!("{} {}", call.header("unstuck-topic"), call.body))
    {
        let has_one_id =
            copies.iter().all(|call| call.header("webhook-id") == copies[0].header("webhook-id"));
        verdict.require(1, has_one_id, || format!("{content} came under two ids"));
    }
    for id in &receipts {
        verdict.require(1, acknowledged(id).is_some(), || {
            format!("{id} counts as sent, and nobody acknowledged it")
        });
    }
    let messages = case.world.books.lock().unwrap().messages.clone();
    for message in &messages {
        let (id, arrivals) = (&message.id, of(&message.id));
        verdict.require(1, arrivals.iter().all(|call| call.body == message.payload), || {
            format!("{id} was altered")
        });
        verdict.require(1, message.fate != Fate::RolledBack || arrivals.is_empty(), || {
            format!("{id} was rolled back, and sent")
        });
    }
    let stored = sql("SELECT public_id FROM unstuck_outbox").values(&mut case.db).await?;
    let stored: HashSet<String> = stored.into_iter().collect();
    // Only the table can tell what became of a commit that had no answer.
    let is_committed = |message: &&Message| message.fate == Fate::Committed || stored.contains(&message.id);
    let committed: Vec<_> = messages.iter().filter(is_committed).collect();
    for message in &committed {
        let is_settled = receipts.contains(&message.id) || given_up.contains_key(&message.id);
        verdict.expect(1, is_settled, || format!("{} of {} is not delivered", message.id, message.key));
    }
    for (key, in_order) in grouped(&committed, |message| &message.key) {
        for (place, Message { id: later, .. }) in in_order.iter().map(|message| **message).enumerate() {
            let Some(first) = of(later).first() else { continue };
            for Message { id: earlier, .. } in in_order[..place].iter().rev().map(|message| **message) {
                let was_acknowledged = acknowledged(earlier).is_some_and(|event| event < first.arrived);
                let was_given_up = given_up.get(earlier).is_some_and(|at| *at <= first.at + 1);
                verdict.require(1, was_acknowledged || was_given_up, || {
                    format!("on {key}, {later} was sent before {earlier} was acknowledged")
                });
                // One that was given up answers for none of those before it.
                if !was_given_up {
                    break;
                }
            }
        }
    }
    let spoilt =
        sql("SELECT message_id FROM unstuck_delivery_failures WHERE error LIKE $1").bind(format!("%{LATE}%"));
    for row in spoilt.values::<i64>(&mut case.db).await? {
        verdict.require(3, false, || {
            format!("a superseded attempt at the message in row {row} recorded its answer")
        });
    }
    verdict.count("messages", committed.len());
    verdict.judged.insert("messages given up", given_up.len());
    verdict.judged.insert("repeated deliveries", calls.len() - attempts.len());
    Ok(())
}
