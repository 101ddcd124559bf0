//! Two charges that a person says are one purchase. A pair's id is `CHARGE+CHARGE`, and any two charges
//! have one, so that it can be shown before it is made.

use serde::Serialize;
use ts_rs::TS;

use super::review;
use crate::Result;
use crate::item::{
    Action, Event, Instruction, Item, LOCAL, ListQuery, Outcome, Page, StateCount, Tone, Verb, Work,
};
use crate::payments::ledger::Ledger;
use crate::payments::{Basis, Payment, PaymentFacts, table};
use crate::store::{Db, Flag, Tx, sql, text_enum};
use crate::time::Timestamp;

pub struct Pairs;

text_enum! {
    enum PairState {
        Paired = "paired",
        /// A person has dismissed the suspicion.
        Separate = "separate",
        Unjudged = "unjudged",
    }
}

impl PairState {
    fn of(same: bool) -> Self {
        if same { Self::Paired } else { Self::Separate }
    }
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct PairFacts {
    pub earlier: Item<PaymentFacts>,
    pub later: Item<PaymentFacts>,
}

/// Records that two charges are, or are not, one purchase. Needs the ledger's lock.
pub(super) async fn judge(tx: &mut Tx, mut ids: [&str; 2], same: bool) -> Result<()> {
    ids.sort_unstable();
    sql("INSERT INTO unstuck_pairs (first, second, same, version, judged_at) VALUES ($1, $2, $3, 2, @now)
         ON CONFLICT (first, second) DO UPDATE SET same = excluded.same, version = unstuck_pairs.version + 1,
           judged_at = excluded.judged_at")
    .bind(ids[0])
    .bind(ids[1])
    .bind(same)
    .execute(tx)
    .await?;
    review::payments(tx, ids.map(str::to_owned).into()).await
}

fn objection(earlier: &Payment, later: &Payment, state: PairState) -> Option<String> {
    let shared_order =
        earlier.standing.order_id.as_ref().filter(|id| later.standing.order_id.as_ref() == Some(id));
    if state == PairState::Paired {
        Some("They are paired already.".into())
    } else if let Some(empty) = [earlier, later].into_iter().find(|payment| payment.charge.outstanding() == 0)
    {
        Some(format!("{} holds no money: it is {}.", empty.id(), empty.state()))
    } else if earlier.charge.currency != later.charge.currency {
        Some("They are in different currencies.".into())
    } else {
        let repeats = |one: &Payment, other: &Payment| {
            one.standing
                .twin
                .as_ref()
                .is_some_and(|twin| twin.id == other.id() && twin.basis == Basis::LookAlike)
        };
        let is_in_doubt = state == PairState::Separate || repeats(earlier, later) || repeats(later, earlier);
        shared_order
            .filter(|_| !is_in_doubt)
            .map(|order| format!("Both belong to order {order}, whose total decides whether one is extra."))
    }
}

impl Work for Pairs {
    type Facts = PairFacts;
    type More = ();

    async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<PairFacts>>> {
        let (limit, state) = (query.limit()?, query.state::<PairState>()?);
        let (before, before_id) = query.after_time()?;
        let page = sql("SELECT first || '+' || second FROM unstuck_pairs
             WHERE (judged_at, first || '+' || second) < ($1, $2) AND $4 IN ('', CASE same WHEN 1 THEN 'paired' ELSE 'separate' END)
             ORDER BY judged_at DESC, 1 DESC LIMIT $3");
        let page = page.bind(before).bind(before_id).bind(limit).bind(state.map_or("", PairState::as_str));
        let mut items = Vec::new();
        for id in page.values::<String>(db).await? {
            items.extend(Self::find(db, &id).await?);
        }
        Ok(Page::by_time(items, limit))
    }

    async fn counts(db: &mut Db) -> Result<Vec<StateCount>> {
        let rows =
            sql("SELECT same, count(*) FROM unstuck_pairs GROUP BY same").all::<(Flag, i64)>(db).await?;
        let rows: Vec<_> = rows.into_iter().map(|(same, count)| (PairState::of(same.0), count)).collect();
        Ok(StateCount::tally(&[PairState::Paired, PairState::Separate], &rows, |_| Tone::Quiet))
    }

    async fn find(db: &mut Db, id: &str) -> Result<Option<Item<PairFacts>>> {
        let Some((one, other)) = id.split_once('+').map(|(one, other)| (one.trim(), other.trim())) else {
            return Ok(None);
        };
        let payments = table::by(db, "id", [one.to_owned(), other.to_owned()]).await?;
        let [earlier, later] = &payments[..] else { return Ok(None) };
        let (first, second) = (one.min(other), one.max(other));
        let judged =
            sql("SELECT same, version, judged_at FROM unstuck_pairs WHERE first = $1 AND second = $2");
        let (state, version, at) =
            match judged.bind(first).bind(second).optional::<(Flag, i64, Timestamp)>(db).await? {
                Some((same, version, at)) => (PairState::of(same.0), version, at),
                None => (PairState::Unjudged, 1, later.charge.created),
            };
        const LABEL: &str = "These are one purchase";
        let action = match objection(earlier, later, state) {
            Some(why) => Action::off(Verb::Pair, LABEL, why),
            None => Action::allowed(
                Verb::Pair,
                LABEL,
                "Treats the two as a double charge, so that the extra one can be refunded. Moves no money.",
            ),
        };
        let ledger = Ledger::read(db).await?;
        let facts = PairFacts { earlier: earlier.item(&ledger), later: later.item(&ledger) };
        Ok(Some(Item {
            id: format!("{first}+{second}"),
            state: state.to_string(),
            tone: Tone::Quiet,
            title: format!("{} and {}", facts.earlier.title, facts.later.title),
            why: None,
            cause: None,
            source: LOCAL.into(),
            version,
            at,
            actions: vec![action],
            facts,
        }))
    }

    async fn details(db: &mut Db, item: &Item<PairFacts>) -> Result<(Vec<Event>, ())> {
        let payments =
            table::by(db, "id", [item.facts.earlier.id.clone(), item.facts.later.id.clone()]).await?;
        Ok((payments.iter().flat_map(Payment::timeline).collect(), ()))
    }

    async fn lock(tx: &mut Tx, _: &str) -> Result<()> {
        Ledger::lock(tx).await.map(drop)
    }

    async fn apply(tx: &mut Tx, item: &Item<PairFacts>, _: &Instruction<'_>) -> Result<Outcome> {
        let ids = [&*item.facts.earlier.id, &*item.facts.later.id];
        // The person's word overrides an earlier dismissal of this very pair.
        let reviving = sql("UPDATE unstuck_findings SET state = 'resolved', version = version + 1
                            WHERE state = 'dismissed' AND payment_id IN ($1, $2) AND twin_id IN ($1, $2)");
        reviving.bind(ids[0]).bind(ids[1]).execute(tx).await?;
        judge(tx, ids, true).await?;
        Ok(Outcome::done("The two charges count as one purchase. Nothing has been refunded."))
    }
}
