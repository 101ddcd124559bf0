//! Personal tokens. They are made and revoked with the database's password alone: an admin who could make
//! them through the server could be their own second approver.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;
use uuid::Uuid;

use super::TeamRole;
use crate::cause::readable;
use crate::digest::digest;
use crate::store::{Db, Store, sql};
use crate::time::Timestamp;
use crate::{Error, ErrorCode, Result};

const PREFIX: &str = "unstuck_";
const SECRET_CHARS: usize = 64;
const COLUMNS: &str = "CAST(id AS TEXT) AS id, holder AS name, role, created_at, created_by, revoked_at, revoked_by, \
    CASE WHEN revoked_at IS NULL THEN 'active' ELSE 'revoked' END AS state";

#[derive(Debug, Clone, Serialize, sqlx::FromRow)]
pub struct Token {
    pub id: String,
    pub name: String,
    pub role: TeamRole,
    pub state: String,
    pub created_at: Timestamp,
    pub created_by: String,
    pub revoked_at: Option<Timestamp>,
    pub revoked_by: Option<String>,
}

/// Whoever has shown a valid token.
#[derive(Debug, Clone)]
pub struct Holder {
    pub token_id: i64,
    pub name: String,
    pub role: TeamRole,
    /// Since this token's last write, on any server.
    pub since_write: Duration,
}

/// All that is kept of a token.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TokenDigest(String);

impl TokenDigest {
    /// `None` for text that cannot be a token.
    pub fn of(text: &str) -> Option<Self> {
        let token = text.trim();
        token.strip_prefix(PREFIX).filter(|secret| secret.len() == SECRET_CHARS).map(|_| Self(digest(token)))
    }
}

/// The secret is given this once.
pub async fn create(store: &Store, actor: &str, name: &str, role: TeamRole) -> Result<(Token, SecretString)> {
    let name = holder_name(name)?;
    // Each holds 122 bits from the system's random source.
    let secret =
        SecretString::from(format!("{PREFIX}{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple()));
    let creating = sql(format!(
        "INSERT INTO unstuck_tokens (digest, holder, role, created_at, created_by) VALUES ($1, $2, $3, @now, $4)
         RETURNING {COLUMNS}"
    ));
    let mut tx = store.write().await?;
    let token =
        creating.bind(digest(secret.expose_secret())).bind(name).bind(role).bind(actor).one(&mut tx).await?;
    tx.commit().await?;
    Ok((token, secret))
}

pub async fn list(db: &mut Db) -> Result<Vec<Token>> {
    sql(format!("SELECT {COLUMNS} FROM unstuck_tokens ORDER BY holder, unstuck_tokens.id")).all(db).await
}

/// Revokes the token with this id, or all that have this name. Gives them, also if they were revoked before.
pub async fn revoke(store: &Store, actor: &str, id_or_name: &str) -> Result<Vec<Token>> {
    let revoking = sql(format!(
        "UPDATE unstuck_tokens SET revoked_at = coalesce(revoked_at, @now), revoked_by = coalesce(revoked_by, $1)
         WHERE CAST(id AS TEXT) = $2 OR holder = $2 OR digest = $3 RETURNING {COLUMNS}"
    ));
    let revoking = revoking.bind(actor).bind(one_spelling(id_or_name)).bind(digest(id_or_name.trim()));
    let mut tx = store.write().await?;
    let revoked = revoking.all(&mut tx).await?;
    tx.commit().await?;
    if revoked.is_empty() {
        let message = "No token has that id or name. `unstuck token list` shows them.";
        return Err(Error::new(ErrorCode::NotFound, message));
    }
    Ok(revoked)
}

pub async fn valid(db: &mut Db) -> Result<Vec<TokenDigest>> {
    let digests = sql("SELECT digest FROM unstuck_tokens WHERE revoked_at IS NULL").values(db).await?;
    Ok(digests.into_iter().map(TokenDigest).collect())
}

pub async fn holder(db: &mut Db, token: &TokenDigest) -> Result<Option<Holder>> {
    let found = sql(
        "SELECT id, holder, role, wrote_at, @now FROM unstuck_tokens WHERE digest = $1 AND revoked_at IS NULL",
    );
    let found = found.bind(&token.0).optional::<(i64, String, TeamRole, Timestamp, Timestamp)>(db).await?;
    Ok(found.map(|(token_id, name, role, wrote_at, now)| Holder {
        token_id,
        name,
        role,
        since_write: now.since(wrote_at),
    }))
}

/// Call it after a write has committed, and before its sender hears of that.
pub async fn note_write(store: &Store, token_id: i64) -> Result<()> {
    let mut tx = store.write().await?;
    sql("UPDATE unstuck_tokens SET wrote_at = @now WHERE id = $1").bind(token_id).execute(&mut tx).await?;
    tx.commit().await
}

/// The roles of a person's tokens that still work.
pub async fn roles_of(db: &mut Db, name: &str) -> Result<Vec<TeamRole>> {
    sql("SELECT role FROM unstuck_tokens WHERE holder = $1 AND revoked_at IS NULL")
        .bind(name)
        .values(db)
        .await
}

/// "Ana" and "ana " must be one person, or she could approve her own refund.
fn one_spelling(name: &str) -> String {
    readable(name).nfkc().collect::<String>().to_lowercase()
}

fn holder_name(typed: &str) -> Result<String> {
    let name = one_spelling(typed);
    let plain = name.chars().all(|c| c.is_alphanumeric() || " -_.@+'".contains(c));
    if plain && name.chars().count() <= 100 && name.contains(char::is_alphabetic) && !name.starts_with(PREFIX)
    {
        return Ok(name);
    }
    Err(Error::invalid(
        "Name the token after its person or application: up to 100 letters, digits, spaces and - _ . @ + ', \
         with at least one letter.",
    ))
}
