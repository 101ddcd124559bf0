//! Reads the search box. Nobody has to say what they typed: "4242" is tried as a card, an amount and an order.

use std::collections::BTreeSet;

use super::lookup::{Lookup, LookupState};
use super::wording::day;
use crate::money::TypedAmount;
use crate::orders::order::Order;
use crate::orders::table;
use crate::payments::ledger::Ledger;
use crate::payments::table::search_form;
use crate::payments::{self, Clue, Payment};
use crate::store::{Db, Query};
use crate::{Error, Result};

const MOST_CHARS: usize = 300;
const MOST_WORDS: usize = 8;
const MOST_HITS: i64 = 200;
const FILLERS: &[&str] =
    &["order", "card", "ending", "ends", "in", "with", "visa", "mastercard", "amex", "#"];

/// It matches as a whole, or else word by word.
pub struct Terms {
    pub text: String,
    whole: Term,
    words: Vec<Term>,
}

struct Term {
    text: String,
    /// Without spaces, and without what people put around an id or an address.
    token: String,
    name: Option<String>,
    last_four: Option<String>,
    amount: Option<TypedAmount>,
}

impl Terms {
    pub fn parse(text: &str) -> Result<Self> {
        let words: Vec<_> = text
            .split(|c: char| c.is_whitespace() || c.is_control())
            .filter(|word| !word.is_empty())
            .collect();
        if words.is_empty() {
            return Err(Error::invalid(
                "Type an email, a name, an order id, a payment id, a card's last four digits or an amount.",
            ));
        }
        if words.len() > MOST_WORDS || text.trim().chars().count() > MOST_CHARS {
            return Err(Error::invalid(format!(
                "A search has at most {MOST_WORDS} words and {MOST_CHARS} characters."
            )));
        }
        let text = words.join(" ");
        let telling =
            words.iter().filter(|word| words.len() > 1 && !FILLERS.contains(&&*word.to_lowercase()));
        Ok(Self { whole: Term::parse(&text), words: telling.map(|word| Term::parse(word)).collect(), text })
    }

    /// Those with an open finding first, then the newest.
    pub async fn payments(&self, db: &mut Db) -> Result<Vec<Payment>> {
        let pressing = "EXISTS (SELECT 1 FROM unstuck_findings f WHERE f.payment_id = unstuck_payments.id AND f.state = 'open')";
        let order = format!("ORDER BY {pressing} DESC, created_at DESC LIMIT {MOST_HITS}");
        for terms in self.readings() {
            let query = all_of(terms, Term::on_payments, |condition| {
                payments::table::matching(&format!("{condition} {order}"))
            });
            let found = payments::table::fetch(db, query).await?;
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }

    pub async fn orders(&self, db: &mut Db) -> Result<Vec<Order>> {
        for terms in self.readings() {
            let query = all_of(terms, Term::on_orders, |condition| {
                table::matching(&format!("{condition} ORDER BY created_at DESC LIMIT {MOST_HITS}"))
            });
            let found: Vec<Order> = query.all(db).await?;
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }

    /// The ids to read at the provider, and what to search it for.
    pub fn for_provider(&self) -> (Vec<&str>, Vec<Clue>) {
        let (mut ids, mut clues) = (Vec::new(), Vec::new());
        let whole_is_enough =
            self.words.is_empty() || self.whole.amount.is_some() || self.whole.name.is_some();
        for term in if whole_is_enough { std::slice::from_ref(&self.whole) } else { &self.words } {
            if payments::is_reference(&term.token) {
                ids.push(&*term.token);
            } else if term.token.contains('@') {
                // Unlike search, a list filter may mind letter case.
                let spellings = BTreeSet::from([term.token.clone(), term.token.to_lowercase()]);
                clues.extend(spellings.into_iter().map(Clue::CheckoutEmail));
                clues.push(Clue::CustomerEmail(term.token.clone()));
            } else {
                clues.push(Clue::Orders(vec![term.token.clone()]));
                clues.extend(term.name.clone().map(Clue::Name));
                clues.extend(term.last_four.clone().map(Clue::LastFour));
                clues.extend(term.amount.as_ref().map(|amount| Clue::Amounts(amount.candidates())));
            }
        }
        (ids, clues)
    }

    pub fn in_words(&self, ledger: &Ledger, stripe: &Lookup) -> String {
        let terms = || self.words.iter().chain([&self.whole]);
        let kinds = [
            (terms().any(|term| term.token.contains('@')), "an email"),
            (terms().any(|term| term.name.is_some()), "a name"),
            (terms().any(|term| term.last_four.is_some()), "a card's last four digits"),
            (terms().any(|term| term.amount.is_some()), "an amount"),
            (terms().any(|term| !term.token.contains('@')), "an order or payment id"),
        ];
        let kinds: Vec<_> = kinds.into_iter().filter_map(|(tried, kind)| tried.then_some(kind)).collect();
        let payments = ledger
            .listed_from
            .map(|from| format!(" and every payment since {}", day(from)))
            .unwrap_or_default();
        let older =
            if stripe.state == LookupState::Answered { ", and Stripe's search for older ones" } else { "" };
        format!("Searched all orders{payments}{older}, for \"{}\" as {}.", self.text, kinds.join(" or "))
    }

    fn readings(&self) -> impl Iterator<Item = &[Term]> {
        [std::slice::from_ref(&self.whole), &self.words].into_iter().filter(|terms| !terms.is_empty())
    }
}

/// `describe` gives a term's condition, and adds the parameters that it names.
fn all_of(
    terms: &[Term],
    describe: fn(&Term, &mut Vec<String>) -> String,
    query: impl FnOnce(String) -> Query,
) -> Query {
    let mut params = Vec::new();
    let conditions: Vec<_> = terms.iter().map(|term| format!("({})", describe(term, &mut params))).collect();
    params.into_iter().fold(query(conditions.join(" AND ")), Query::bind)
}

fn param(params: &mut Vec<String>, value: impl Into<String>) -> String {
    params.push(value.into());
    format!("${}", params.len())
}

impl Term {
    fn parse(text: &str) -> Self {
        let token = text.replace(' ', "");
        let token = token
            .trim_start_matches("mailto:")
            .trim_matches(['<', '>', '"', '\'', '(', ')', ',', ';', '.', '#']);
        let digits = token.trim_start_matches(['*', '•', '·', '…', 'x', 'X', '-']);
        let is_name = !text.contains(|c: char| c.is_ascii_digit() || "@_".contains(c));
        Self {
            text: text.to_owned(),
            token: token.to_owned(),
            name: Some(search_form(text)).filter(|name| is_name && name.chars().count() > 1),
            last_four: (digits.len() == 4 && digits.bytes().all(|byte| byte.is_ascii_digit()))
                .then(|| digits.to_owned()),
            amount: TypedAmount::parse(text),
        }
    }

    fn on_payments(&self, params: &mut Vec<String>) -> String {
        let (token, text) = (param(params, &self.token), param(params, &self.text));
        let columns = ["id", "intent_id", "session_id", "order_ref", "order_id"];
        let mut ways: Vec<_> = columns
            .iter()
            .map(|column| format!("lower({column}) IN (lower({token}), lower({text}))"))
            .collect();
        if self.token.contains('@') {
            ways.push(format!("email = {}", param(params, search_form(&self.token))));
        }
        if let Some(name) = &self.name {
            let pattern = param(params, format!("%{}%", name.replace('!', "!!").replace('%', "!%")));
            ways.push(format!("name LIKE {pattern} ESCAPE '!' OR email LIKE {pattern} ESCAPE '!'"));
        }
        if let Some(digits) = &self.last_four {
            let digits = param(params, digits);
            ways.push(format!("last4 = {digits} OR wallet_last4 = {digits}"));
        }
        ways.extend(self.amount.as_ref().and_then(TypedAmount::condition));
        ways.join(" OR ")
    }

    fn on_orders(&self, params: &mut Vec<String>) -> String {
        let (token, text, lower) =
            (param(params, &self.token), param(params, &self.text), param(params, self.token.to_lowercase()));
        format!(
            "lower(id) IN (lower({token}), lower({text}), {lower}) OR payment_id = {token}
             OR lower(trim(customer_email)) IN (lower({token}), {lower})"
        )
    }
}
