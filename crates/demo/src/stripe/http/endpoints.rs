//! Everything that the simulator serves. Any other path is 404 and any other parameter 400.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::params::Params;
use super::{expand, lists, search, writes};
use crate::stripe::account::Account;
use crate::stripe::error::{ApiError, Result};

struct Endpoint {
    /// `*` stands for an id.
    route: &'static str,
    /// The object's name, with `[]` after it for a list.
    returns: &'static str,
    params: &'static str,
    run: Run,
}

type Run = fn(&mut Account, &Call) -> Result<Value>;

const fn endpoint(route: &'static str, returns: &'static str, params: &'static str, run: Run) -> Endpoint {
    Endpoint { route, returns, params, run }
}

const PAGING: &str = "limit starting_after ending_before created";
const SEARCH: &str = "query limit page";
const NEW_INTENT: &str = "amount currency capture_method confirm customer description metadata payment_method \
    receipt_email automatic_payment_methods off_session return_url";
const NEW_SESSION: &str = "mode line_items client_reference_id customer customer_email metadata \
    payment_intent_data success_url cancel_url";
const NEW_REFUND: &str = "charge payment_intent amount reason metadata";
const SESSION_FILTERS: &str = "payment_intent customer customer_details status";

#[rustfmt::skip]
const ENDPOINTS: &[Endpoint] = &[
    endpoint("GET /v1/account", "account", "", |account, _| Ok(json!({ "id": account.id, "object": "account" }))),
    endpoint("GET /v1/charges", "charge[]", "payment_intent customer", lists::charges),
    endpoint("GET /v1/charges/search", "charge[]", SEARCH, search::charges),
    endpoint("GET /v1/charges/*", "charge", "", |account, call| account.charges.json(&call.id)),
    endpoint("GET /v1/checkout/sessions", "checkout.session[]", SESSION_FILTERS, lists::sessions),
    endpoint("GET /v1/checkout/sessions/*", "checkout.session", "", |account, call| account.sessions.json(&call.id)),
    endpoint("POST /v1/checkout/sessions", "checkout.session", NEW_SESSION, writes::create_session),
    endpoint("POST /v1/checkout/sessions/*/expire", "checkout.session", "", writes::expire_session),
    endpoint("GET /v1/customers", "customer[]", "email", lists::customers),
    endpoint("GET /v1/customers/search", "customer[]", SEARCH, search::customers),
    endpoint("GET /v1/customers/*", "customer", "", |account, call| account.customers.json(&call.id)),
    endpoint("POST /v1/customers", "customer", "email name metadata", writes::create_customer),
    endpoint("GET /v1/disputes", "dispute[]", "charge payment_intent", lists::disputes),
    endpoint("GET /v1/disputes/*", "dispute", "", |account, call| account.disputes.json(&call.id)),
    endpoint("GET /v1/events", "event[]", "type types", lists::events),
    endpoint("GET /v1/events/*", "event", "", |account, call| lists::event(account, &call.id)),
    endpoint("GET /v1/invoice_payments", "invoice_payment[]", "payment", lists::invoice_payments),
    endpoint("GET /v1/payment_intents", "payment_intent[]", "customer", lists::intents),
    endpoint("GET /v1/payment_intents/search", "payment_intent[]", SEARCH, search::intents),
    endpoint("GET /v1/payment_intents/*", "payment_intent", "", |account, call| account.intents.json(&call.id)),
    endpoint("POST /v1/payment_intents", "payment_intent", NEW_INTENT, writes::create_intent),
    endpoint("POST /v1/payment_intents/*/cancel", "payment_intent", "cancellation_reason", writes::cancel_intent),
    endpoint("POST /v1/payment_intents/*/capture", "payment_intent", "amount_to_capture", writes::capture_intent),
    endpoint("POST /v1/payment_intents/*/confirm", "payment_intent", "payment_method return_url", writes::confirm_intent),
    endpoint("GET /v1/refunds", "refund[]", "charge payment_intent", lists::refunds),
    endpoint("GET /v1/refunds/*", "refund", "", |account, call| account.refunds.json(&call.id)),
    endpoint("POST /v1/refunds", "refund", NEW_REFUND, writes::create_refund),
];

impl Endpoint {
    /// The id in `route`, or an empty one, if the route is this endpoint's.
    fn id_in<'a>(&self, route: &'a str) -> Option<&'a str> {
        let Some((before, after)) = self.route.split_once('*') else {
            return (self.route == route).then_some("");
        };
        route.strip_prefix(before)?.strip_suffix(after).filter(|id| !id.is_empty() && !id.contains('/'))
    }

    fn takes(&self, name: &str) -> bool {
        let paging = if self.returns.ends_with("[]") && self.params != SEARCH { PAGING } else { "" };
        name == "expand"
            || self.params.split_whitespace().chain(paging.split_whitespace()).any(|own| own == name)
    }
}

/// A request that names an endpoint and only parameters that it takes.
pub struct Call {
    pub(super) id: String,
    pub(super) params: Params,
    endpoint: &'static Endpoint,
}

impl Call {
    pub(super) fn new(route: &str, params: Params) -> Result<Self> {
        let unknown =
            || ApiError::rejected(StatusCode::NOT_FOUND, format!("Unrecognized request URL ({route})."));
        let (endpoint, id) = ENDPOINTS
            .iter()
            .find_map(|endpoint| Some((endpoint, endpoint.id_in(route)?)))
            .ok_or_else(unknown)?;
        if let Some(name) = params.names().find(|name| !endpoint.takes(name)) {
            let message = format!("Received unknown parameter: {name}");
            return Err(ApiError::invalid(name, message).code("parameter_unknown"));
        }
        params.array("expand").try_for_each(|path| expand::check(endpoint.returns, path))?;
        Ok(Self { id: id.into(), params, endpoint })
    }

    pub(super) fn path(&self) -> &'static str {
        self.endpoint.route.trim_start_matches("GET ")
    }

    pub fn execute(&self, account: &mut Account) -> Result<Value> {
        let mut reply = (self.endpoint.run)(account, self)?;
        for path in self.params.array("expand") {
            expand::apply(account, self.endpoint.returns, path, &mut reply)?;
        }
        Ok(reply)
    }
}
