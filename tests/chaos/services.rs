//! All that the agents call, apart from Stripe. It keeps its own record of every request.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::Value;
use tokio::sync::oneshot;

use crate::world::now;

pub const SERVICES: [&str; 5] = ["/invoicing", "/mailer", "/warehouse", "/jobs", "/steps"];
/// The body of an answer to an attempt that has been superseded.
pub const LATE: &str = "an answer that came too late";
/// The mailer rejects a message with this note until it is mended.
pub const UNPUBLISHED: &str = "an unpublished template";

#[derive(Clone)]
pub struct Call {
    pub path: String,
    headers: HeaderMap,
    pub body: Value,
    pub at: i64,
    /// Its place among all arrivals and acknowledgements.
    pub arrived: u64,
    /// The same for its 2xx, which the agent may never have got.
    pub acknowledged: Option<u64>,
}

impl Call {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The message or the step that it is an attempt at.
    fn work(&self) -> String {
        format!("{}{}", self.header("webhook-id"), self.header("idempotency-key"))
    }
}

#[derive(Clone, Copy)]
pub enum Trouble {
    Down,
    /// Turns one request in three away, or at the mailer all.
    Rejects,
    /// Answers later than the mailer's timeout.
    Slow,
}

/// A request that is kept waiting. Other attempts at the same work fail until this is dropped.
pub struct Caught {
    pub call: Call,
    /// Tells whether its attempt has been superseded.
    pub release: oneshot::Sender<bool>,
    pub keeps_failing: Arc<()>,
}

#[derive(Default)]
pub struct State {
    pub calls: Vec<Call>,
    pub troubles: HashMap<&'static str, Trouble>,
    /// Catches the next request on a path.
    pub trap: Option<(&'static str, oneshot::Sender<Caught>)>,
    pub is_mended: bool,
    failing: HashMap<String, std::sync::Weak<()>>,
    events: u64,
}

pub struct Services {
    url: String,
    state: Arc<Mutex<State>>,
}

impl Services {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, state) =
            (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<State>>::default());
        let shared = state.clone();
        let app = axum::Router::new()
            .fallback(move |uri, headers, body| answer(shared.clone(), uri, headers, body));
        tokio::spawn(axum::serve(listener, app).into_future());
        Self { url, state }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn tick(&mut self) -> u64 {
        self.events += 1;
        self.events
    }

    fn catch(&mut self, call: &Call) -> Option<oneshot::Receiver<bool>> {
        let (_, trap) = self.trap.take_if(|(path, _)| *path == call.path)?;
        let ((release, released), keeps_failing) = (oneshot::channel(), Arc::new(()));
        self.failing.insert(call.work(), Arc::downgrade(&keeps_failing));
        trap.send(Caught { call: call.clone(), release, keeps_failing }).ok().map(|()| released)
    }
}

async fn answer(
    state: Arc<Mutex<State>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, &'static str) {
    let (path, body) = (uri.path(), serde_json::from_str(&body).unwrap_or(Value::String(body)));
    let (place, trouble, held) = {
        let mut state = state.lock().unwrap();
        let call =
            Call { path: path.into(), headers, body, at: now(), arrived: state.tick(), acknowledged: None };
        let trouble = match state.failing.get(&call.work()) {
            Some(caught) if caught.strong_count() > 0 => Some(Trouble::Down),
            _ if call.body["note"] == UNPUBLISHED && !state.is_mended => Some(Trouble::Rejects),
            _ => state.troubles.get(path).copied(),
        };
        let held = state.catch(&call);
        state.calls.push(call);
        (state.calls.len() - 1, trouble, held)
    };
    if let Some(released) = held
        && released.await == Ok(true)
    {
        return (StatusCode::UNPROCESSABLE_ENTITY, LATE);
    }
    let millis = match trouble {
        Some(Trouble::Down) => return (StatusCode::SERVICE_UNAVAILABLE, "down"),
        // To a step, 422 would be a refusal, which rightly ends its order.
        Some(Trouble::Rejects) if place % 3 == 0 && path == "/steps" => {
            return (StatusCode::CONFLICT, "busy");
        }
        Some(Trouble::Rejects) if place % 3 == 0 || path == "/mailer" => {
            return (StatusCode::UNPROCESSABLE_ENTITY, "rejected");
        }
        Some(Trouble::Slow) => 1500,
        _ => place as u64 % 20,
    };
    tokio::time::sleep(Duration::from_millis(millis)).await;
    let mut state = state.lock().unwrap();
    state.calls[place].acknowledged = Some(state.tick());
    (StatusCode::ACCEPTED, "")
}
