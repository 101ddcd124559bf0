//! Marks that keep erased customer data from being read in again, from Stripe or from a source. A mark covers
//! what existed when it was made, so a customer who comes back is a new customer.

use std::collections::HashMap;

use crate::Result;
use crate::cause::in_address;
use crate::digest::digest;
use crate::item::Kind;
use crate::store::{Db, Tx, sql};
use crate::time::Timestamp;

/// What stands where customer data stood.
pub const ERASED: &str = "[erased]";
pub const ERASED_PAYLOAD: &str = r#"{"erased":true}"#;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mark(String);

impl Mark {
    pub fn of_address(email: &str) -> Self {
        Self(digest(&email.trim().to_lowercase()))
    }

    pub fn of_item(kind: Kind, id: &str) -> Self {
        Self(digest(&format!("{kind} {id}")))
    }

    /// One for each email address in a text.
    pub fn all_in(text: &str) -> impl Iterator<Item = Self> {
        let words = text.split(|c| !in_address(c));
        words
            .filter(|word| word.contains('@'))
            .map(|word| Self::of_address(word.trim_matches(['.', '-', '\''])))
    }
}

pub async fn mark(tx: &mut Tx, marks: Vec<Mark>) -> Result<()> {
    sql("INSERT INTO unstuck_erased (digest, at) SELECT digest, @now FROM @batch WHERE true
         ON CONFLICT (digest) DO UPDATE SET at = excluded.at")
    .texts("digest", marks.into_iter().map(|mark| mark.0))
    .execute(tx)
    .await
    .map(drop)
}

/// For each record, given as its marks and when it was created: whether it has been erased.
pub async fn which(db: &mut Db, records: &[(Vec<Mark>, Timestamp)]) -> Result<Vec<bool>> {
    let wanted: Vec<_> = records.iter().flat_map(|(marks, _)| marks).map(|mark| mark.0.clone()).collect();
    if wanted.is_empty() {
        return Ok(vec![false; records.len()]);
    }
    let made = sql("SELECT digest, at FROM unstuck_erased WHERE digest @in(digest)").texts("digest", wanted);
    let made: HashMap<String, Timestamp> = made.all(db).await?.into_iter().collect();
    let is_covered = |mark: &Mark, created: &Timestamp| made.get(&mark.0).is_some_and(|at| created <= at);
    Ok(records.iter().map(|(marks, created)| marks.iter().any(|mark| is_covered(mark, created))).collect())
}
