//! Finds charges from what a customer can tell support.

use super::objects::{Identified, List};
use super::{Stripe, page};
use crate::call::Failure;
use crate::payments::{Charge, Clue};

const MOST_CLAUSES: usize = 10;
/// Each customer or session found costs another read.
const MOST_FOLLOWED: usize = 10;
const SHORTEST_NAME: usize = 3;

pub async fn charges(stripe: &Stripe, clue: &Clue) -> Result<Vec<Charge>, Failure> {
    let any_of = |clauses: Vec<String>| clauses.chunks(MOST_CLAUSES).map(|some| some.join(" OR ")).collect();
    let queries: Vec<String> = match clue {
        // A charge itself cannot be searched by email or name.
        Clue::CustomerEmail(email) => return of_customers(stripe, format!("email:{}", quoted(email))).await,
        Clue::CheckoutEmail(email) => return of_sessions(stripe, email).await,
        Clue::Name(name) if name.chars().count() < SHORTEST_NAME => Vec::new(),
        Clue::Name(name) => return of_customers(stripe, format!("name~{}", quoted(name))).await,
        Clue::Orders(ids) => any_of(ids.iter().map(|id| order_clause(stripe, id)).collect()),
        Clue::LastFour(digits) => vec![format!("payment_method_details.card.last4:{}", quoted(digits))],
        Clue::Amounts(amounts) => any_of(amounts.iter().map(|amount| format!("amount:{amount}")).collect()),
        Clue::Near(amount, time) => {
            let (from, until) = (time.0 / 1000 - 3600, time.0 / 1000 + 3600);
            vec![format!("amount:{amount} AND created>={from} AND created<={until}")]
        }
    };
    let mut found = Vec::new();
    for query in queries {
        found.extend(stripe.charge_page(&["charges", "search"], page([("query", query)], None)).await?.items);
    }
    Ok(found)
}

pub fn order_clause(stripe: &Stripe, order_id: &str) -> String {
    format!("metadata[{}]:{}", quoted(stripe.order_key()), quoted(order_id))
}

async fn of_sessions(stripe: &Stripe, email: &str) -> Result<Vec<Charge>, Failure> {
    let mut found = Vec::new();
    let sessions = stripe.sessions_where("customer_details[email]", email, None).await?.data;
    for session in sessions.into_iter().take(MOST_FOLLOWED) {
        found.extend(stripe.charges_of_session(session).await?);
    }
    Ok(found)
}

async fn of_customers(stripe: &Stripe, query: String) -> Result<Vec<Charge>, Failure> {
    let customers: List<Identified> =
        stripe.0.get(&["customers", "search"], &page([("query", query)], None)).await?;
    let mut found = Vec::new();
    for customer in customers.data.iter().take(MOST_FOLLOWED) {
        found.extend(stripe.charges_where("customer", &customer.id).await?);
    }
    Ok(found)
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
