//! Stripe's search language, over an index that lags.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::Call;
use super::lists::take_page;
use crate::stripe::account::{Account, Table};
use crate::stripe::error::{ApiError, Result};
use crate::stripe::objects::Object;

const MOST_CLAUSES: usize = 10;
const SHORTEST_SUBSTRING: usize = 3;
const OPERATORS: [&str; 7] = [">=", "<=", ">", "<", "=", ":", "~"];

/// A charge cannot be found by email or name.
pub fn charges(account: &mut Account, call: &Call) -> Result<Value> {
    let fields = "amount created currency customer disputed refunded status payment_method_details.card.last4 \
        payment_method_details.card.brand payment_method_details.card.fingerprint";
    search(account, &account.charges, call, fields)
}

pub fn intents(account: &mut Account, call: &Call) -> Result<Value> {
    search(account, &account.intents, call, "amount created currency customer status")
}

pub fn customers(account: &mut Account, call: &Call) -> Result<Value> {
    search(account, &account.customers, call, "created email name")
}

fn search<T: Object + Clone>(
    account: &Account,
    table: &Table<T>,
    call: &Call,
    fields: &str,
) -> Result<Value> {
    let withdrawn = || ApiError::rejected(StatusCode::BAD_REQUEST, "Search is not available in your region.");
    let indexed_until = account.now() - account.search_lag.ok_or_else(withdrawn)?.as_secs().cast_signed();
    let query = Query::parse(call.params.required("query")?, fields)?;
    let indexed = table.older(call.params.get("page"))?.filter(|object| object.created() <= indexed_until);
    let (data, has_more) =
        take_page(&call.params, indexed.filter(|object| query.matches(&object.to_json())))?;
    let next_page = data.last().filter(|_| has_more).map(|last| &last["id"]);
    Ok(json!({
        "object": "search_result", "url": call.path(), "has_more": has_more, "next_page": next_page, "data": data,
    }))
}

struct Query {
    clauses: Vec<Clause>,
    any: bool,
}

impl Query {
    fn parse(text: &str, fields: &str) -> Result<Self> {
        let (joiners, clauses): (Vec<_>, Vec<_>) =
            words(text)?.into_iter().partition(|word| ["AND", "OR"].contains(&&*word.to_uppercase()));
        let ors = joiners.iter().filter(|joiner| joiner.eq_ignore_ascii_case("OR")).count();
        if !(1..=MOST_CLAUSES).contains(&clauses.len()) || ors > 0 && ors != clauses.len() - 1 {
            return Err(invalid("A query has 1 to 10 clauses, joined by AND or by OR but not by both."));
        }
        let clauses = clauses.iter().map(|word| Clause::parse(word, fields)).collect::<Result<_>>()?;
        Ok(Self { clauses, any: ors > 0 })
    }

    fn matches(&self, object: &Value) -> bool {
        let mut verdicts = self.clauses.iter().map(|clause| clause.matches(object) != clause.negated);
        if self.any { verdicts.any(|matched| matched) } else { verdicts.all(|matched| matched) }
    }
}

/// Splits at spaces outside quotes, and drops the backslashes that escape.
fn words(text: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    let mut chars = text.chars();
    while let Some(char) = chars.next() {
        match (char, quote) {
            (' ', None) => words.push(std::mem::take(&mut word)),
            ('\\', Some(_)) => word.extend(chars.next()),
            ('"' | '\'', _) if quote.is_none_or(|open| open == char) => {
                quote = quote.xor(Some(char));
                word.push(char);
            }
            _ => word.push(char),
        }
    }
    if quote.is_some() {
        return Err(invalid("A quotation mark is never closed."));
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    Ok(words)
}

struct Clause {
    negated: bool,
    path: Vec<String>,
    operator: &'static str,
    /// In lower case: search ignores case.
    value: String,
}

impl Clause {
    fn parse(word: &str, fields: &str) -> Result<Self> {
        let unreadable = || invalid(format!("We were unable to parse your search query at {word}."));
        let clause = word.trim_start_matches('-');
        let field_end = match clause.strip_prefix("metadata[") {
            Some(_) => clause.find(']').map(|bracket| bracket + 1),
            None => clause.find([':', '~', '<', '>', '=']),
        };
        let (field, rest) = clause.split_at(field_end.ok_or_else(unreadable)?);
        let operator =
            OPERATORS.into_iter().find(|operator| rest.starts_with(operator)).ok_or_else(unreadable)?;
        let value = &rest[operator.len()..];
        let value =
            unquote(value).or(value.parse::<i64>().is_ok().then_some(value)).ok_or_else(unreadable)?;

        let path = match field.strip_prefix("metadata[").and_then(|key| unquote(key.strip_suffix(']')?)) {
            Some(key) => vec!["metadata".into(), key.into()],
            None if fields.split_whitespace().any(|own| own == field) => {
                field.split('.').map(Into::into).collect()
            }
            None => return Err(invalid(format!("Field `{field}` is an unsupported search field."))),
        };
        let fits = match operator {
            ":" => true,
            "~" => ["email", "name"].contains(&field) && value.chars().count() >= SHORTEST_SUBSTRING,
            _ => ["amount", "created"].contains(&field),
        };
        if !fits {
            return Err(invalid(format!("Field `{field}` does not support {operator} with this value.")));
        }
        Ok(Self { negated: word.starts_with('-'), path, operator, value: value.to_lowercase() })
    }

    fn matches(&self, object: &Value) -> bool {
        let field = self.path.iter().fold(object, |value, key| &value[key]);
        let text = || field.as_str().map_or_else(|| field.to_string(), str::to_lowercase);
        let order = field.as_i64().zip(self.value.parse::<i64>().ok()).map(|(own, wanted)| own.cmp(&wanted));
        match self.operator {
            ":" | "=" => text() == self.value,
            "~" => field.is_string() && text().contains(&self.value),
            ">" => order.is_some_and(|order| order.is_gt()),
            ">=" => order.is_some_and(|order| order.is_ge()),
            "<" => order.is_some_and(|order| order.is_lt()),
            _ => order.is_some_and(|order| order.is_le()),
        }
    }
}

fn unquote(text: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

fn invalid(message: impl Into<String>) -> ApiError {
    ApiError::invalid("query", message)
}
