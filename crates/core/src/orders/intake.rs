//! What an application does to orders through the API, where it cannot write the table itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::order::Wait;
use super::plan::{Plans, StepKind};
use super::{Orders, table};
use crate::cause::readable;
use crate::config::Flow;
use crate::store::{Tx, sql};
use crate::{Error, Result};

/// Every language's JSON holds it exactly, and sums of it do not overflow.
const LARGEST_AMOUNT: i64 = 999_999_999_999;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewOrder {
    #[schemars(length(min = 1, max = 200))]
    pub id: String,
    #[schemars(length(max = 320))]
    pub customer_email: Option<String>,
    /// In Stripe's minor units.
    #[schemars(range(min = 0, max = LARGEST_AMOUNT))]
    pub amount: i64,
    #[schemars(pattern("^[A-Za-z]{3}$"))]
    pub currency: String,
    /// The name of a `[[flow]]`. By default, one awaited payment.
    pub flow: Option<String>,
    /// The Checkout Session, intent or charge that the shop holds for it.
    #[schemars(length(max = 255))]
    pub payment_id: Option<String>,
}

impl NewOrder {
    /// Gives its id.
    pub async fn insert(&self, tx: &mut Tx) -> Result<String> {
        let id = tidy("id", Some(&self.id), 200)?.ok_or_else(|| Error::invalid("`id` is empty."))?;
        let email = tidy("customer_email", self.customer_email.as_ref(), 320)?;
        let payment_id = tidy("payment_id", self.payment_id.as_ref(), 255)?;
        let flow = tidy("flow", self.flow.as_ref(), 100)?.unwrap_or(Flow::DEFAULT);
        let currency = self.currency.trim().to_lowercase();
        if currency.len() != 3 || !currency.bytes().all(|letter| letter.is_ascii_lowercase()) {
            return Err(Error::invalid("`currency` is a code of three letters, such as \"usd\"."));
        }
        if !(0..=LARGEST_AMOUNT).contains(&self.amount) {
            return Err(Error::invalid(format!("`amount` is in minor units, from 0 to {LARGEST_AMOUNT}.")));
        }
        if flow != Flow::DEFAULT && Plans::load(tx).await?.of(flow).steps.is_empty() {
            return Err(Error::refused(format!("No agent has a [[flow]] named `{flow}`.")));
        }
        let inserting =
            sql("INSERT INTO unstuck_orders (id, customer_email, amount, currency, flow, payment_id)
                             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO NOTHING");
        match inserting
            .bind(id)
            .bind(email)
            .bind(self.amount)
            .bind(currency)
            .bind(flow)
            .bind(payment_id)
            .execute(tx)
            .await?
        {
            0 => Err(Error::refused(format!("There is an order `{id}` already."))),
            _ => Ok(id.to_owned()),
        }
    }
}

fn tidy<'a>(field: &str, text: Option<&'a String>, longest: usize) -> Result<Option<&'a str>> {
    let text = text.map(|text| text.trim()).filter(|text| !text.is_empty());
    if text.is_some_and(|text| text.chars().count() > longest || text.contains(char::is_control)) {
        return Err(Error::invalid(format!("`{field}` is one line of at most {longest} characters.")));
    }
    Ok(text)
}

impl Orders {
    /// Locks the order. True if it waits for this step, false if that is done, and `None` if there is no such order.
    /// The step is named so that a late repeat cannot finish the one after it.
    pub async fn awaits(tx: &mut Tx, id: &str, step: &str) -> Result<Option<bool>> {
        let Some(order) = table::lock(tx, [id.to_owned()]).await?.pop() else { return Ok(None) };
        let (plans, progress, wanted) = (Plans::load(tx).await?, &order.progress, step.trim().to_lowercase());
        let steps = &plans.of(&order.flow).steps;
        let exact = steps.iter().find(|(name, _)| name == step.trim());
        let Some((step, kind)) =
            exact.or_else(|| steps.iter().find(|(name, _)| name.to_lowercase() == wanted))
        else {
            return Err(Error::refused(format!("The flow {} has no step `{}`.", order.flow, readable(step))));
        };
        let current = if progress.waits_for == Wait::Start { &steps[0].0 } else { &progress.step };
        let why = match kind {
            StepKind::Called { .. } => format!("Unstuck calls the step {step} itself."),
            _ if order.state.is_called_off() => format!("The order is {}.", order.state),
            _ if progress.done.contains(step) || order.state.is_fulfilled() => return Ok(Some(false)),
            _ if current == step => return Ok(Some(true)),
            _ => format!("The order has not come to {step} yet: it is at {current}. Send this again later."),
        };
        Err(Error::refused(why))
    }
}
