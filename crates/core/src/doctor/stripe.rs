//! The Stripe key: is it there, may it read what Unstuck reads, and is it this database's?

use secrecy::ExposeSecret;

use super::Check;
use crate::call::{self, Failure};
use crate::config::Config;
use crate::payments::ledger::Ledger;
use crate::payments::{self, Access};
use crate::store::{Flag, Store, sql};

const STRIPE: &str = "Stripe";

pub async fn check(config: &Config, store: Option<&Store>) -> Option<Check> {
    let settings = config.stripe.as_ref()?;
    let (key, http) = match settings.api_key().and_then(|key| Ok((key, call::client()?))) {
        Ok(both) => both,
        Err(missing) => return Some(Check::lacks_secret(STRIPE, &missing)),
    };
    let (live, restricted) = (payments::is_live_key(&key), key.expose_secret().starts_with("rk_"));
    let Access { account, closed } = match payments::access(http, settings, key).await {
        Ok(access) => access,
        Err(Failure::Refused { cause }) => {
            let fix = "Copy a current key from Developers, API keys in Stripe's dashboard.";
            return Some(Check::failed(STRIPE, format!("Stripe turned the key down. {cause}."), fix));
        }
        Err(failure) => {
            let finding = format!("{} did not answer. {}.", settings.base_url, failure.cause());
            return Some(Check::failed(STRIPE, finding, "Let this machine through to it, and try again."));
        }
    };
    if !closed.is_empty() {
        let fix = "Edit the key in Stripe's dashboard, and give it read access to those.";
        return Some(Check::failed(STRIPE, format!("The key may not read {}.", closed.join(", ")), fix));
    }
    let mode = if live { "live" } else { "test" };
    let described =
        format!("{mode} key{}", account.as_ref().map(|id| format!(" of {id}")).unwrap_or_default());
    if let Some(store) = store
        && holds_others(store, account.as_deref(), live).await.unwrap_or(false)
    {
        let finding =
            format!("This is a {described}, and the database holds payments of another account or mode.");
        return Some(Check::failed(
            STRIPE,
            finding,
            "Use the key that it was filled with, or a new database.",
        ));
    }
    let unproven = if restricted { " Whether it may refund shows only when a refund is sent." } else { "" };
    Some(Check::passed(STRIPE, format!("The {described} can read everything that Unstuck needs.{unproven}")))
}

async fn holds_others(store: &Store, account: Option<&str>, live: bool) -> crate::Result<bool> {
    let db = &mut store.read().await?;
    let has_payments = sql("SELECT EXISTS (SELECT 1 FROM unstuck_payments)").value::<Flag>(db).await?.0;
    Ok(has_payments && Ledger::read(db).await?.is_of_another(account, live))
}
