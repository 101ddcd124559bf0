//! One search over every kind of work.

use super::{AnyItem, Api, Caller, kinds};
use crate::Result;
use crate::item::{Kind, ListQuery};

const KINDS: [Kind; 7] =
    [Kind::Order, Kind::Payment, Kind::Message, Kind::Activity, Kind::Run, Kind::Destination, Kind::Finding];
const MOST_OF_A_KIND: usize = 8;

/// Items that the text names exactly, however old, or failing that recent ones that mention it.
/// A viewer finds items by id alone, since any other match would tell of text that is hidden from them.
pub(super) async fn search(api: &Api, caller: &Caller, text: &str) -> Result<Vec<AnyItem>> {
    let (db, mut hits) = (&mut api.read().await?, Vec::new());
    for kind in KINDS.into_iter().filter(|_| !text.trim().is_empty()) {
        if !caller.role.is_operator() {
            hits.extend(kinds::find(db, kind, &[text.trim().into()]).await?);
            continue;
        }
        let is_short_list = matches!(kind, Kind::Activity | Kind::Destination);
        let limit = if is_short_list { ListQuery::MAX_LIMIT } else { MOST_OF_A_KIND as u32 };
        let query = ListQuery { search: Some(text.into()), limit: Some(limit), ..ListQuery::default() };
        hits.extend(kinds::list(db, kind, &query).await?.items.into_iter().take(MOST_OF_A_KIND));
    }
    hits.sort_by_cached_key(|hit| !hit.common().id.eq_ignore_ascii_case(text.trim()));
    Ok(hits)
}
