//! The one API. The window, the command line and tests all go through `Api::handle`.

mod access;
pub mod application;
mod approvals;
mod attention;
mod export;
mod host;
mod kinds;
mod lookout;
mod notices;
mod overview;
mod presentation;
mod search;
mod support;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use access::{Caller, Identity, Nature};
pub use attention::{Attention, Group};
pub use export::{CsvPage, Exported};
pub use host::{DemoControls, Fault, Host};
pub use kinds::{AnyDetail, AnyItem, Detail};
pub use lookout::Situation;
pub use notices::{Notice, Notices, watch_for_alerts};
pub use overview::{KindCounts, Overview};

use crate::Result;
use crate::bulk::{self, Selection};
use crate::commands::log::CommandFilter;
use crate::commands::{self, Command, CommandReply, CommandRequest};
use crate::erasure::{self, Erasure};
use crate::health::{self, HealthReport, Period};
use crate::item::{CommandState, Kind, ListQuery, Page, StateCount, Verb};
use crate::orders::support::{SupportAnswer, SupportQuery};
use crate::schedule::{self, Timeline, TimelineQuery, TriggerReply};
use crate::store::Store;
use crate::worker::presence::{self, Agent};

#[derive(Debug, Clone, Deserialize, TS, schemars::JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    Whoami,
    /// Answers even when the database does not.
    Situation,
    Overview,
    Attention,
    Search {
        text: String,
    },
    /// Stores a bulk, and shows it. It changes nothing until `confirm` is sent to it.
    Preview {
        verb: Verb,
        kind: Kind,
        selection: Selection,
        /// For a caller that has to recognise the bulk later.
        #[ts(optional = nullable)]
        tag: Option<String>,
    },
    Export {
        what: Exported,
        query: ListQuery,
    },
    List {
        kind: Kind,
        query: ListQuery,
    },
    Counts {
        kind: Kind,
    },
    /// Those of these items that exist, as a list would show them now.
    Find {
        kind: Kind,
        ids: Vec<String>,
    },
    Show {
        kind: Kind,
        id: String,
    },
    Command(CommandRequest),
    /// The command that has this key, with its latest outcome.
    FindCommand {
        key: String,
    },
    Commands {
        query: ListQuery,
        #[ts(optional = nullable)]
        filter: Option<CommandFilter>,
    },
    Agents,
    Health {
        period: Period,
    },
    Timeline(TimelineQuery),
    /// Starts or joins the run for a scheduled time: the nearest, unless `time` names one.
    Trigger {
        activity: String,
        time: Option<String>,
    },
    /// The support desk's search.
    Support(SupportQuery),
    /// Takes a customer's data out of every table. Sending it again does no harm.
    Erase {
        email: String,
        reason: String,
    },
    /// Starts a supervised agent beside this window, unless there is one.
    StartAgent,
    SetFault {
        name: String,
        on: bool,
    },
}

/// Each variant answers the request of the same name.
#[derive(Debug, Clone, Serialize, TS)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Response {
    Whoami(Identity),
    Situation(Situation),
    Overview(Overview),
    Attention(Attention),
    Search(Vec<AnyItem>),
    Preview(Box<AnyDetail>),
    Export(CsvPage),
    List(Page<AnyItem>),
    Counts(Vec<StateCount>),
    Find(Vec<AnyItem>),
    Show(Box<AnyDetail>),
    Command(CommandReply),
    FindCommand(Option<Command>),
    Commands(Page<Command>),
    Agents(Vec<Agent>),
    Health(Box<HealthReport>),
    Timeline(Timeline),
    Trigger(Box<TriggerReply>),
    Support(Box<SupportAnswer>),
    Erase(Erasure),
    StartAgent(()),
    SetFault(()),
    /// Any of the above as JSON, fitted to the role of a caller with a token.
    #[serde(untagged)]
    #[ts(skip)]
    Fitted(serde_json::Value),
}

#[derive(Clone)]
pub struct Api {
    store: Store,
    host: Arc<Host>,
    /// Set once the database has been found to have this program's tables.
    checked: Arc<tokio::sync::OnceCell<()>>,
}

impl Api {
    pub fn new(store: Store, host: Host) -> Self {
        Self { store, host: Arc::new(host), checked: Arc::default() }
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    pub async fn situation(&self) -> Situation {
        lookout::situation(self).await
    }

    pub async fn handle(&self, caller: &Caller, request: Request) -> Result<Response> {
        access::check(self, caller, &request).await?;
        presentation::fit(caller, Box::pin(self.answer(caller, request)).await)
    }

    async fn answer(&self, caller: &Caller, request: Request) -> Result<Response> {
        Ok(match request {
            Request::Whoami => Response::Whoami(caller.identity()),
            Request::Situation => Response::Situation(self.situation().await),
            Request::Overview => Response::Overview(overview::overview(self.store().await?).await?),
            Request::Attention => Response::Attention(attention::attention(&mut self.read().await?).await?),
            Request::Search { text } => Response::Search(search::search(self, caller, &text).await?),
            Request::Preview { verb, kind, selection, tag } => {
                let id = bulk::preview(self.store().await?, verb, kind, &selection, tag.as_deref())
                    .await?
                    .to_string();
                Response::Preview(kinds::show(&mut self.read().await?, Kind::Bulk, &id).await?.into())
            }
            Request::Export { what, query } => {
                Response::Export(export::export(self, caller, what, query).await?)
            }
            Request::List { kind, query } => {
                Response::List(kinds::list(&mut self.read().await?, kind, &query).await?)
            }
            Request::Counts { kind } => Response::Counts(kinds::counts(&mut self.read().await?, kind).await?),
            Request::Find { kind, ids } => {
                Response::Find(kinds::find(&mut self.read().await?, kind, &ids).await?)
            }
            Request::Show { kind, id } => {
                Response::Show(kinds::show(&mut self.read().await?, kind, &id).await?.into())
            }
            Request::Command(command) => {
                Response::Command(self.take_up(kinds::issue(self.store().await?, caller, &command).await?))
            }
            Request::FindCommand { key } => {
                Response::FindCommand(commands::log::by_key(&mut self.read().await?, &key).await?)
            }
            Request::Commands { query, filter } => Response::Commands(
                commands::log::list(&mut self.read().await?, &query, &filter.unwrap_or_default()).await?,
            ),
            Request::Timeline(query) => {
                Response::Timeline(schedule::timeline(&mut self.read().await?, &query).await?)
            }
            Request::Trigger { activity, time } => Response::Trigger(
                schedule::trigger(self.store().await?, &caller.actor, &activity, time.as_deref())
                    .await?
                    .into(),
            ),
            Request::Health { period } => {
                Response::Health(health::report(&mut self.read().await?, period).await?.into())
            }
            Request::Agents => Response::Agents(presence::agents(&mut self.read().await?).await?),
            Request::Support(query) => {
                Response::Support(support::search(self.store().await?, &query).await?.into())
            }
            Request::Erase { email, reason } => Response::Erase(
                Box::pin(erasure::erase(self.store().await?, &caller.actor, &email, &reason)).await?,
            ),
            Request::StartAgent => Response::StartAgent(self.host.start_agent(self.store().await?)?),
            Request::SetFault { name, on } => Response::SetFault(self.host.set_fault(&name, on)?),
        })
    }

    /// A confirmed bulk is carried out here, so it needs no agent unless this process ends first.
    fn take_up(&self, reply: CommandReply) -> CommandReply {
        let is_running = reply.command.kind == Kind::Bulk && reply.command.state == CommandState::Accepted;
        let Some(id) = reply.command.target.trim().parse().ok().filter(|_| is_running) else { return reply };
        let store = self.store.clone();
        tokio::spawn(async move {
            if let Err(error) = bulk::carry_out(&store, id).await {
                tracing::warn!("Bulk {id} is left for an agent to finish. {error}");
            }
        });
        CommandReply { waits_for_agent: false, ..reply }
    }

    /// Its store, once that is known to have this program's tables.
    pub async fn store(&self) -> Result<&Store> {
        self.checked.get_or_try_init(|| crate::store::schema::check(&self.store)).await?;
        Ok(&self.store)
    }

    async fn read(&self) -> Result<crate::store::Db> {
        self.store().await?.read_queue().await
    }
}
