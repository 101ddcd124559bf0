use serde::Deserialize;

use super::{HttpUrl, Name, SecretEnv};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [profile] section")]
pub struct ProfileSettings {
    /// Unset: the file's name.
    pub name: Option<Name>,
    /// Marks every screen and confirmation.
    pub production: bool,
    /// Whether secrets that the environment lacks are looked for in the keychain.
    pub keychain: bool,
    /// Set: the window talks to this team server, and to no database.
    pub server: Option<HttpUrl>,
    pub token_env: Option<SecretEnv>,
}
