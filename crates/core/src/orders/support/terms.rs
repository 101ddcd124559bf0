//! Reads the search box. Nobody has to say what they typed: "4242" is tried as a card, an amount and an order.

use std::collections::BTreeSet;

use super::lookup::{Lookup, LookupState};
use super::wording::day;
use crate::item::listing;
use crate::money::TypedAmount;
use crate::orders::order::Order;
use crate::orders::table;
use crate::payments::ledger::Ledger;
use crate::payments::table::{search_form, words};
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
        const OPEN: &str = "SELECT payment_id FROM unstuck_findings WHERE state = 'open'";
        for terms in self.readings() {
            let mut params = Vec::new();
            let ways: Vec<_> = terms.iter().map(|term| term.on_payments(&mut params)).collect();
            let matches = all_of(
                ways.iter().map(|ways| ways.iter().map(|way| &*way.test).collect::<Vec<_>>().join(" OR ")),
            );
            // Every match is among those of any one term, and an amount has the most.
            let narrowest = terms.iter().position(|term| term.amount.is_none() || term.last_four.is_some());
            let candidates = ways[narrowest.unwrap_or(0)].iter().map(|Way { test, index }| match index {
                Index::Narrow => format!("SELECT id FROM unstuck_payments WHERE {test}"),
                // So many matches are several customers, whichever are taken.
                Index::Words(lookup) if terms.len() == 1 => {
                    format!("SELECT * FROM ({lookup} LIMIT 1000) AS any_named")
                }
                Index::Words(lookup) => lookup.clone(),
                Index::Newest => format!(
                    "SELECT * FROM (SELECT id FROM unstuck_payments WHERE {test} AND {matches}
                       ORDER BY created_at DESC LIMIT {MOST_HITS}) AS newest"
                ),
            });
            let candidates = candidates.collect::<Vec<_>>().join(" UNION ALL ");
            let query = payments::table::matching(&format!(
                "id IN (SELECT id FROM (SELECT * FROM unstuck_payments WHERE id IN ({candidates} UNION ALL {OPEN}) LIMIT {})
                   AS found WHERE {matches} ORDER BY id IN ({OPEN} AND payment_id IS NOT NULL) DESC, created_at DESC LIMIT {MOST_HITS})
                 ORDER BY id IN ({OPEN} AND payment_id IS NOT NULL) DESC, created_at DESC",
                i32::MAX
            ));
            let query = params.into_iter().fold(query, Query::bind);
            let found = payments::table::fetch(db, query).await?;
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }

    pub async fn orders(&self, db: &mut Db) -> Result<Vec<Order>> {
        for terms in self.readings() {
            let mut params = Vec::new();
            let matches = all_of(terms.iter().map(|term| term.on_orders(&mut params)));
            let query = table::matching(&format!("{matches} ORDER BY created_at DESC LIMIT {MOST_HITS}"));
            let query = params.into_iter().fold(query, Query::bind);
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

fn all_of(conditions: impl Iterator<Item = String>) -> String {
    conditions.map(|condition| format!("({condition})")).collect::<Vec<_>>().join(" AND ")
}

/// One way in which a term can match a payment.
struct Way {
    test: String,
    index: Index,
}

enum Index {
    /// The test has an index, and few matches.
    Narrow,
    /// The test has an index in order of time, and may have very many.
    Newest,
    /// This query gives the ids that may pass the test.
    Words(String),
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

    /// Adds the parameters that its ways name.
    fn on_payments(&self, params: &mut Vec<String>) -> Vec<Way> {
        let (token, text) = (param(params, &self.token), param(params, &self.text));
        let columns = ["id", "intent_id", "session_id", "order_ref", "order_id"];
        let mut tests: Vec<_> = columns
            .iter()
            .map(|column| format!("lower({column}) IN (lower({token}), lower({text}))"))
            .collect();
        if self.token.contains('@') {
            tests.push(format!("email = {}", param(params, search_form(&self.token))));
        }
        if let Some(digits) = &self.last_four {
            let digits = param(params, digits);
            tests.extend(["last4", "wallet_last4"].map(|column| format!("{column} = {digits}")));
        }
        let mut ways: Vec<_> = tests.into_iter().map(|test| Way { test, index: Index::Narrow }).collect();
        if let Some(name) = self.name.as_ref().filter(|name| words(name).next().is_some()) {
            let pattern = param(params, listing::pattern(name));
            let starting = words(name).map(|word| {
                let (first, last) = (param(params, &word), param(params, format!("{word}{}", char::MAX)));
                format!("SELECT payment_id FROM unstuck_payment_words WHERE word BETWEEN {first} AND {last}")
            });
            let lookup =
                format!("SELECT * FROM ({}) AS named", starting.collect::<Vec<_>>().join(" INTERSECT "));
            let test = format!("name LIKE {pattern} ESCAPE '!' OR email LIKE {pattern} ESCAPE '!'");
            ways.push(Way { test, index: Index::Words(lookup) });
        }
        let amounts = self.amount.iter().flat_map(TypedAmount::conditions);
        ways.extend(amounts.map(|test| Way { test, index: Index::Newest }));
        ways
    }

    fn on_orders(&self, params: &mut Vec<String>) -> String {
        let (token, text, lower) =
            (param(params, &self.token), param(params, &self.text), param(params, self.token.to_lowercase()));
        format!(
            "lower(id) IN (lower({token}), lower({text}), {lower}) OR payment_id = {token}
             OR external_id IS NOT NULL AND lower(external_id) IN (lower({token}), {lower})
             OR lower(trim(customer_email)) IN (lower({token}), {lower})"
        )
    }
}
