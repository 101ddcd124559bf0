//! Amounts stay in Stripe's own minor units. Only this file knows where the decimal point goes.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Stripe's exponents, which are not ISO 4217's.
const NO_DECIMALS: &[&str] = &[
    "bif", "clp", "djf", "gnf", "jpy", "kmf", "krw", "mga", "pyg", "rwf", "vnd", "vuv", "xaf", "xof", "xpf",
];
const THREE_DECIMALS: &[&str] = &["bhd", "jod", "kwd", "omr", "tnd"];
/// Sent times 100, though people count them in whole units.
const WHOLE_UNITS: &[&str] = &["isk", "ugx"];
const SYMBOLS: &[(&str, &str)] = &[("usd", "$"), ("eur", "€"), ("gbp", "£"), ("jpy", "¥")];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Money {
    /// In Stripe's minor units. Show `text` instead.
    pub amount: i64,
    /// In lower case.
    pub currency: String,
    /// Such as "$42.00", "¥4,200" or "KWD 4.200".
    pub text: String,
}

impl Money {
    pub fn new(amount: i64, currency: &str) -> Self {
        let currency = currency.trim().to_lowercase();
        let decimals = decimals(&currency);
        let unit = 10_u64.pow(decimals);
        let (whole, fraction) = (amount.unsigned_abs() / unit, amount.unsigned_abs() % unit);
        let symbol = SYMBOLS.iter().find(|(code, _)| *code == currency);
        let prefix =
            symbol.map_or_else(|| format!("{} ", currency.to_uppercase()), |(_, sign)| (*sign).into());
        let mut text =
            format!("{}{prefix}{}", if amount < 0 { "-" } else { "" }, crate::cause::grouped(whole));
        if decimals > 0 && !(fraction == 0 && WHOLE_UNITS.contains(&&*currency)) {
            text += &format!(".{fraction:0width$}", width = decimals as usize);
        }
        Self { amount, currency, text }
    }

    /// One sum for each currency that has one, in the order of their codes.
    pub fn totals<'a>(amounts: impl IntoIterator<Item = (i64, &'a str)>) -> Vec<Self> {
        let mut sums = BTreeMap::<_, i64>::new();
        for (amount, currency) in amounts.into_iter().filter(|(amount, _)| *amount != 0) {
            let sum = sums.entry(currency).or_default();
            *sum = sum.saturating_add(amount);
        }
        sums.into_iter().map(|(currency, amount)| Self::new(amount, currency)).collect()
    }

    /// "$42.00 and ¥500".
    pub fn in_words(totals: &[Self]) -> String {
        totals.iter().map(|money| &*money.text).collect::<Vec<_>>().join(" and ")
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub fn decimals(currency: &str) -> u32 {
    match currency {
        code if NO_DECIMALS.contains(&code) => 0,
        code if THREE_DECIMALS.contains(&code) => 3,
        _ => 2,
    }
}

/// An amount as a person typed it: "42", "$42.00", "42,00 €", "4.200 kwd".
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TypedAmount {
    /// Every way to read the number, in thousandths of a unit: "4.200" is 4.2 or 4,200.
    readings: Vec<i64>,
    currency: Option<String>,
    /// The decimals of the currencies that it can be in.
    exponents: Vec<u32>,
}

impl TypedAmount {
    pub fn parse(text: &str) -> Option<Self> {
        let text: String = text.to_lowercase().split_whitespace().collect();
        let is_number = |c: char| c.is_ascii_digit() || ".,'".contains(c);
        let (before, rest) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
        let (number, after) = rest.split_at(rest.find(|c| !is_number(c)).unwrap_or(rest.len()));
        let mark = format!("{before}{after}");
        let currency: Option<String> = match mark.trim_matches(['$', '.']) {
            // Dollars and crowns are several currencies each.
            "" | "kr" | "us" => None,
            "€" => Some("eur".into()),
            "£" => Some("gbp".into()),
            "¥" | "yen" | "円" => Some("jpy".into()),
            code if code.len() == 3 && code.chars().all(|c| c.is_ascii_lowercase()) => Some(code.into()),
            _ => return None,
        };
        let number = number.trim_end_matches(['.', ',']);
        let with_fraction = number.rsplit_once(['.', ',']).and_then(|(whole, fraction)| {
            let thousandths =
                format!("{fraction:0<3}").parse::<i64>().ok().filter(|_| fraction.len() <= 3)?;
            whole_in_thousandths(whole)?.checked_add(thousandths)
        });
        let readings: Vec<_> = [whole_in_thousandths(number), with_fraction].into_iter().flatten().collect();
        let exponents = match &currency {
            Some(code) => vec![decimals(code)],
            None if mark.is_empty() => vec![0, 2, 3],
            None if mark.contains('$') => vec![0, 2],
            None => vec![2],
        };
        (!readings.is_empty()).then_some(Self { readings, currency, exponents })
    }

    /// Every number of minor units that it could be, in some currency.
    pub fn candidates(&self) -> Vec<i64> {
        self.meanings().map(|(amount, _)| amount).collect()
    }

    /// An SQL condition on the columns `amount` and `currency`. It holds only digits and three-letter codes.
    /// `None` if no currency has such an amount, as with "¥4.5".
    pub fn conditions(&self) -> Vec<String> {
        let list = |codes: &[&str]| format!("('{}')", codes.join("', '"));
        let currencies = |decimals| match (&self.currency, decimals) {
            (Some(code), _) => format!("= '{code}'"),
            (None, 0) => format!("IN {}", list(NO_DECIMALS)),
            (None, 3) => format!("IN {}", list(THREE_DECIMALS)),
            (None, _) => format!("NOT IN {}", list(&[NO_DECIMALS, THREE_DECIMALS].concat())),
        };
        self.meanings()
            .map(|(amount, decimals)| format!("amount = {amount} AND currency {}", currencies(decimals)))
            .collect()
    }

    /// Pairs of minor units and the decimals of the currencies in which it would be that many.
    fn meanings(&self) -> impl Iterator<Item = (i64, u32)> {
        self.exponents.iter().flat_map(|&decimals| {
            let unit = 10_i64.pow(3 - decimals);
            self.readings
                .iter()
                .filter(move |reading| *reading % unit == 0)
                .map(move |reading| (reading / unit, decimals))
        })
    }
}

/// Separators count only between groups: "1,204" and "1,00,000", but not "42,00".
fn whole_in_thousandths(number: &str) -> Option<i64> {
    let is_separator = |c: char| !c.is_ascii_digit();
    if number.rsplit_once(is_separator).is_some_and(|(_, last)| last.len() != 3) {
        return None;
    }
    number.replace(is_separator, "").parse::<i64>().ok()?.checked_mul(1000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_currency_shows_with_stripes_exponent() {
        for (amount, currency, text) in [
            (4200, "usd", "$42.00"),
            (123_456_705, " EUR ", "€1,234,567.05"),
            (4200, "jpy", "¥4,200"),
            (4200, "kwd", "KWD 4.200"),
            (420_000, "isk", "ISK 4,200"),
            (420_050, "isk", "ISK 4,200.50"),
            (500_000, "ugx", "UGX 5,000"),
            (4200, "mga", "MGA 4,200"),
            (-5, "cad", "-CAD 0.05"),
        ] {
            assert_eq!(Money::new(amount, currency).text, text);
        }
    }

    #[test]
    fn typed_amounts_match_what_they_say_and_nothing_else() {
        let is = |text, amount, currency| {
            let typed = TypedAmount::parse(text).unwrap();
            typed.currency.as_ref().is_none_or(|own| own == currency)
                && typed.meanings().any(|own| own == (amount, decimals(currency)))
        };
        for (text, amount, currency) in [
            ("42", 4200, "usd"),
            (" $ 42.00", 4200, "cad"),
            ("42,5 €", 4250, "eur"),
            ("1.204,50", 120_450, "eur"),
            ("1 204.50 USD", 120_450, "usd"),
            ("¥4,200", 4200, "jpy"),
            ("KWD 4.200", 4200, "kwd"),
            ("4.2", 4200, "kwd"),
            ("4.200 kr.", 420_000, "isk"),
        ] {
            assert!(is(text, amount, currency), "{text}");
        }
        for (text, amount, currency) in
            [("42", 4200, "jpy"), ("4200", 4200, "usd"), ("42,00", 420_000, "usd"), ("€42", 4200, "usd")]
        {
            assert!(!is(text, amount, currency), "{text}");
        }
        for text in ["", "ord_42", "4x2", "99999999999999999999", "1.2345"] {
            assert_eq!(TypedAmount::parse(text), None, "{text}");
        }
    }
}
