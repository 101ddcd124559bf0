//! `list`.

use unstuck_core::api::{AnyItem, Exported};
use unstuck_core::commands::Command;
use unstuck_core::commands::log::CommandFilter;
use unstuck_core::item::{ListQuery, Page};
use unstuck_core::worker::presence::{Agent, AgentState};
use unstuck_core::{Error, Result};

use crate::arguments::{List, Listed};
use crate::output::table;
use crate::{Client, ask, attention};

pub async fn run(client: &Client, list: List) -> Result<()> {
    let List { what, limit, csv, filter, group, actor, verb, kind } = list;
    let limit = limit.unwrap_or(if csv { u32::MAX } else { 100 });
    if !matches!(what, Listed::Commands) && (actor.is_some() || verb.is_some() || kind.is_some()) {
        return Err(Error::invalid("--actor, --verb and --kind are for `list commands`."));
    }
    let query = match (what, group) {
        (Listed::Items(kind), Some(id)) => attention::group(client, kind, &id).await?.query,
        (_, Some(_)) => return Err(Error::invalid("Only items have groups.")),
        (_, None) => filter.query()?,
    };
    let filter = CommandFilter { actor, verb, kind };
    match what {
        Listed::Items(kind) if csv => export(client, Exported::Items(kind), query, limit).await?,
        Listed::Commands if csv => export(client, Exported::Commands(filter), query, limit).await?,
        Listed::Items(kind) => {
            let items = pages(query, limit, async |query| Ok(ask!(client, List { kind, query }))).await?;
            client.output.print(&items[..], item_table);
        }
        Listed::Commands => {
            let page = async |query| Ok(ask!(client, Commands { query, filter: Some(filter.clone()) }));
            client.output.print(&pages(query, limit, page).await?[..], command_table);
        }
        Listed::Agents => {
            if csv || (ListQuery { state: None, ..query.clone() }) != ListQuery::default() {
                return Err(Error::invalid("Agents take only --state and --limit."));
            }
            let state = query.state::<AgentState>()?;
            let mut agents = ask!(client, Agents);
            agents.retain(|agent| state.is_none_or(|state| state == agent.state));
            agents.truncate(limit as usize);
            client.output.print(&agents[..], agent_table);
        }
    }
    Ok(())
}

async fn pages<T>(
    mut query: ListQuery,
    limit: u32,
    fetch: impl AsyncFn(ListQuery) -> Result<Page<T>>,
) -> Result<Vec<T>> {
    let mut all = Vec::new();
    query.limit = Some(limit.min(ListQuery::MAX_LIMIT));
    loop {
        let page = fetch(query.clone()).await?;
        all.extend(page.items);
        if page.next.is_none() || all.len() >= limit as usize {
            all.truncate(limit as usize);
            return Ok(all);
        }
        // A short page means a rare match, and larger pages look further at a time.
        query = ListQuery { after: page.next, limit: Some(ListQuery::MAX_LIMIT), ..query };
    }
}

async fn export(client: &Client, what: Exported, mut query: ListQuery, mut left: u32) -> Result<()> {
    loop {
        query.limit = Some(left.min(ListQuery::MAX_LIMIT));
        let page = ask!(client, Export { what: what.clone(), query: query.clone() });
        (left, query.after) = (left - page.rows as u32, page.next);
        if !client.output.raw(&page.csv) || query.after.is_none() || left == 0 {
            return Ok(());
        }
    }
}

fn item_table(items: &[AnyItem]) -> String {
    let rows = items.iter().map(AnyItem::common);
    table(
        ["ID", "STATE", "AT", "WHAT", "WHY"],
        rows.map(|item| [item.id, item.state, item.at.to_string(), item.title, item.why.unwrap_or_default()]),
    )
}

fn command_table(commands: &[Command]) -> String {
    let rows = commands.iter().cloned().map(|command| {
        let what = format!("{} {} {}", command.verb, command.kind, command.target);
        [
            command.at.to_string(),
            command
                .approved_by
                .map_or(command.actor.clone(), |second| format!("{}, approved by {second}", command.actor)),
            what,
            command.reason,
            command.state.to_string(),
            command.detail,
        ]
    });
    table(["AT", "WHO", "COMMAND", "REASON", "STATE", "OUTCOME"], rows)
}

fn agent_table(agents: &[Agent]) -> String {
    let rows = agents.iter().cloned().map(|agent| {
        let doing = agent.crash_cause.unwrap_or_else(|| agent.doing.join("; "));
        [
            agent.name,
            agent.state.to_string(),
            agent.host,
            agent.pid.to_string(),
            agent.seen_at.to_string(),
            doing,
        ]
    });
    table(["NAME", "STATE", "HOST", "PID", "SEEN", "DOING"], rows)
}
