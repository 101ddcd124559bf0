//! One call to a shop's endpoint, or one transaction in its database.

use secrecy::ExposeSecret;
use serde_json::json;

use super::{Intent, fingerprint};
use crate::Result;
use crate::call::{self, EXCERPT_BYTES, Failure};
use crate::config::source_sql::{self, literal};
use crate::config::{Field, LinkTemplate, WriteBack};
use crate::mirror::Row;
use crate::payments::Charge;
use crate::sources::connection::Connection;
use crate::sources::row::Raw;
use crate::sources::session::Session;
use crate::store::sql;

pub(super) struct Request<'a> {
    pub session: &'a Session,
    pub intent: &'a Intent,
    pub raw: &'a Raw,
    pub row: &'a Row,
    /// The one that pays for an order.
    pub charge: Option<&'a Charge>,
}

fn refused(cause: impl ToString) -> Failure {
    Failure::Refused { cause: cause.to_string() }
}

impl Request<'_> {
    pub async fn send(&self, how: &WriteBack) -> Result<Result<(), Failure>> {
        let mut tx = self.session.write().await?;
        let leaving =
            sql("UPDATE unstuck_write_backs SET sent = $3, cause = NULL WHERE source = $1 AND row_id = $2");
        leaving
            .bind(&self.session.shelf.source)
            .bind(&self.row.id)
            .bind(fingerprint(self.raw))
            .execute(&mut tx)
            .await?;
        tx.commit().await?;
        if !self.session.worker.may_act() {
            return Ok(Err(Failure::TryAgain {
                cause: "The agent was paused, or had lost its lease".into(),
                after: None,
            }));
        }
        Ok(match how {
            WriteBack::Call { url, idempotent } => self.call(url, *idempotent).await,
            WriteBack::Sql(statements) => self.run(statements).await,
            WriteBack::Preset => Err(refused("The source has no preset")),
        })
    }

    async fn call(&self, url: &LinkTemplate, idempotent: bool) -> Result<(), Failure> {
        let Self { session, intent, row, charge, .. } = self;
        let source = session.source();
        let url = url.with_id(&row.id).ok_or_else(|| refused("Its id cannot be put into an address"))?;
        let body = json!({
            "verb": intent.verb,
            "source": source.name,
            "id": row.id,
            "status": row.status,
            "attempts": row.attempts,
            "amount": row.amount,
            "currency": row.currency,
            "charge": charge.map(|charge| &charge.id),
            "payment_intent": charge.and_then(|charge| charge.intent.as_ref()),
            "actor": intent.actor,
            "reason": intent.reason,
        });
        let mut request = session.worker.http.post(url).header("idempotency-key", &intent.key).json(&body);
        let purpose = format!("the write-back token of source {}", source.name);
        let token = source
            .write_back
            .token_env
            .as_ref()
            .map(|token| token.read(&purpose))
            .transpose()
            .map_err(refused)?;
        if let Some(token) = &token {
            request = request.bearer_auth(token.expose_secret());
        }
        let mut reply = call::send(request, source.timeout(), EXCERPT_BYTES).await?;
        // A framework's error page may list the request's headers.
        if let Some(token) = &token {
            reply.body = String::from_utf8_lossy(&reply.body).replace(token.expose_secret(), "…").into();
        }
        // A proxy also answers 503 when the application drops the connection after acting.
        if reply.status.is_server_error() && !idempotent {
            return Err(Failure::Unknown { cause: reply.failure().cause().to_owned() });
        }
        reply.done().map(drop)
    }

    async fn run(&self, statements: &[String]) -> Result<(), Failure> {
        let mut connection =
            Connection::for_writing(self.session.source(), &self.session.worker.config).map_err(refused)?;
        let engine = connection.engine();
        let value = |name: &str| {
            let text = match name {
                "actor" => Some(&self.intent.actor),
                "reason" => Some(&self.intent.reason),
                "charge" => self.charge.map(|charge| &charge.id),
                "payment_intent" => self.charge.and_then(|charge| charge.intent.as_ref()),
                column => return Some(self.raw.values.get(&column.parse::<Field>().ok()?)?.literal(engine)),
            };
            text.map(|text| literal(engine, text))
        };
        let filled = |statement: &String| {
            source_sql::filled(statement, |name| {
                format!(" {} ", value(name).unwrap_or_else(|| "NULL".into()))
            })
        };
        let statements = statements.iter().map(filled).collect::<Result<Vec<_>, _>>().map_err(refused)?;
        connection.write(&statements, self.session.source().timezone.unwrap_or_default()).await
    }
}
