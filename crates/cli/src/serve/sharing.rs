//! Windows poll the same few questions, so those with one role share each answer for a moment.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use tokio::sync::{Mutex, OnceCell};
use unstuck_core::Result;
use unstuck_core::team::TeamRole;
use unstuck_core::team::tokens::Holder;

const SHARED_FOR: Duration = Duration::from_millis(500);
/// The database's clock counts whole milliseconds.
const ROUNDING: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct SharedReads(Mutex<HashMap<(TeamRole, Bytes), Arc<Read>>>);

struct Read {
    /// No later than its first query, so it has seen whatever had committed by then.
    began: Instant,
    answer: OnceCell<Result<Bytes>>,
}

impl SharedReads {
    /// Gives the answer to `question`, from `read` unless another that began after the holder's last write has it.
    pub async fn share(
        &self,
        holder: &Holder,
        question: Bytes,
        read: impl Future<Output = Result<Bytes>>,
    ) -> Result<Bytes> {
        let oldest = SHARED_FOR.min(holder.since_write.saturating_sub(ROUNDING));
        let mut reads = self.0.lock().await;
        let key = (holder.role, question);
        let shared = match reads.get(&key).filter(|read| read.began.elapsed() < oldest) {
            Some(shared) => shared.clone(),
            None => {
                reads.retain(|_, read| read.began.elapsed() < SHARED_FOR);
                let fresh = Arc::new(Read { began: Instant::now(), answer: OnceCell::new() });
                reads.insert(key, fresh.clone());
                fresh
            }
        };
        drop(reads);
        shared.answer.get_or_init(|| read).await.clone()
    }
}
