use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use url::Url;

use super::Engine;

/// Where the database is. Printing it never shows the password.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(Url),
}

impl Location {
    pub fn engine(&self) -> Engine {
        match self {
            Self::Sqlite(_) => Engine::Sqlite,
            Self::Postgres(_) => Engine::Postgres,
        }
    }

    pub fn relative_to(self, folder: &Path) -> Self {
        match self {
            Self::Sqlite(path) => Self::Sqlite(folder.join(path)),
            postgres => postgres,
        }
    }

    /// The address as the driver takes it, password included.
    pub(super) fn url(&self) -> String {
        match self {
            Self::Postgres(url) => url.to_string(),
            Self::Sqlite(path) => {
                let encoded: String =
                    url::form_urlencoded::byte_serialize(path.as_os_str().as_encoded_bytes()).collect();
                format!("sqlite:{}", encoded.replace('+', "%20"))
            }
        }
    }
}

impl TryFrom<String> for Location {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        let (scheme, rest) = text.split_once(':').unwrap_or_default();
        match scheme.to_ascii_lowercase().as_str() {
            "postgres" | "postgresql" => Url::parse(text).map(Self::Postgres).map_err(|error| {
                format!("the database address is not valid ({error}); percent-encode any / ? # in a password")
            }),
            "sqlite" => match rest.strip_prefix("//").unwrap_or(rest) {
                "" | ":memory:" => Err("name a SQLite file, such as \"sqlite://ops.db\"".into()),
                path if path.contains('?') => Err("a SQLite address takes no options after `?`".into()),
                path => Ok(Self::Sqlite(path.into())),
            },
            _ => Err("the database address must start with postgres:// or sqlite://".into()),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(f, "{}", path.display()),
            Self::Postgres(url) => {
                let mut shown = url.clone();
                let _ = shown.set_password(None);
                shown.set_query(None);
                shown.set_fragment(None);
                write!(f, "{shown}")
            }
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
