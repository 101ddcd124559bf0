//! A restored copy believes in agents and work that have since moved on.

use super::item;
use crate::store::{Tx, sql};
use crate::worker::pause::Pause;
use crate::worker::{claim, presence};
use crate::{Result, bulk, schedule};

/// If this database is not where it was last seen: pauses it, and ends its agents and its running bulks.
pub async fn notice_restore(tx: &mut Tx) -> Result<()> {
    if !Pause::read(tx).await?.transplanted {
        return Ok(());
    }
    item::lock(tx).await?;
    let settling = sql(
        "UPDATE unstuck_pause SET home = (SELECT home FROM unstuck_home), paused = 1, paused_at = @now, actor = NULL,
           reason = '', version = version + 1 WHERE home <> (SELECT home FROM unstuck_home)",
    );
    if settling.execute(tx).await? == 0 {
        return Ok(());
    }
    item::overtake(tx).await?;
    let agents: Vec<String> =
        sql("SELECT id FROM unstuck_agents WHERE stopped = 0 ORDER BY id").values(tx).await?;
    for agent_id in &agents {
        presence::leave(tx, agent_id, None).await?;
        claim::revoke_agent(tx, agent_id).await?;
        schedule::interrupt_agent(tx, agent_id, "the database was restored from a copy").await?;
    }
    bulk::stop_all(tx, "Stopped, because the database was restored from a copy.").await
}
