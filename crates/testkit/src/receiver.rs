//! An HTTP server that records what it is sent, and answers as the test says.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, Response, Uri};
use tokio::task::JoinSet;

#[derive(Debug, Clone)]
pub struct Received {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The status of its answer.
    pub status: u16,
}

impl Received {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

pub struct Answer {
    response: Response<Body>,
    delay: Duration,
}

impl Answer {
    pub fn status(status: u16) -> Self {
        Self {
            response: Response::builder().status(status).body(Body::empty()).unwrap(),
            delay: Duration::ZERO,
        }
    }

    pub fn body(mut self, body: impl Into<Body>) -> Self {
        *self.response.body_mut() = body.into();
        self
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.response.headers_mut().insert(name, value.parse().unwrap());
        self
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }
}

struct State {
    rule: Box<dyn FnMut(&Received) -> Answer + Send>,
    received: Vec<Received>,
}

pub struct Receiver {
    /// `http://127.0.0.1:PORT`. Every path answers.
    pub url: String,
    state: Arc<Mutex<State>>,
    _server: JoinSet<()>,
}

impl Receiver {
    /// Answers 204 until told otherwise.
    pub async fn start() -> Self {
        Self::on_port(0).await
    }

    pub async fn on_port(port: u16) -> Self {
        let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state =
            Arc::new(Mutex::new(State { rule: Box::new(|_| Answer::status(204)), received: Vec::new() }));
        let shared = state.clone();
        let handler = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let Answer { response, delay } = {
                let mut state = shared.lock().unwrap();
                let received = Received { path: uri.to_string(), headers, body, status: 0 };
                let answer = (state.rule)(&received);
                state.received.push(Received { status: answer.response.status().as_u16(), ..received });
                answer
            };
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            response
        };
        let app = axum::Router::new().fallback(move |uri, headers, body| {
            let handler = handler.clone();
            async move { handler(uri, headers, body).await }
        });
        let mut server = JoinSet::new();
        server.spawn(async { axum::serve(listener, app.layer(DefaultBodyLimit::disable())).await.unwrap() });
        Self { url, state, _server: server }
    }

    pub fn answer(&self, rule: impl FnMut(&Received) -> Answer + Send + 'static) {
        self.state.lock().unwrap().rule = Box::new(rule);
    }

    /// In order of arrival.
    pub fn received(&self) -> Vec<Received> {
        self.state.lock().unwrap().received.clone()
    }

    pub fn count(&self) -> usize {
        self.state.lock().unwrap().received.len()
    }

    /// The bodies that were answered with 2xx, in order of arrival.
    pub fn accepted(&self) -> Vec<String> {
        self.received().iter().filter(|request| request.status < 300).map(Received::text).collect()
    }
}

/// Bodies are `key:number`. Checks that the first accepted arrivals of each key are in order and that a
/// repeat has its first id. Returns how many different messages were accepted.
pub fn assert_in_key_order(received: &[Received]) -> usize {
    let (mut ids, mut latest) = (HashMap::new(), HashMap::new());
    for request in received.iter().filter(|request| request.status < 300) {
        let (body, id) = (request.text(), request.header("webhook-id"));
        if let Some(first_id) = ids.insert(body.clone(), id) {
            assert_eq!(id, first_id, "{body} was repeated under another id");
            continue;
        }
        let (key, number) = body.split_once(':').unwrap();
        let number: u64 = number.parse().unwrap();
        let before = latest.insert(key.to_owned(), number);
        assert!(before < Some(number), "{body} arrived after {before:?}");
    }
    assert_eq!(ids.values().collect::<HashSet<_>>().len(), ids.len(), "two messages share an id");
    ids.len()
}
