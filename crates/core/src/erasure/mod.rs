//! Takes customer data out: one customer's on request, and everyone's once it has had its time. Amounts, ids and
//! who did what stay. This is the one module that reaches into the tables of all the others.

mod messages;
mod records;
mod retention;
mod sweep;
mod words;

use serde::Serialize;
use ts_rs::TS;

pub use retention::Retention;

use self::messages::Message;
use self::records::Records;
use self::words::Words;
use crate::erased::{self, Mark};
use crate::item::{Kind, Outcome, Verb, outcome, tally};
use crate::store::{Store, Tx, sql};
use crate::{Error, Result, commands};

const NO_ITEM: &str = "(none)";

#[derive(Debug, Clone, Serialize, TS)]
pub struct Erasure {
    pub orders: i64,
    pub payments: i64,
    pub messages: i64,
    /// Reasons, errors, output and other text that mentioned the customer.
    pub mentions: i64,
}

/// Refused, with nothing changed, while money or a message of theirs is open. If it is cut short, send it again.
pub async fn erase(store: &Store, actor: &str, email: &str, reason: &str) -> Result<Erasure> {
    let email = address(email)?;
    let reason = commands::tidy_reason(Verb::Erase, reason)?;
    let mut words = Words::of_address(&email);
    let mentioning = messages::mentioning(store, &words).await?;

    let mut tx = store.write().await?;
    let (records, messages) = settled(&mut tx, &email, &mentioning).await?;
    records.add_to(&mut words);
    let mut items = records.items();
    items.extend(messages.iter().map(|message| (Kind::Message, message.public_id.clone(), message.version)));
    if items.is_empty() {
        // Text may be rewritten all the same, and the audit log must say by whom.
        items.push((Kind::Order, NO_ITEM.into(), 0));
    }
    let (reason, mut entries) = (words.erase(&reason).unwrap_or(reason), Vec::new());
    for (kind, id, version) in items {
        entries.push(commands::record_erasure(&mut tx, actor, kind, id, version, reason.clone()).await?);
    }
    tx.commit().await?;

    let erased = strip(store, &email, &words, &mentioning, &entries).await;
    if let Err(error) = &erased {
        let outcome = Outcome::failed(format!("It was cut short. Send it again. {}", error.message));
        let mut tx = store.write().await?;
        conclude(&mut tx, &entries, &outcome).await?;
        tx.commit().await?;
    }
    // The counters keep rows for causes that no item has any more.
    tally::fold_now(store).await?;
    erased
}

/// The records go last. Without them, a repeat after a crash would not know the name to look for.
async fn strip(
    store: &Store,
    email: &str,
    words: &Words,
    mentioning: &[i64],
    entries: &[i64],
) -> Result<Erasure> {
    let mentions = sweep::everywhere(store, words).await?;
    let mut tx = store.write().await?;
    let (records, messages) = settled(&mut tx, email, mentioning).await?;
    erased::mark(&mut tx, vec![Mark::of_address(email)]).await?;
    messages::strip(&mut tx, &messages, words).await?;
    let (orders, payments) = records.strip(&mut tx, words).await?;
    conclude(&mut tx, entries, &Outcome::done("The customer's data is erased.")).await?;
    tx.commit().await?;
    Ok(Erasure { orders, payments, messages: messages.len() as i64, mentions })
}

/// Ends these audit entries, and those on the same items that a crash has left open.
async fn conclude(tx: &mut Tx, entries: &[i64], ending: &Outcome) -> Result<()> {
    let open = sql("SELECT c.id FROM unstuck_commands ours
         JOIN unstuck_commands c ON c.kind = ours.kind AND c.target = ours.target AND c.verb = ours.verb
         WHERE ours.id @in(id) AND (c.id = ours.id OR c.target <> $1)
           AND NOT EXISTS (SELECT 1 FROM unstuck_command_outcomes WHERE command_id = c.id AND state <> 'accepted')");
    for command_id in open.bind(NO_ITEM).ints("id", entries.iter().copied()).values(tx).await? {
        outcome::append(tx, command_id, ending).await?;
    }
    Ok(())
}

/// Locks all that is the customer's, and refuses if any of it is open.
async fn settled(tx: &mut Tx, email: &str, mentioning: &[i64]) -> Result<(Records, Vec<Message>)> {
    let records = Records::of_customer(tx, email).await?;
    let messages = messages::of(tx, &records, mentioning.to_vec()).await?;
    let unsent = messages
        .iter()
        .filter(|message| message.is_awaited)
        .map(|message| (Kind::Message, message.public_id.clone()));
    let unsent = unsent.collect();
    refuse_if_any([records.open(tx).await?, unsent].concat())?;
    Ok((records, messages))
}

fn address(typed: &str) -> Result<String> {
    let lower = typed.trim().to_lowercase();
    let email = lower.trim_start_matches("mailto:").trim_matches(['<', '>']);
    let is_whole = email
        .split_once('@')
        .is_some_and(|(name, host)| !name.is_empty() && !host.is_empty() && !host.contains('@'));
    if !is_whole || email.len() > 320 || email.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Err(Error::invalid("Give one whole email address, such as ana@example.com."));
    }
    Ok(email.into())
}

fn refuse_if_any(open: Vec<(Kind, String)>) -> Result<()> {
    const NAMED: usize = 10;
    if open.is_empty() {
        return Ok(());
    }
    let named: Vec<_> = open.iter().take(NAMED).map(|(kind, id)| format!("{kind} {id}")).collect();
    let more = if open.len() > NAMED { format!(" and {} more", open.len() - NAMED) } else { String::new() };
    Err(Error::refused(format!(
        "This customer cannot be erased while work or money of theirs is open: {}{more}. Settle that first.",
        named.join(", ")
    )))
}
