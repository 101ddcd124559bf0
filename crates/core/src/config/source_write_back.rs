//! How a person's command reaches a source. Nothing is written for a verb that is not set here.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::source_sql::{self, Piece};
use super::{Field, LinkTemplate, SecretEnv, Source, SourceKind};
use crate::item::Verb;
use crate::store::Location;

/// What a statement may name besides the mapped columns. The last two come from an order's payment.
const OTHER_PLACEHOLDERS: [&str; 4] = ["actor", "reason", "charge", "payment_intent"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [source.write_back] section")]
pub struct WriteBacks {
    pub retry: Option<WriteBack>,
    pub fail: Option<WriteBack>,
    pub reconcile: Option<WriteBack>,
    pub compensate: Option<WriteBack>,
    /// Holds a bearer token for the calls.
    pub token_env: Option<SecretEnv>,
    /// A login that may write, if the source's own may not.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "address")]
    pub database: Option<Location>,
    pub password_env: Option<SecretEnv>,
}

#[derive(Debug, Clone)]
pub enum WriteBack {
    /// Written `true`: the preset's own statement.
    Preset,
    /// `idempotent` is the endpoint's promise to act once for each `Idempotency-Key`.
    Call { url: LinkTemplate, idempotent: bool },
    /// One transaction. The first statement is the guard.
    Sql(Vec<String>),
}

impl WriteBacks {
    pub fn each(&self) -> impl Iterator<Item = (Verb, &WriteBack)> {
        let all = [
            (Verb::Retry, &self.retry),
            (Verb::Fail, &self.fail),
            (Verb::Reconcile, &self.reconcile),
            (Verb::Compensate, &self.compensate),
        ];
        all.into_iter().filter_map(|(verb, write_back)| Some((verb, write_back.as_ref()?)))
    }

    pub fn is_empty(&self) -> bool {
        self.each().next().is_none()
    }

    pub(super) fn check(&self, source: &Source) -> Result<(), String> {
        if source.link.as_ref().is_some_and(LinkTemplate::has_login) {
            return Err("has a login in its `link`, which everyone would see".into());
        }
        if self.database.as_ref().is_some_and(|own| own.engine() != source.database.engine()) {
            return Err("writes back to another kind of database than it reads".into());
        }
        for (verb, write_back) in self.each() {
            let checked = match write_back {
                _ if source.kind() != SourceKind::Orders && !matches!(verb, Verb::Retry | Verb::Fail) => {
                    Err("that only orders can have".into())
                }
                WriteBack::Preset => Err("of `true`, which needs a `preset`: give a `url` or `sql`".into()),
                WriteBack::Call { .. } => Ok(()),
                WriteBack::Sql(statements) => check_statements(statements, source),
            };
            checked.map_err(|why| format!("has a `{verb}` write-back {why}"))?;
        }
        Ok(())
    }
}

impl WriteBack {
    /// Whether sending it again can do no harm if the first one took effect.
    pub fn is_safe_to_repeat(&self) -> bool {
        match self {
            Self::Preset => false,
            Self::Call { idempotent, .. } => *idempotent,
            Self::Sql(statements) => guard(statements)
                .iter()
                .any(|name| [Field::Attempts, Field::UpdatedAt].map(Field::as_str).contains(name)),
        }
    }
}

/// The placeholders after the first statement's last `WHERE` outside brackets.
fn guard(statements: &[String]) -> Vec<&str> {
    let (mut depth, mut found) = (0, None);
    for piece in statements.first().and_then(|first| source_sql::pieces(first).ok()).unwrap_or_default() {
        match piece {
            Piece::Other("(") => depth += 1,
            Piece::Other(")") => depth -= 1,
            Piece::Word(word) if depth == 0 && word.eq_ignore_ascii_case("where") => found = Some(Vec::new()),
            Piece::Placeholder(name) => found.iter_mut().for_each(|names| names.push(name)),
            _ => {}
        }
    }
    found.unwrap_or_default()
}

fn check_statements(statements: &[String], source: &Source) -> Result<(), String> {
    let mapped = source.columns.keys().filter(|field| **field != Field::Payload).map(|field| field.as_str());
    let others =
        if source.kind() == SourceKind::Orders { &OTHER_PLACEHOLDERS[..] } else { &OTHER_PLACEHOLDERS[..2] };
    let known: Vec<_> = mapped.chain(others.iter().copied()).collect();
    for statement in statements {
        source_sql::single(statement)?;
        for piece in source_sql::pieces(statement)? {
            if let Piece::Placeholder(name) = piece
                && !known.contains(&name)
            {
                return Err(format!("with `:{name}`, which is none of :{}", known.join(", :")));
            }
        }
    }
    if !guard(statements).contains(&Field::Id.as_str()) {
        return Err(
            "whose first statement lacks a guard such as `WHERE id = :id AND attempts = :attempts`".into()
        );
    }
    Ok(())
}

fn address<S: Serializer>(location: &Option<Location>, serializer: S) -> Result<S::Ok, S::Error> {
    match location {
        Some(location) => super::source_values::without_password(location, serializer),
        None => serializer.serialize_none(),
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    url: Option<LinkTemplate>,
    idempotent: Option<bool>,
    sql: Option<Statements>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "write one statement in quotes, or a list of them")]
enum Statements {
    One(String),
    Several(Vec<String>),
}

impl Serialize for WriteBack {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let written = match self.clone() {
            Self::Preset => return serializer.serialize_bool(true),
            Self::Call { url, idempotent } => {
                Written { url: Some(url), idempotent: Some(idempotent), sql: None }
            }
            Self::Sql(statements) => {
                Written { sql: Some(Statements::Several(statements)), ..Written::default() }
            }
        };
        written.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for WriteBack {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const FORMS: &str =
            "write { url = \"…\" } or { sql = \"…\" }, or `true` with a preset; leave it out to keep it off";
        let written: Written = match toml::Value::deserialize(deserializer)? {
            toml::Value::Boolean(true) => return Ok(Self::Preset),
            table @ toml::Value::Table(_) => {
                table.try_into().map_err(|error: toml::de::Error| de::Error::custom(error.message()))?
            }
            _ => Written::default(),
        };
        match (written.url, written.idempotent, written.sql) {
            (Some(url), idempotent, None) => Ok(Self::Call { url, idempotent: idempotent == Some(true) }),
            (None, None, Some(Statements::One(statement))) => Ok(Self::Sql(vec![statement])),
            (None, None, Some(Statements::Several(statements))) => Ok(Self::Sql(statements)),
            _ => Err(de::Error::custom(FORMS)),
        }
    }
}
