use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, de};

/// A length of time above zero, such as "15s" or "2h 30m".
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "String")]
pub struct Span(pub Duration);

impl Span {
    const LONGEST: Self = Self::seconds(100 * 365 * 86_400);

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const EXAMPLE: &str =
            "write a duration in quotes and with its unit, such as \"500ms\", \"15s\" or \"2h\"";
        let text = String::deserialize(deserializer).map_err(|_| de::Error::custom(EXAMPLE))?;
        // The parser takes a capital M for months, which someone who types "15M" rarely means.
        if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
            return Err(de::Error::custom(format!(
                "`{text}` could mean minutes or months: write `m` or `months`"
            )));
        }
        match humantime::parse_duration(&text.to_lowercase()).map(Self) {
            Ok(span) if span.0 >= Duration::from_millis(1) && span <= Self::LONGEST => Ok(span),
            Ok(_) => Err(de::Error::custom(format!("`{text}` is not between 1 ms and 100 years"))),
            Err(_) => Err(de::Error::custom(format!("`{text}` is not a duration: {EXAMPLE}"))),
        }
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        humantime::format_duration(span.0).to_string()
    }
}
