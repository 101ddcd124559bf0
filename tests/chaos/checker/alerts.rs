//! Promise 8, as far as it reaches outside the window: what people are told is stored, and what lasts is told.

use std::collections::HashMap;

use unstuck_core::Result;
use unstuck_core::store::sql;

use super::{Case, Verdict};

pub async fn judge(case: &mut Case<'_>, verdict: &mut Verdict) -> Result<()> {
    let pages = case.calls(&["/pager"]);
    let triggers = pages.iter().filter(|page| page.body["event_action"] == "trigger");
    let told: HashMap<_, _> = triggers.map(|page| (page.body["dedup_key"].as_str().unwrap(), page)).collect();
    let stored = sql(
        "SELECT 'unstuck-' || public_id, key, seen_at, coalesce(resolved_at, cleared_at) FROM unstuck_alerts",
    );
    let stored: Vec<(String, String, i64, Option<i64>)> = stored.all(&mut case.db).await?;

    for (id, page) in &told {
        // An agent that cannot reach the database has nowhere to store that.
        let is_stored =
            stored.iter().any(|(stored, ..)| stored == id) || page.body["payload"]["group"] == "database";
        verdict.require(8, is_stored, || {
            format!("{} was told, and is not stored", page.body["payload"]["summary"])
        });
    }
    for (id, key, ..) in stored.iter().filter(|(.., ended_at)| ended_at.is_none()) {
        verdict.expect(8, told.contains_key(id.as_str()), || format!("nobody was told of {key}"));
    }
    let crash = format!("agent-crashed:{}", case.world.agents.pick(0).name);
    let is_known = stored.iter().any(|(_, key, seen_at, _)| *key == crash && *seen_at >= case.ending);
    verdict.expect(8, is_known, || "the last kill raised no alert".into());
    verdict.count("alerts told", told.len());
    Ok(())
}
