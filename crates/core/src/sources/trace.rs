//! Asks a shop's table about the payments that match no mirrored order, with no window and no filter.

use std::collections::{HashMap, HashSet};

use super::session::{BATCH, Session};
use crate::Result;
use crate::config::Field;
use crate::config::source_sql::literal;
use crate::orders::mirrored::traces;
use crate::payments::Charge;

/// True if more may be waiting. `again` asks about those that were not found before.
pub(super) async fn some(session: &mut Session, again: bool) -> Result<bool> {
    let mut db = session.read().await?;
    let charges = if again {
        traces::reported(&mut db, BATCH).await?
    } else {
        traces::due(&mut db, &session.shelf.source, BATCH).await?
    };
    drop(db);
    if charges.is_empty() {
        return Ok(false);
    }
    let named = |charge: &Charge| charge.order_ref.clone().or(charge.client_ref.clone());
    let Session { table, connection, .. } = session;
    let mut rows =
        table.by_id(connection, &charges.iter().filter_map(named).collect::<Vec<_>>(), false).await?;
    let by_id: HashMap<_, _> =
        rows.iter().map(|raw| (raw.id().to_owned(), raw.convert(&table.source).ok())).collect();
    // A row that cannot be read gets the benefit of the doubt.
    let is_named = |charge: &Charge| {
        let row = named(charge).and_then(|id| by_id.get(&id));
        row.is_some_and(|row| row.as_ref().is_none_or(|row| traces::may_mean(charge, row)))
    };

    let others = charges.iter().filter(|charge| !is_named(charge)).flat_map(Charge::references);
    let others: Vec<_> = others.map(|reference| literal(connection.engine(), reference)).collect();
    if table.source.has(Field::PaymentId) && !others.is_empty() {
        let condition = format!("{} IN ({})", table.column(Field::PaymentId), others.join(", "));
        rows.extend(table.rows(connection, &condition, false).await?);
    }
    let stored: HashSet<_> =
        rows.iter().filter_map(|raw| Some(&raw.values.get(&Field::PaymentId)?.text)).collect();
    let is_found = |charge: &Charge| is_named(charge) || charge.references().any(|id| stored.contains(id));
    let answers: Vec<_> = charges.iter().map(|charge| (charge, is_found(charge))).collect();

    // Some may be inside the window, and only too new or too late for the last refresh.
    let found: HashSet<_> = rows.iter().map(|raw| raw.id().to_owned()).collect();
    session.sync(&Vec::from_iter(found)).await?;
    let mut tx = session.write().await?;
    traces::record(&mut tx, &session.shelf.source, &answers).await?;
    tx.commit().await?;
    Ok(charges.len() == BATCH)
}
