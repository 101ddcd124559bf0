//! Turns the parameters of each POST into a change of the account.

use serde_json::Value;

use super::Call;
use super::params::Params;
use crate::stripe::account::{Account, NewRefund};
use crate::stripe::error::{ApiError, Result};
use crate::stripe::objects::{Contact, Intent, Object, Session};

/// Stripe's test payment methods that decline all have this in their name.
const DECLINING_METHOD: &str = "chargeDeclined";

pub fn create_customer(account: &mut Account, Call { params, .. }: &Call) -> Result<Value> {
    let contact = Contact { email: params.text("email"), name: params.text("name") };
    Ok(account.create_customer(contact, params.metadata("metadata")?).to_json())
}

pub fn create_intent(account: &mut Account, Call { params, .. }: &Call) -> Result<Value> {
    let confirm = params.get("confirm").is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
    let confirm_with = confirm.then(|| params.required("payment_method")).transpose()?;
    let draft = Intent {
        amount: required_positive(params, "amount")?,
        currency: params.required("currency")?.to_lowercase(),
        payment_method: params.text("payment_method"),
        ..intent_options(account, params, str::to_owned)?
    };
    let intent = account.create_intent(draft);
    confirm_with.map_or_else(|| Ok(intent.to_json()), |method| charge_card(account, &intent.id, method))
}

pub fn confirm_intent(account: &mut Account, Call { id, params, .. }: &Call) -> Result<Value> {
    let method = params.text("payment_method").or(account.intents.get(id)?.payment_method.clone());
    charge_card(account, id, &method.ok_or_else(|| ApiError::missing("payment_method"))?)
}

pub fn capture_intent(account: &mut Account, Call { id, params, .. }: &Call) -> Result<Value> {
    Ok(account.capture_intent(id, params.positive("amount_to_capture")?)?.to_json())
}

pub fn cancel_intent(account: &mut Account, Call { id, params, .. }: &Call) -> Result<Value> {
    let reasons = ["abandoned", "duplicate", "fraudulent", "requested_by_customer"];
    Ok(account.cancel_intent(id, params.one_of("cancellation_reason", &reasons)?.map(Into::into))?.to_json())
}

pub fn create_session(account: &mut Account, Call { params, .. }: &Call) -> Result<Value> {
    params.one_of("mode", &["payment"])?.ok_or_else(|| ApiError::missing("mode"))?;
    let mut intent_draft = intent_options(account, params, |name| format!("payment_intent_data[{name}]"))?;
    intent_draft.currency = params.required("line_items[0][price_data][currency]")?.to_lowercase();
    intent_draft.payer.contact.email = params.text("customer_email");
    for item in (0..).map(|index| format!("line_items[{index}]")) {
        let Some(price) = params.positive(&format!("{item}[price_data][unit_amount]"))? else { break };
        intent_draft.amount += price * required_positive(params, &format!("{item}[quantity]"))?;
    }
    let draft = Session {
        client_reference_id: params.text("client_reference_id"),
        metadata: params.metadata("metadata")?,
        success_url: params.text("success_url"),
        intent_draft,
        ..Session::default()
    };
    Ok(account.create_session(draft).to_json())
}

pub fn expire_session(account: &mut Account, call: &Call) -> Result<Value> {
    Ok(account.expire_session(&call.id)?.to_json())
}

pub fn create_refund(account: &mut Account, Call { params, .. }: &Call) -> Result<Value> {
    let new = NewRefund {
        amount: params.positive("amount")?,
        reason: params
            .one_of("reason", &["duplicate", "fraudulent", "requested_by_customer"])?
            .map(Into::into),
        metadata: params.metadata("metadata")?,
    };
    let charge = match params.get("payment_intent") {
        Some(intent) => {
            let uncharged = || ApiError::refused(format!("PaymentIntent {intent} has no charge to refund."));
            account.intents.get(intent)?.latest_charge.clone().ok_or_else(uncharged)?
        }
        None => params.required("charge")?.into(),
    };
    Ok(account.create_refund(&charge, new)?.to_json())
}

/// What an intent and a session's `payment_intent_data` have in common.
fn intent_options(account: &Account, params: &Params, name: impl Fn(&str) -> String) -> Result<Intent> {
    let capture_method =
        params.one_of(&name("capture_method"), &["automatic", "automatic_async", "manual"])?;
    Ok(Intent {
        capture_method: capture_method.unwrap_or("automatic"),
        customer: params
            .get("customer")
            .map(|id| account.customers.get(id).map(|_| id.into()))
            .transpose()?,
        description: params.text(&name("description")),
        metadata: params.metadata(&name("metadata"))?,
        receipt_email: params.text(&name("receipt_email")),
        ..Intent::default()
    })
}

fn charge_card(account: &mut Account, intent: &str, payment_method: &str) -> Result<Value> {
    let declined = payment_method.contains(DECLINING_METHOD);
    let intent = account.attempt_payment(intent, payment_method, declined)?;
    if declined { Err(ApiError::declined()) } else { Ok(intent.to_json()) }
}

fn required_positive(params: &Params, name: &str) -> Result<i64> {
    params.positive(name)?.ok_or_else(|| ApiError::missing(name))
}
