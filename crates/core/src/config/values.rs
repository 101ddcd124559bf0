//! The kinds of value that several config sections take. Each checks itself as it is read, so that the
//! error carries its line.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use url::{Host, Url};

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
