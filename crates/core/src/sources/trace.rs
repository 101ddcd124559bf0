//! Asks a shop's table about the payments that match no mirrored order, with no window and no filter.

use std::collections::HashSet;

use super::session::{BATCH, Session};
use crate::Result;
use crate::config::Field;
use crate::config::source_sql::literal;
use crate::orders::mirrored::traces;
use crate::payments::Charge;

/// True if more may be waiting.
pub(super) async fn some(session: &mut Session) -> Result<bool> {
    let charges = traces::due(&mut session.read().await?, &session.shelf.source, BATCH).await?;
    if charges.is_empty() {
        return Ok(false);
    }
    let named = |charge: &Charge| charge.order_ref.clone().or(charge.client_ref.clone());
    let Session { table, connection, .. } = session;
    let mut rows =
        table.by_id(connection, &charges.iter().filter_map(named).collect::<Vec<_>>(), false).await?;
    let ids: HashSet<_> = rows.iter().map(|raw| raw.id().to_owned()).collect();
    let is_named = |charge: &Charge| named(charge).is_some_and(|id| ids.contains(&id));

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
