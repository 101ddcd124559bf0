//! Sends a request to the module that owns its kind of item.

use futures_util::future::BoxFuture;
use serde::Serialize;
use ts_rs::TS;

use super::Caller;
use super::approvals::{self, ApprovalFacts, Approvals};
use crate::alerts::{AlertFacts, Alerts};
use crate::commands::{self, Command, CommandReply, CommandRequest, Gate};
use crate::item::{self, Event, Item, Kind, ListQuery, Outcome, Page, StateCount, Work};
use crate::store::{Db, Store, Tx};
use crate::team::approvals::Approval;
use crate::{Result, bulk, orders, outbox, payments, schedule, sources};

#[derive(Debug, Clone, Serialize, TS)]
pub struct Detail<Facts, More> {
    #[serde(flatten)]
    pub item: Item<Facts>,
    pub more: More,
    /// Oldest first, as are the commands.
    pub timeline: Vec<Event>,
    pub commands: Vec<Command>,
}

const MOST_IDS: usize = 100;

macro_rules! kinds {
    ($($kind:ident($work:ty, $facts:ty, $more:ty),)*) => {
        #[derive(Debug, Clone, Serialize, TS)]
        #[serde(tag = "kind", rename_all = "snake_case")]
        #[allow(clippy::large_enum_variant, reason = "a page holds one kind")]
        pub enum AnyItem {
            $($kind(Item<$facts>),)*
        }

        #[derive(Debug, Clone, Serialize, TS)]
        #[serde(tag = "kind", rename_all = "snake_case")]
        #[allow(clippy::large_enum_variant, reason = "it is sent boxed")]
        pub enum AnyDetail {
            $($kind(Detail<$facts, $more>),)*
        }

        impl AnyItem {
            pub fn kind(&self) -> Kind {
                match self {
                    $(Self::$kind(_) => Kind::$kind,)*
                }
            }

            /// The fields that every kind has.
            pub fn common(&self) -> Item<()> {
                match self {
                    $(Self::$kind(item) => item.without_facts(),)*
                }
            }
        }

        impl AnyDetail {
            /// The fields that every kind has.
            pub fn common(&self) -> Detail<(), ()> {
                match self {
                    $(Self::$kind(Detail { item, timeline, commands, .. }) => {
                        Detail { item: item.without_facts(), more: (), timeline: timeline.clone(), commands: commands.clone() }
                    })*
                }
            }
        }

        pub(super) async fn list(db: &mut Db, kind: Kind, query: &ListQuery) -> Result<Page<AnyItem>> {
            match kind {
                $(Kind::$kind => Ok(Box::pin(item::list::<$work>(db, query)).await?.map(AnyItem::$kind)),)*
            }
        }

        pub(super) async fn counts(db: &mut Db, kind: Kind) -> Result<Vec<StateCount>> {
            match kind {
                $(Kind::$kind => Box::pin(<$work>::counts(db)).await,)*
            }
        }

        pub(super) async fn find(db: &mut Db, kind: Kind, ids: &[String]) -> Result<Vec<AnyItem>> {
            if ids.len() > MOST_IDS {
                return Err(crate::Error::invalid(format!("Ask for at most {MOST_IDS} items at once.")));
            }
            let mut found = Vec::new();
            for id in ids {
                found.extend(match kind {
                    $(Kind::$kind => Box::pin(<$work>::find(db, id)).await?.map(AnyItem::$kind),)*
                });
            }
            Ok(found)
        }

        pub(super) async fn show(db: &mut Db, kind: Kind, id: &str) -> Result<AnyDetail> {
            match kind {
                $(Kind::$kind => Box::pin(detail::<$work>(db, kind, id)).await.map(AnyDetail::$kind),)*
            }
        }

        pub(super) async fn issue(store: &Store, caller: &Caller, request: &CommandRequest) -> Result<CommandReply> {
            let gate = caller.approvals.as_deref().map(|rules| rules as &dyn Gate);
            let mut tx = store.write().await?;
            let reply = match request.kind {
                $(Kind::$kind => Box::pin(commands::issue_in::<$work>(&mut tx, &caller.actor, request, gate)).await?,)*
            };
            tx.commit().await?;
            Ok(reply)
        }

        pub(super) fn carry_out<'a>(tx: &'a mut Tx, approval: &'a Approval) -> BoxFuture<'a, Result<Option<Outcome>>> {
            match approval.kind {
                $(Kind::$kind => Box::pin(approvals::carry_out::<$work>(tx, approval)),)*
            }
        }
    };
}

kinds! {
    Run(schedule::Runs, schedule::RunFacts, schedule::RunMore),
    Activity(schedule::Activities, schedule::ActivityFacts, schedule::ActivityMore),
    Message(outbox::Messages, outbox::MessageFacts, outbox::MessageMore),
    Destination(outbox::Destinations, outbox::DestinationFacts, ()),
    Order(orders::Orders, orders::OrderFacts, orders::OrderMore),
    Payment(payments::Payments, payments::PaymentFacts, payments::PaymentMore),
    Finding(orders::Findings, orders::FindingFacts, orders::FindingMore),
    Pair(orders::Pairs, orders::PairFacts, ()),
    Source(sources::Sources, sources::SourceFacts, sources::SourceMore),
    Alert(Alerts, AlertFacts, ()),
    Bulk(bulk::Bulks, bulk::BulkFacts, bulk::BulkMore),
    System(crate::system::System, (), ()),
    Approval(Approvals, ApprovalFacts, ()),
}

async fn detail<W: Work>(db: &mut Db, kind: Kind, id: &str) -> Result<Detail<W::Facts, W::More>> {
    let item = W::find(db, id).await?.ok_or_else(|| commands::not_found(kind, id))?;
    let (mut timeline, more) = W::details(db, &item).await?;
    timeline.sort_by_key(|event| event.at);
    let commands = commands::log::on_item(db, kind, &item.id).await?;
    Ok(Detail { item, more, timeline, commands })
}
