//! A database's address as a person gives it, with the password taken out.

use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};

use super::Location;
use crate::{Error, Result};

impl Location {
    /// Also takes what frameworks' settings hold: a bare path, Prisma's `file:` and Rails's `sqlite3:`.
    /// A relative path starts at `folder`.
    pub fn typed(text: &str, folder: &Path) -> Result<Self> {
        let text = text.trim().trim_start_matches("DATABASE_URL=").trim_matches(['"', '\'']);
        if text.is_empty() {
            return Err(Error::invalid("Give the database's address."));
        }
        let path = ["file:", "sqlite3:"].iter().find_map(|scheme| text.strip_prefix(scheme));
        // Other kinds of connection string may hold a password, which a path's error would print.
        let is_path = !text.contains(['=', '@'])
            && !text.contains("://")
            && !text.to_lowercase().starts_with("sqlite:");
        let text = path.or(is_path.then_some(text)).map_or(text.into(), |path| format!("sqlite:{path}"));
        let location =
            Self::try_from(text).map_err(|mistake| Error::invalid(format!("Not usable: {mistake}.")))?;
        Ok(match (location, directories::BaseDirs::new()) {
            (Self::Sqlite(path), Some(folders)) if path.starts_with("~") => Self::Sqlite(
                folders.home_dir().join(path.components().skip(1).collect::<std::path::PathBuf>()),
            ),
            (location, _) => location.relative_to(folder),
        })
    }

    /// The same place without its password, and that password.
    pub fn split_password(&self) -> (Self, Option<SecretString>) {
        let Self::Postgres(url) = self else { return (self.clone(), None) };
        let (passwords, options): (Vec<_>, Vec<_>) =
            url.query_pairs().partition(|(key, _)| key.contains("password"));
        let as_option = passwords.iter().rfind(|(key, _)| key == "password").map(|(_, value)| value.clone());
        let password = as_option.or(url.password().map(|text| percent_decode_str(text).decode_utf8_lossy()));
        let mut bare = url.clone();
        let _ = bare.set_password(None);
        if !passwords.is_empty() {
            bare.set_query(None);
            if !options.is_empty() {
                bare.query_pairs_mut().extend_pairs(options);
            }
        }
        (Self::Postgres(bare), password.map(|password| password.as_ref().into()))
    }

    pub fn with_password(self, password: &SecretString) -> Self {
        let Self::Postgres(mut url) = self.split_password().0 else { return self };
        let encoded = utf8_percent_encode(password.expose_secret(), NON_ALPHANUMERIC).to_string();
        // An address without a host has no place for a login.
        if url.set_password(Some(&encoded)).is_err() {
            url.query_pairs_mut().append_pair("password", password.expose_secret());
        }
        Self::Postgres(url)
    }

    /// As a config writes it: with its options, and without its password.
    pub fn written(&self) -> String {
        match self.split_password().0 {
            Self::Sqlite(path) => format!("sqlite://{}", path.display()),
            Self::Postgres(url) => url.into(),
        }
    }

    /// Whether a password that was given for one may be sent to the other.
    pub fn has_login_of(&self, other: &Self) -> bool {
        let login = |url: &url::Url| {
            let moves = |key: &str| ["host", "hostaddr", "port", "user"].contains(&key);
            let options: Vec<_> = url.query_pairs().into_owned().filter(|(key, _)| moves(key)).collect();
            (url.host_str().map(str::to_lowercase), url.port(), url.username().to_owned(), options)
        };
        matches!((self, other), (Self::Postgres(one), Self::Postgres(other)) if login(one) == login(other))
    }
}
