//! A window's link to a team server. It adds the one alert that a server cannot raise: its own silence.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::api::{Response, Situation};
use crate::config::Config;
use crate::item::{Category, Problem, Severity};
use crate::remote::Remote;
use crate::store::Engine;
use crate::{Error, ErrorCode, Result};

/// A restart, or the network coming back after sleep, is over sooner. Meanwhile the window shows as stale.
const SILENT_AFTER: Duration = Duration::from_secs(5);

pub struct TeamServer {
    remote: Remote,
    contact: Mutex<Contact>,
}

#[derive(Clone, Copy)]
enum Contact {
    NoneYet,
    Answering,
    FailingSince(Instant),
}

impl TeamServer {
    /// `None` for a profile that has a database instead.
    pub fn of(config: &Config) -> Result<Option<Self>> {
        Ok(Remote::of_profile(&config.profile)?
            .map(|remote| Self { remote, contact: Contact::NoneYet.into() }))
    }

    /// Takes a `Request` and gives a `Response`, both as JSON.
    pub async fn ask(&self, request: &Value) -> Result<Value> {
        let asked_at = Instant::now();
        let answer = self.remote.ask(request).await;
        if *request != json!({ "type": "situation" }) {
            return answer;
        }
        let mut contact = self.contact.lock().unwrap_or_else(PoisonError::into_inner);
        *contact = match (&answer, *contact) {
            (Ok(_), _) => Contact::Answering,
            (Err(_), Contact::Answering) => Contact::FailingSince(asked_at),
            (Err(_), unchanged) => unchanged,
        };
        let is_brief = matches!(*contact, Contact::FailingSince(since) if since.elapsed() < SILENT_AFTER);
        let situation = match answer {
            Ok(mut response) => serde_json::from_value(response["data"].take()).unwrap_or_else(|_| {
                away(&Error::fault("Its answer cannot be read. Install the version of Unstuck that it runs."))
            }),
            Err(error) if is_brief => return Err(error),
            Err(error) => away(&error),
        };
        // Under one name whether or not it answers, or its alerts would be told again when it is back.
        let database = self.remote.address().to_string();
        Ok(serde_json::to_value(Response::Situation(Situation { database, ..situation }))?)
    }
}

fn away(error: &Error) -> Situation {
    let cause = error.message.trim_end_matches('.');
    let (title, detail) = match error.code {
        ErrorCode::Unreachable => {
            ("The server is silent", format!("{cause}. None of its alerts can reach you."))
        }
        ErrorCode::SignedOut => {
            ("The server refuses your token", format!("{cause}. Enter a new one in Settings."))
        }
        _ => ("The server cannot be used", format!("{cause}.")),
    };
    Situation {
        database: String::new(),
        engine: Engine::Postgres,
        local_alerts: vec![
            Problem::new("server", Severity::Critical, title, detail).under(Category::Database),
        ],
        alerts: None,
        system: None,
        agent_alive: false,
        can_start_agent: false,
        faults: None,
    }
}
