use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{HttpUrl, Name, SecretEnv};
use crate::retry::RetryPolicy;
use crate::span::Span;

const MAX_STEPS: usize = 50;
const MAX_CONCURRENCY: usize = 4096;
const DEFAULT_TIMEOUT: Span = Span::seconds(15);
const DEFAULT_CONCURRENCY: usize = 64;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "WrittenFlow")]
pub struct Flow {
    pub name: Name,
    pub steps: Vec<Step>,
    pub timeout: Span,
    pub retry: RetryPolicy,
    /// The most calls that one agent has on the wire at once.
    pub concurrency: usize,
    /// Holds a bearer token for the calls.
    pub token_env: Option<SecretEnv>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "WrittenStep")]
pub struct Step {
    pub name: Name,
    pub task: StepTask,
}

#[derive(Debug, Clone, Serialize)]
pub enum StepTask {
    Call {
        url: HttpUrl,
        undo: Option<HttpUrl>,
    },
    /// `refund` lets a refused later step give the money back with no person's command.
    AwaitPayment {
        refund: bool,
    },
    AwaitCommand,
}

impl Flow {
    pub const DEFAULT: &str = "default";

    /// What an order follows unless it names a flow or the config has one called "default".
    pub fn one_payment() -> Self {
        let name = |text: &str| Name::try_from(text.to_owned()).expect("a valid name");
        Self {
            name: name(Self::DEFAULT),
            steps: vec![Step { name: name("payment"), task: StepTask::AwaitPayment { refund: false } }],
            timeout: DEFAULT_TIMEOUT,
            retry: RetryPolicy::default(),
            concurrency: DEFAULT_CONCURRENCY,
            token_env: None,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[flow]] section")]
struct WrittenFlow {
    name: Name,
    #[serde(default)]
    step: Vec<Step>,
    timeout: Option<Span>,
    retry: Option<RetryPolicy>,
    concurrency: Option<usize>,
    token_env: Option<SecretEnv>,
}

impl TryFrom<WrittenFlow> for Flow {
    type Error = String;

    fn try_from(written: WrittenFlow) -> Result<Self, String> {
        let WrittenFlow { name, step: steps, token_env, .. } = written;
        let wrong = |problem: &str| Err(format!("flow `{name}` {problem}"));
        if !(1..=MAX_STEPS).contains(&steps.len()) {
            return wrong(&format!("needs 1 to {MAX_STEPS} [[flow.step]] sections"));
        }
        let mut seen = HashSet::new();
        if let Some(step) = steps.iter().find(|step| !seen.insert(&step.name)) {
            return wrong(&format!("has more than one step named `{}`", step.name));
        }
        if steps.iter().filter(|step| matches!(step.task, StepTask::AwaitPayment { .. })).count() > 1 {
            return wrong("awaits a payment more than once");
        }
        let concurrency = written.concurrency.unwrap_or(DEFAULT_CONCURRENCY);
        if !(1..=MAX_CONCURRENCY).contains(&concurrency) {
            return wrong(&format!("needs a `concurrency` from 1 to {MAX_CONCURRENCY}"));
        }
        let (timeout, retry) =
            (written.timeout.unwrap_or(DEFAULT_TIMEOUT), written.retry.unwrap_or_default());
        Ok(Self { name, steps, timeout, retry, concurrency, token_env })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[flow.step]] section")]
struct WrittenStep {
    name: Name,
    url: Option<HttpUrl>,
    undo: Option<HttpUrl>,
    r#await: Option<String>,
    refund: Option<bool>,
}

impl TryFrom<WrittenStep> for Step {
    type Error = String;

    fn try_from(written: WrittenStep) -> Result<Self, String> {
        let WrittenStep { name, url, undo, refund, .. } = written;
        let wrong = |problem: &str| Err(format!("step `{name}` {problem}"));
        let awaited = written.r#await.map(|text| text.trim().to_lowercase());
        let task = match (url, awaited.as_deref()) {
            (None, None) | (Some(_), Some(_)) => return wrong("needs either `url` or `await`"),
            (None, _) if undo.is_some() => return wrong("has `undo`, which is for steps with a `url`"),
            (None, Some("payment")) => StepTask::AwaitPayment { refund: refund.unwrap_or(false) },
            _ if refund.is_some() => return wrong("has `refund`, which is for `await = \"payment\"`"),
            (Some(url), None) => StepTask::Call { url, undo },
            (None, Some("command")) => StepTask::AwaitCommand,
            (None, Some(_)) => return wrong("can await only \"payment\" or \"command\""),
        };
        Ok(Self { name, task })
    }
}
