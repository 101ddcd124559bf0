//! The kinds of value that several config sections take. Each checks itself as it is read, so that the
//! error carries its line.

use std::fmt;
use std::ops::Deref;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, de};
use unicode_normalization::UnicodeNormalization;
use url::{Host, Url};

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

/// The name of a definition. It appears in ids, so it is short and plain.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // Editors spell accents in two ways, and both must name the same thing.
        let name: String = text.trim().nfc().collect();
        let plain = name.chars().all(|c| c.is_alphanumeric() || " -_.".contains(c));
        if plain && (1..=100).contains(&name.chars().count()) {
            Ok(Self(name))
        } else {
            Err(format!("`{name}` cannot be a name: use 1 to 100 letters, digits, spaces, `-`, `_` and `.`"))
        }
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// An http or https address. Its path, query or login may be a secret, so it prints as its origin.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct HttpUrl(pub Url);

impl HttpUrl {
    pub fn is_on_this_machine(&self) -> bool {
        match self.0.host() {
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => ip.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
    }
}

impl TryFrom<String> for HttpUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match Url::parse(&text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Self(url)),
            Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
                Err("the address must start with http:// or https://".into())
            }
            Err(error) => Err(format!("the address is not valid: {error}")),
        }
    }
}

impl fmt::Display for HttpUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.origin().ascii_serialization())
    }
}

impl fmt::Debug for HttpUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
