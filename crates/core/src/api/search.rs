//! One search over every kind of work.

use super::{AnyItem, Api, Caller, Request, Response};
use crate::item::{Kind, ListQuery};
use crate::{ErrorCode, Result};

const KINDS: [Kind; 7] =
    [Kind::Order, Kind::Payment, Kind::Message, Kind::Activity, Kind::Run, Kind::Destination, Kind::Finding];
const MOST_OF_A_KIND: usize = 8;

/// Items that the text names exactly, however old, or failing that recent ones that mention it.
/// It asks for lists as the caller, so it shows only what they may see.
pub(super) async fn search(api: &Api, caller: &Caller, text: &str) -> Result<Vec<AnyItem>> {
    let mut hits = Vec::new();
    for kind in KINDS.into_iter().filter(|_| !text.trim().is_empty()) {
        let is_short_list = matches!(kind, Kind::Activity | Kind::Destination);
        let limit = if is_short_list { ListQuery::MAX_LIMIT } else { MOST_OF_A_KIND as u32 };
        let query = ListQuery { search: Some(text.into()), limit: Some(limit), ..ListQuery::default() };
        match Box::pin(api.handle(caller, Request::List { kind, query })).await {
            Ok(Response::List(page)) => hits.extend(page.items.into_iter().take(MOST_OF_A_KIND)),
            Err(error) if error.code != ErrorCode::Refused => return Err(error),
            _ => {}
        }
    }
    hits.sort_by_cached_key(|hit| !hit.common().id.eq_ignore_ascii_case(text.trim()));
    Ok(hits)
}
