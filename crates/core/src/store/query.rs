use std::borrow::Cow;

use sqlx::any::{AnyArguments, AnyRow};
use sqlx::{Any, Arguments, Decode, FromRow, Row, Type};

use super::column::without_nul;
use super::dialect::Values;
use super::{Db, Param};
use crate::{Error, Result};

/// A statement with `$1` parameters and the `@` fragments of `dialect`. Users' text goes in through
/// `bind` and `texts`, never into the statement.
pub fn sql(text: impl Into<Cow<'static, str>>) -> Query {
    Query { text: text.into(), params: Vec::new(), batch: Vec::new() }
}

#[must_use]
pub struct Query {
    text: Cow<'static, str>,
    params: Vec<Param>,
    batch: Vec<(&'static str, Values)>,
}

impl Query {
    pub fn bind(mut self, value: impl Into<Param>) -> Self {
        self.params.push(value.into());
        self
    }

    /// Adds a BIGINT column for `@batch` or `@in(name)`. One statement uses one of the two.
    pub fn ints(mut self, name: &'static str, values: impl IntoIterator<Item: Into<Option<i64>>>) -> Self {
        self.batch.push((name, Values::Ints(values.into_iter().map(Into::into).collect())));
        self
    }

    /// Adds a TEXT column for `@batch` or `@in(name)`.
    pub fn texts(
        mut self,
        name: &'static str,
        values: impl IntoIterator<Item: Into<Option<String>>>,
    ) -> Self {
        let values = values.into_iter().map(|value| value.into().map(without_nul));
        self.batch.push((name, Values::Texts(values.collect())));
        self
    }

    /// Returns the number of rows changed.
    pub async fn execute(self, db: &mut Db) -> Result<u64> {
        let (text, arguments) = self.render(db)?;
        db.execute(text, arguments).await
    }

    pub async fn all<T: for<'r> FromRow<'r, AnyRow>>(self, db: &mut Db) -> Result<Vec<T>> {
        self.rows(db).await?.iter().map(|row| T::from_row(row).map_err(unreadable)).collect()
    }

    pub async fn optional<T: for<'r> FromRow<'r, AnyRow>>(self, db: &mut Db) -> Result<Option<T>> {
        Ok(self.all(db).await?.into_iter().next())
    }

    pub async fn one<T: for<'r> FromRow<'r, AnyRow>>(self, db: &mut Db) -> Result<T> {
        self.optional(db).await?.ok_or_else(|| unreadable(sqlx::Error::RowNotFound))
    }

    /// The first column of every row.
    pub async fn values<T: for<'r> Decode<'r, Any> + Type<Any>>(self, db: &mut Db) -> Result<Vec<T>> {
        self.rows(db).await?.iter().map(|row| row.try_get(0).map_err(unreadable)).collect()
    }

    pub async fn optional_value<T: for<'r> Decode<'r, Any> + Type<Any>>(
        self,
        db: &mut Db,
    ) -> Result<Option<T>> {
        Ok(self.values(db).await?.into_iter().next())
    }

    pub async fn value<T: for<'r> Decode<'r, Any> + Type<Any>>(self, db: &mut Db) -> Result<T> {
        self.optional_value(db).await?.ok_or_else(|| unreadable(sqlx::Error::RowNotFound))
    }

    async fn rows(self, db: &mut Db) -> Result<Vec<AnyRow>> {
        let (text, arguments) = self.render(db)?;
        db.fetch(text, arguments).await
    }

    fn render(mut self, db: &Db) -> Result<(String, AnyArguments)> {
        let engine = db.engine();
        let mut pieces = self.text.split('@');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, mut rest) =
                piece.split_at(piece.find(|c: char| !c.is_alphabetic() && c != '_').unwrap_or(piece.len()));
            let mut argument = || {
                let argument;
                (argument, rest) = rest.trim_start_matches('(').split_once(')').unwrap_or_default();
                argument
            };
            let next_param = self.params.len() + 1;
            let fragment = match name {
                "now" => db.now_sql(),
                "lock" => engine.lock(false).to_owned(),
                "lock_or_skip" => engine.lock(true).to_owned(),
                "share" => engine.share().to_owned(),
                "bytes" => engine.bytes(argument()),
                "in" => {
                    let wanted = argument();
                    let column = self.batch.iter().find(|(name, _)| *name == wanted);
                    let (_, values) =
                        column.ok_or_else(|| Error::fault(format!("No batch column `{wanted}`")))?;
                    let (fragment, param) = engine.among(values, next_param);
                    self.params.push(Param::Text(Some(param)));
                    fragment
                }
                "batch" => {
                    if self.batch.windows(2).any(|pair| pair[0].1.len() != pair[1].1.len()) {
                        return Err(Error::fault("A batch's columns differ in length"));
                    }
                    let (fragment, params) = engine.batch(&self.batch, next_param);
                    self.params.extend(params.into_iter().map(|param| Param::Text(Some(param))));
                    fragment
                }
                // Part of a literal, such as an email address.
                _ => format!("@{name}"),
            };
            text.push_str(&fragment);
            text.push_str(rest);
        }
        // SQLite would take a missing parameter as NULL.
        if text.contains(&format!("${}", self.params.len() + 1)) {
            return Err(Error::fault(format!("A parameter is missing from: {}", self.text)));
        }
        let mut arguments = AnyArguments::default();
        for param in self.params {
            match param {
                Param::Int(value) => arguments.add(value),
                Param::Text(value) => arguments.add(value),
            }
            .map_err(|error| Error::fault(error.to_string()))?;
        }
        Ok((text, arguments))
    }
}

fn unreadable(error: sqlx::Error) -> Error {
    Error::fault(format!("A row cannot be read: {error}"))
}
