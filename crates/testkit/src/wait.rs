use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

/// Far more than anything takes: it only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(90);

/// Polls until `look` gives something. `what` names it in the failure.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let (started, mut pause) = (Instant::now(), Duration::from_millis(5));
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(150));
    }
}

/// A loopback port on which nothing listens. It lies below those that the system hands out, so no outgoing
/// connection takes it while its server starts or restarts.
pub fn free_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    let first = std::process::id().wrapping_mul(1009);
    std::iter::repeat_with(|| {
        11_000 + (first.wrapping_add(TRIED.fetch_add(1, Ordering::Relaxed)) % 21_000) as u16
    })
    .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
    .expect("the search does not end")
}
