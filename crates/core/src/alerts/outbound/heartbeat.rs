//! Calls an outside monitor for as long as this agent does its work. The monitor alerts when the calls stop.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::config::HttpUrl;
use crate::worker::Worker;

const RETRY: Duration = Duration::from_secs(5);

pub(super) async fn run(worker: Worker, url: HttpUrl, stopping: CancellationToken) {
    let every = worker.config.alerts.heartbeat_every.0;
    let beating = async {
        // It waits first, or an agent that keeps crashing would beat at every start.
        let (mut pause, mut last_trouble) = (every, None);
        loop {
            tokio::time::sleep(pause).await;
            let trouble = beat(&worker, &url).await.err();
            if let Some(trouble) = trouble.as_ref().filter(|_| trouble != last_trouble) {
                tracing::warn!("No heartbeat goes out: {trouble}");
            }
            pause = if trouble.is_some() { RETRY.min(every) } else { every };
            last_trouble = trouble;
        }
    };
    stopping.run_until_cancelled(beating).await;
}

async fn beat(worker: &Worker, url: &HttpUrl) -> Result<(), String> {
    if worker.lease.remaining().is_zero() {
        return Err("the database has not renewed this agent's lease".into());
    }
    if let Some(name) = worker.pulse.overdue() {
        return Err(format!("the {name} loop is not working"));
    }
    let settings = &worker.config.alerts;
    let failing = async { super::problems(&mut worker.store.read().await?, settings).await };
    if failing.await.map_err(|error| error.message)?.len() >= settings.channel_names().count().max(1) {
        return Err("alerts reach none of their channels".into());
    }
    super::send(worker.http.get(url.0.clone())).await.map_err(|failure| failure.cause().to_owned())
}
