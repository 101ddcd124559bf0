//! The words that tell of a customer, and how they are taken out of text.

use std::cmp::Reverse;

use serde_json::Value;

use crate::erased::ERASED;
use crate::payments::Charge;

/// The fields of stored JSON that hold sentences. A name could equal a step's or a state's, so the rest are left alone.
const SENTENCES: &[&str] = &[
    "why",
    "because",
    "closing",
    "history",
    "note",
    "obstacle",
    "decline",
    "reason",
    "scope",
    "examples",
    "error",
    "ordering_key",
    "unreadable",
];

/// All in lower case, longest first.
#[derive(Default)]
pub(super) struct Words {
    /// Each points to this customer wherever it stands: an address, a full name, Stripe's id for them.
    telling: Vec<String>,
    /// Also a first name and card digits, which are theirs only in text that is about them.
    all: Vec<String>,
}

impl Words {
    pub fn of_address(email: &str) -> Self {
        let mut words = Self::default();
        let in_url = email.replace('+', "%2b").replace('@', "%40");
        for spelling in [email, &in_url, &email.replace('@', "\\u0040"), &email.replace('+', "\\u002b")] {
            words.add(spelling, true);
        }
        words
    }

    pub fn add_payer(&mut self, charge: &Charge) {
        if let Some(name) = &charge.name {
            self.add(name, name.split_whitespace().count() > 1);
            name.split_whitespace()
                .filter(|part| part.chars().count() > 2)
                .for_each(|part| self.add(part, false));
        }
        [&charge.customer, &charge.fingerprint].into_iter().flatten().for_each(|id| self.add(id, true));
        [&charge.email, &charge.last4, &charge.wallet_last4]
            .into_iter()
            .flatten()
            .for_each(|word| self.add(word, false));
    }

    pub fn add(&mut self, word: &str, is_telling: bool) {
        let word = word.trim().to_lowercase();
        for list in [Some(&mut self.all), is_telling.then_some(&mut self.telling)].into_iter().flatten() {
            if !word.is_empty() && !list.contains(&word) {
                list.push(word.clone());
                list.sort_by_key(|word| Reverse(word.len()));
            }
        }
    }

    /// For `lower(text) LIKE`. They match too much and never too little: SQLite lowers only ASCII.
    pub fn patterns(&self) -> Vec<String> {
        let loose = |c: char| if c.is_ascii_alphanumeric() || c == '@' || c == '.' { c } else { '%' };
        self.telling.iter().map(|word| format!("%{}%", word.chars().map(loose).collect::<String>())).collect()
    }

    pub fn points_to_them(&self, text: &str) -> bool {
        replace(text, &self.telling).is_some()
    }

    /// `None` if the text has none of the words.
    pub fn erase(&self, text: &str) -> Option<String> {
        replace(text, &self.all)
    }

    /// True if it changed anything.
    pub fn erase_in_json(&self, json: &mut Value) -> bool {
        self.erase_below(json, false)
    }

    fn erase_below(&self, json: &mut Value, is_sentence: bool) -> bool {
        match json {
            Value::String(text) if is_sentence => self.erase(text).map(|erased| *text = erased).is_some(),
            // A history's entry is a time, a tone and a sentence, and a customer may be called Good.
            Value::Array(entry) if entry.first().is_some_and(Value::is_number) => {
                entry.last_mut().is_some_and(|last| self.erase_below(last, is_sentence))
            }
            Value::Array(values) => {
                values
                    .iter_mut()
                    .map(|value| self.erase_below(value, is_sentence))
                    .filter(|changed| *changed)
                    .count()
                    > 0
            }
            Value::Object(fields) => {
                let each = fields
                    .iter_mut()
                    .map(|(name, value)| self.erase_below(value, SENTENCES.contains(&name.as_str())));
                each.filter(|changed| *changed).count() > 0
            }
            _ => false,
        }
    }
}

fn replace(text: &str, words: &[String]) -> Option<String> {
    let (mut erased, mut kept_from) = (String::new(), 0);
    for (at, _) in text.char_indices() {
        if at < kept_from || runs_on(text[..at].chars().rev()) && !ends_with_escape(&text[..at]) {
            continue;
        }
        let is_whole = |length: &usize| !runs_on(text[at + length..].chars());
        if let Some(length) = words.iter().filter_map(|word| length_of(word, &text[at..])).find(is_whole) {
            erased += &text[kept_from..at];
            erased += ERASED;
            kept_from = at + length;
        }
    }
    (kept_from > 0).then(|| erased + &text[kept_from..])
}

/// How many bytes at the start of `text` spell `word`, in any letter case.
fn length_of(word: &str, text: &str) -> Option<usize> {
    let mut wanted = word.chars();
    for (at, letter) in text.char_indices() {
        let is_same = |lower: char, wanted: char| lower == wanted || (lower, wanted) == ('σ', 'ς');
        if !letter.to_lowercase().all(|lower| wanted.next().is_some_and(|wanted| is_same(lower, wanted))) {
            return None;
        }
        if wanted.as_str().is_empty() {
            return Some(at + letter.len_utf8());
        }
    }
    None
}

/// Whether the letters beside a match make it part of something longer, as ana@example.com is of
/// diana@example.com, of jo.ana@example.com and of ana@example.com.au.
fn runs_on(mut beside: impl Iterator<Item = char>) -> bool {
    match beside.next() {
        Some('.' | '_' | '+' | '@') => beside.next().is_some_and(|c| c.is_ascii_alphanumeric()),
        other => other.is_some_and(|c| c.is_ascii_alphanumeric()),
    }
}

fn ends_with_escape(text: &str) -> bool {
    ["\\n", "\\r", "\\t", "\\u003c", "%3A", "%3D", "%20"].iter().any(|escape| text.ends_with(escape))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_goes_however_it_is_spelt_and_a_longer_one_stays() {
        let words = Words::of_address("åna+1@example.com");
        for (text, erased) in [
            ("To ÅNA+1@Example.com.", "To [erased]."),
            (r#"{"to":"x\nåna+1@example.com"}"#, r#"{"to":"x\n[erased]"}"#),
            ("/?to=åna%2B1%40example.com&ticket-åna+1@example.com-2", "/?to=[erased]&ticket-[erased]-2"),
        ] {
            assert_eq!(words.erase(text).unwrap(), erased);
        }
        for other in
            ["diåna+1@example.com", "jo.åna+1@example.com", "åna+1@example.com.au", "åna+1@example.co"]
        {
            assert_eq!(words.erase(other), None);
        }
    }
}
