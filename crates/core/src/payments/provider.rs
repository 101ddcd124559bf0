//! All that Unstuck asks of a payment provider. Nothing here can create a charge.

use futures_util::future::BoxFuture;

use super::{Charge, ProviderRefund};
use crate::call::Failure;
use crate::time::Timestamp;

pub type Answer<'a, T> = BoxFuture<'a, Result<T, Failure>>;

/// One page, newest first.
pub struct Batch<T> {
    pub items: Vec<T>,
    /// What to pass as `after` for the next page, if there is one.
    pub next: Option<String>,
}

/// An event. It says what to read again, and nothing of the outcome.
pub struct Notice {
    pub id: String,
    pub created: Timestamp,
    pub reference: Option<String>,
    pub checkout: Option<Checkout>,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Checkout {
    pub intent: String,
    pub session: String,
    pub order_ref: Option<String>,
    pub client_ref: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Clue {
    CustomerEmail(String),
    /// A guest has no customer, but may have a Checkout Session.
    CheckoutEmail(String),
    Name(String),
    Orders(Vec<String>),
    LastFour(String),
    /// Any of these numbers of minor units.
    Amounts(Vec<i64>),
    /// This amount, within an hour of this time.
    Near(i64, Timestamp),
}

pub struct RefundRequest<'a> {
    pub charge: &'a str,
    pub key: &'a str,
    /// Comes back as `ProviderRefund::asked_by`.
    pub id: &'a str,
    pub duplicate: bool,
}

pub enum WriteReply<T> {
    Done(T),
    /// The API key may not do this. That says nothing about an earlier attempt.
    Denied(String),
    /// The idempotency key is bound to another request, so this one never ran under it.
    KeyTaken,
}

impl<T> WriteReply<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> WriteReply<U> {
        match self {
            Self::Done(value) => WriteReply::Done(convert(value)),
            Self::Denied(cause) => WriteReply::Denied(cause),
            Self::KeyTaken => WriteReply::KeyTaken,
        }
    }
}

/// What became of an order's attempts.
#[derive(Default)]
pub struct Closing {
    /// The intents and sessions that were not ended, and so may have money.
    pub not_ended: Vec<String>,
    /// Why the provider would not end one.
    pub refusal: Option<String>,
}

pub trait Provider: Send + Sync {
    fn is_live(&self) -> bool;

    /// The reads made since the last call.
    fn take_reads(&self) -> i64;

    /// `None` if the key may not know.
    fn account(&self) -> Answer<'_, Option<String>>;

    fn notices<'a>(&'a self, since: Option<Timestamp>, after: Option<&'a str>) -> Answer<'a, Batch<Notice>>;

    fn checkouts<'a>(&'a self, since: Timestamp, after: Option<&'a str>) -> Answer<'a, Batch<Checkout>>;

    fn checkout_of<'a>(&'a self, intent: &'a str) -> Answer<'a, Option<Checkout>>;

    fn charges<'a>(&'a self, since: Timestamp, after: Option<&'a str>) -> Answer<'a, Batch<Charge>>;

    /// The charges behind the id of a charge, an intent or a session. None if there is no such thing.
    fn read<'a>(&'a self, reference: &'a str) -> Answer<'a, Vec<Charge>>;

    /// The newest matches. It may lag, so an empty result proves nothing.
    fn search<'a>(&'a self, clue: &'a Clue) -> Answer<'a, Vec<Charge>>;

    /// Refunds the charge's whole remainder.
    fn refund<'a>(&'a self, request: RefundRequest<'a>) -> Answer<'a, WriteReply<ProviderRefund>>;

    /// Cancels an authorisation. Repeating it is harmless.
    fn release<'a>(&'a self, intent: &'a str) -> Answer<'a, WriteReply<()>>;

    /// Ends every unpaid attempt at an order, among `references` and those that name its id.
    fn close_attempts<'a>(
        &'a self,
        order_id: Option<&'a str>,
        references: &'a [String],
    ) -> Answer<'a, Closing>;
}
