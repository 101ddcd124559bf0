//! A request's parameters, in Stripe's bracketed form encoding.

use url::form_urlencoded;

use crate::stripe::error::{ApiError, Result};
use crate::stripe::objects::Metadata;

/// Sorted by name, so that equal requests compare equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Params(Vec<(String, String)>);

impl Params {
    pub fn parse(query: &str, body: &[u8]) -> Self {
        let pairs = form_urlencoded::parse(query.as_bytes()).chain(form_urlencoded::parse(body));
        let mut pairs: Vec<_> = pairs.map(|(name, value)| (name.into_owned(), value.into_owned())).collect();
        pairs.sort();
        Self(pairs)
    }

    /// The names sent, without their brackets.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|(name, _)| name.split('[').next())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(sent, _)| sent == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(str::to_owned)
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| ApiError::missing(name))
    }

    /// Whether a filter is absent or equals `value`.
    pub fn allows<'a>(&self, name: &str, value: impl Into<Option<&'a str>>) -> bool {
        self.get(name).is_none_or(|wanted| Some(wanted) == value.into())
    }

    pub fn integer(&self, name: &str) -> Result<Option<i64>> {
        let invalid = |text| {
            ApiError::invalid(name, format!("Invalid integer: {text}")).code("parameter_invalid_integer")
        };
        self.get(name).map(|text| text.parse().map_err(|_| invalid(text))).transpose()
    }

    /// Within the eight digits that Stripe allows an amount.
    pub fn positive(&self, name: &str) -> Result<Option<i64>> {
        match self.integer(name)? {
            Some(..=0 | 100_000_000..) => Err(ApiError::invalid(name, "Must be from 1 to 99999999.")),
            number => Ok(number),
        }
    }

    pub fn one_of(&self, name: &str, choices: &[&'static str]) -> Result<Option<&'static str>> {
        let invalid =
            || ApiError::invalid(name, format!("Invalid {name}: must be one of {}", choices.join(", ")));
        let choose = |sent| choices.iter().copied().find(|choice| *choice == sent).ok_or_else(invalid);
        self.get(name).map(choose).transpose()
    }

    /// The values of `name[]` or of `name[0]`, `name[1]` and so on.
    pub fn array<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.entries(name).map(|(_, value)| value)
    }

    pub fn metadata(&self, name: &str) -> Result<Metadata> {
        let metadata: Metadata = self.entries(name).map(|(key, value)| (key.into(), value.into())).collect();
        let too_long =
            |(key, value): (&String, &String)| key.chars().count() > 40 || value.chars().count() > 500;
        if metadata.len() > 50 || metadata.iter().any(too_long) {
            let limits = "Metadata takes up to 50 keys of 40 characters, with values of 500 characters.";
            return Err(ApiError::invalid(name, limits));
        }
        Ok(metadata)
    }

    fn entries<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().filter_map(move |(sent, value)| {
            Some((sent.strip_prefix(name)?.strip_prefix('[')?.strip_suffix(']')?, value.as_str()))
        })
    }
}
