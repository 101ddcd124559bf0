//! Keeps what has been erased here from coming back out of a source, which still has it.

use std::collections::HashMap;

use super::fate::Fate;
use crate::Result;
use crate::erased::{self, ERASED, ERASED_PAYLOAD, Mark};
use crate::item::Kind;
use crate::mirror::{Mirror, item_id};
use crate::store::Db;

pub(super) async fn in_rows(db: &mut Db, source: &str, fates: &mut [Fate]) -> Result<()> {
    let mirrors: Vec<_> = fates.iter_mut().filter_map(|fate| fate.mirror.as_mut()).collect();
    let marks = |mirror: &&mut Mirror| {
        let row = &mirror.row;
        let of_order = row.email.iter().flat_map(|email| {
            [Mark::of_address(email), Mark::of_item(Kind::Order, &item_id(source, &row.id))]
        });
        let quoted =
            [&row.error, &row.ordering_key].into_iter().flatten().flat_map(|text| Mark::all_in(text));
        (of_order.chain(quoted).collect(), mirror.created_at())
    };
    let records: Vec<_> = mirrors.iter().map(marks).collect();
    for (mirror, is_erased) in mirrors.into_iter().zip(erased::which(db, &records).await?) {
        let row = &mut mirror.row;
        row.email.take_if(|_| is_erased);
        for text in [&mut row.error, &mut row.ordering_key].into_iter().flatten() {
            if is_erased && text.contains('@') {
                *text = ERASED.into();
            }
        }
    }
    Ok(())
}

/// `payloads` are by the ids of their rows.
pub(super) async fn in_payloads(
    db: &mut Db,
    fates: &[Fate],
    payloads: &mut HashMap<String, String>,
) -> Result<()> {
    let (mut ids, mut records) = (Vec::new(), Vec::new());
    for mirror in fates.iter().filter_map(|fate| fate.mirror.as_ref()) {
        if let Some(payload) = payloads.get(&mirror.row.id) {
            ids.push(&mirror.row.id);
            records.push((Mark::all_in(payload).collect(), mirror.created_at()));
        }
    }
    for (id, is_erased) in ids.into_iter().zip(erased::which(db, &records).await?) {
        if is_erased {
            payloads.insert(id.clone(), ERASED_PAYLOAD.into());
        }
    }
    Ok(())
}
