//! What `status` says about money.

use unstuck_core::api::Overview;
use unstuck_core::money::Money;
use unstuck_core::payments::ProviderStatus;

pub fn summary(overview: &Overview) -> String {
    let Some(stripe) = &overview.stripe else { return String::new() };
    let at_risk = match &overview.money_at_risk[..] {
        [] => "none".into(),
        sums => Money::in_words(sums),
    };
    format!("\n\nMoney at risk: {at_risk}\nStripe: {}", describe(stripe))
}

fn describe(stripe: &ProviderStatus) -> String {
    let Some(live) = stripe.live else { return "not reached yet".into() };
    let progress = match (stripe.listing_percent, stripe.swept_at) {
        (None, Some(swept_at)) => format!("up to date as of {swept_at}"),
        (percent, _) => format!("listing payments, {}% done", percent.unwrap_or_default()),
    };
    let mode = if live { "live" } else { "test" };
    format!(
        "{mode} mode, {progress}; {} reads so far, of {} allowed a month",
        stripe.reads, stripe.reads_per_month
    )
}
