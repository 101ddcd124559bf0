//! Stripe as a `Provider`.

mod access;
mod closing;
mod objects;
mod search;
mod transport;

use reqwest::StatusCode;
use secrecy::SecretString;

pub use access::{Access, access, is_live_key, newest_charges};
pub use objects::Event;
use objects::{Identified, List, REFUND_ID_KEY, Session};
use transport::{Params, Transport};

use super::provider::{Answer, Batch, Checkout, Closing, Clue, Notice, Provider, RefundRequest, WriteReply};
use super::{Charge, ProviderRefund};
use crate::call::Failure;
use crate::config::StripeSettings;
use crate::time::Timestamp;

const EVENT_TYPES: &[&str] = &[
    "charge.captured",
    "charge.dispute.closed",
    "charge.dispute.created",
    "charge.expired",
    "charge.failed",
    "charge.pending",
    "charge.refund.updated",
    "charge.refunded",
    "charge.succeeded",
    "charge.updated",
    "checkout.session.completed",
    "payment_intent.canceled",
    "payment_intent.succeeded",
    "refund.created",
    "refund.failed",
    "refund.updated",
];
const EXPANDED: [&str; 3] = ["payment_intent", "refunds", "customer"];
const SESSIONS: &[&str] = &["checkout", "sessions"];

/// Whether it is the id of a charge, an intent or a Checkout Session.
pub fn is_reference(text: &str) -> bool {
    ["ch_", "py_", "pi_", "cs_"].iter().any(|prefix| text.starts_with(prefix))
}

pub struct Stripe(Transport);

impl Stripe {
    pub fn new(http: reqwest::Client, settings: StripeSettings, key: SecretString) -> Self {
        Self(Transport::new(http, settings, key))
    }

    fn order_key(&self) -> &str {
        &self.0.settings.order_metadata_key
    }

    /// One page of a list or a search of charges.
    async fn charge_page(&self, path: &[&str], mut params: Params<'_>) -> Result<Batch<Charge>, Failure> {
        params.extend(EXPANDED.map(|field| ("expand[]", format!("data.{field}"))));
        let list: List<objects::Charge> = self.0.get(path, &params).await?;
        let next = next_after(&list, |charge| &charge.id);
        let mut items = Vec::new();
        for charge in list.data {
            items.push(self.with_all_refunds(charge).await?);
        }
        Ok(Batch { items, next })
    }

    async fn charges_where(&self, filter: &str, value: &str) -> Result<Vec<Charge>, Failure> {
        Ok(self.charge_page(&["charges"], page([(filter, value.into())], None)).await?.items)
    }

    /// An expanded charge carries only its first few refunds.
    async fn with_all_refunds(&self, mut charge: objects::Charge) -> Result<Charge, Failure> {
        let refunds =
            charge.refunds.get_or_insert(List { data: Vec::new(), has_more: charge.amount_refunded > 0 });
        while refunds.has_more {
            let params = page([("charge", charge.id.clone())], refunds.data.last().map(|last| &*last.id));
            let more: List<objects::Refund> = self.0.get(&["refunds"], &params).await?;
            refunds.has_more = more.has_more && !more.data.is_empty();
            refunds.data.extend(more.data);
        }
        Ok(charge.into_charge(self.order_key()))
    }

    async fn session(&self, id: &str) -> Result<Option<Session>, Failure> {
        self.0.get_unless(StatusCode::NOT_FOUND, &["checkout", "sessions", id], &Vec::new()).await
    }

    async fn sessions_where(
        &self,
        filter: &str,
        value: &str,
        after: Option<&str>,
    ) -> Result<List<Session>, Failure> {
        self.0.get(SESSIONS, &page([(filter, value.into())], after)).await
    }

    async fn charges_of_session(&self, session: Session) -> Result<Vec<Charge>, Failure> {
        match session.payment_intent {
            Some(intent) => self.charges_where("payment_intent", &intent).await,
            None => Ok(Vec::new()),
        }
    }
}

impl Provider for Stripe {
    fn is_live(&self) -> bool {
        self.0.is_live()
    }

    fn take_reads(&self) -> i64 {
        self.0.take_reads()
    }

    fn account(&self) -> Answer<'_, Option<String>> {
        Box::pin(async {
            match self.0.get::<Identified>(&["account"], &Vec::new()).await {
                Ok(account) => Ok(Some(account.id)),
                Err(Failure::Refused { .. }) => Ok(None),
                Err(failure) => Err(failure),
            }
        })
    }

    fn notices<'a>(&'a self, since: Option<Timestamp>, after: Option<&'a str>) -> Answer<'a, Batch<Notice>> {
        Box::pin(async move {
            let types = EVENT_TYPES.iter().map(|name| ("types[]", (*name).to_owned()));
            let list: List<Event> =
                self.0.get(&["events"], &page(types.chain(since.map(created_since)), after)).await?;
            let next = next_after(&list, |event| &event.id);
            Ok(Batch {
                items: list.data.into_iter().map(|event| event.into_notice(self.order_key())).collect(),
                next,
            })
        })
    }

    fn checkouts<'a>(&'a self, since: Timestamp, after: Option<&'a str>) -> Answer<'a, Batch<Checkout>> {
        Box::pin(async move {
            let (filter, value) = created_since(since);
            let list = self.sessions_where(filter, &value, after).await?;
            let next = next_after(&list, |session| &session.id);
            let items = list.data.into_iter().filter_map(|session| session.into_checkout(self.order_key()));
            Ok(Batch { items: items.collect(), next })
        })
    }

    fn checkout_of<'a>(&'a self, intent: &'a str) -> Answer<'a, Option<Checkout>> {
        Box::pin(async {
            let session = self.sessions_where("payment_intent", intent, None).await?.data.pop();
            Ok(session.and_then(|session| session.into_checkout(self.order_key())))
        })
    }

    fn charges<'a>(&'a self, since: Timestamp, after: Option<&'a str>) -> Answer<'a, Batch<Charge>> {
        Box::pin(self.charge_page(&["charges"], page([created_since(since)], after)))
    }

    fn read<'a>(&'a self, reference: &'a str) -> Answer<'a, Vec<Charge>> {
        Box::pin(async move {
            if reference.starts_with("pi_") {
                return match self.charges_where("payment_intent", reference).await {
                    Err(Failure::Refused { cause }) if cause.ends_with("(resource_missing)") => {
                        Ok(Vec::new())
                    }
                    answer => answer,
                };
            }
            if reference.starts_with("cs_") {
                let Some(session) = self.session(reference).await? else { return Ok(Vec::new()) };
                return self.charges_of_session(session).await;
            }
            if !is_reference(reference) {
                return Ok(Vec::new());
            }
            let params = EXPANDED.map(|field| ("expand[]", field.to_owned())).into();
            match self.0.get_unless(StatusCode::NOT_FOUND, &["charges", reference], &params).await? {
                Some(charge) => Ok(vec![self.with_all_refunds(charge).await?]),
                None => Ok(Vec::new()),
            }
        })
    }

    fn search<'a>(&'a self, clue: &'a Clue) -> Answer<'a, Vec<Charge>> {
        Box::pin(search::charges(self, clue))
    }

    /// No `amount` is sent, so that Stripe's own cap stops a repeat from anywhere.
    fn refund<'a>(&'a self, request: RefundRequest<'a>) -> Answer<'a, WriteReply<ProviderRefund>> {
        Box::pin(async move {
            let id_param = format!("metadata[{REFUND_ID_KEY}]");
            let mut params = vec![("charge", request.charge.into()), (&*id_param, request.id.into())];
            params.extend(request.duplicate.then(|| ("reason", "duplicate".into())));
            let reply = self.0.post::<objects::Refund>(&["refunds"], &params, Some(request.key)).await?;
            Ok(reply.map(ProviderRefund::from))
        })
    }

    fn release<'a>(&'a self, intent: &'a str) -> Answer<'a, WriteReply<()>> {
        Box::pin(closing::end(self, vec!["payment_intents", intent, "cancel"]))
    }

    fn close_attempts<'a>(
        &'a self,
        order_id: Option<&'a str>,
        references: &'a [String],
    ) -> Answer<'a, Closing> {
        Box::pin(closing::close_attempts(self, order_id, references))
    }
}

fn page<'a>(filters: impl IntoIterator<Item = (&'a str, String)>, after: Option<&str>) -> Params<'a> {
    let paging = [Some(("limit", "100".into())), after.map(|id| ("starting_after", id.into()))];
    filters.into_iter().chain(paging.into_iter().flatten()).collect()
}

fn created_since(time: Timestamp) -> (&'static str, String) {
    ("created[gte]", (time.0 / 1000).max(0).to_string())
}

fn next_after<T>(list: &List<T>, id: impl Fn(&T) -> &String) -> Option<String> {
    list.data.last().filter(|_| list.has_more).map(id).cloned()
}
