//! Alerts on their way to Slack and PagerDuty, and the heartbeat for an outside monitor.

mod channel;
mod heartbeat;
mod posts;
mod service;

use std::time::Duration;

use futures_util::future::BoxFuture;
use reqwest::RequestBuilder;
use secrecy::ExposeSecret;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub(super) use posts::problems;

use self::channel::Channel;
use self::service::Service;
use crate::call::{self, Failure};
use crate::config::{HttpUrl, SecretEnv};
use crate::worker::{Loop, Worker};
use crate::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(10);

pub fn loops(worker: &Worker) -> Result<Vec<Box<dyn Loop>>> {
    let settings = &worker.config.alerts;
    let mut channels = Vec::new();
    for slack in &settings.slack {
        let url = secret_address(&slack.url_env, &format!("the webhook address of {}", slack.name))?;
        channels.push(Channel::new(worker, &slack.name, &slack.only, Service::Slack(url)));
    }
    for pager in &settings.pagerduty {
        let routing_key = pager.routing_key_env.read(&format!("the routing key of {}", pager.name))?;
        let service = Service::PagerDuty { url: pager.url.clone(), routing_key };
        channels.push(Channel::new(worker, &pager.name, &pager.only, service));
    }
    let apart = |channel: Channel| Apart::boxed(format!("{} alert", channel.name), |stop| channel.run(stop));
    let mut loops: Vec<_> = channels.into_iter().map(apart).collect();
    if let Some(variable) = &settings.heartbeat_url_env {
        let url = secret_address(variable, "the heartbeat's address")?;
        loops
            .push(Apart::boxed("outside heartbeat".into(), |stop| heartbeat::run(worker.clone(), url, stop)));
    }
    Ok(loops)
}

fn secret_address(variable: &SecretEnv, purpose: &str) -> Result<HttpUrl> {
    HttpUrl::try_from(variable.read(purpose)?.expose_secret().to_owned())
        .map_err(|why| Error::config(format!("The variable that holds {purpose} is wrong: {why}.")))
}

/// A reply's body may repeat the address or the key, so only its status is kept.
async fn send(request: RequestBuilder) -> Result<(), Failure> {
    call::send(request, TIMEOUT, 0).await?.done().map(drop)
}

/// Runs in a task of its own, so that a slow service neither trips the watchdog nor waits for the database.
struct Apart {
    name: String,
    unstarted: Option<BoxFuture<'static, ()>>,
    task: JoinSet<()>,
    stopping: CancellationToken,
}

impl Apart {
    fn boxed<Work>(name: String, work: impl FnOnce(CancellationToken) -> Work) -> Box<dyn Loop>
    where
        Work: Future<Output = ()> + Send + 'static,
    {
        let stopping = CancellationToken::new();
        Box::new(Self {
            name,
            unstarted: Some(Box::pin(work(stopping.clone()))),
            task: JoinSet::new(),
            stopping,
        })
    }
}

impl Loop for Apart {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        if let Some(work) = self.unstarted.take() {
            self.task.spawn(work);
        }
        if let Some(Err(ended)) = self.task.try_join_next() {
            std::panic::resume_unwind(ended.into_panic());
        }
        Box::pin(async { Ok(Duration::from_secs(5)) })
    }

    fn stop(&mut self) -> BoxFuture<'_, Result<()>> {
        self.stopping.cancel();
        Box::pin(async {
            self.task.join_next().await;
            Ok(())
        })
    }
}
