//! What a step prints: its start and its end, with the environment's secrets taken out.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::cause::count_of;

const HEAD_BYTES: usize = 16 << 10;
const TAIL_BYTES: usize = 48 << 10;
const COMPLAINT_BYTES: usize = 4 << 10;
pub const KEPT_BYTES: usize = HEAD_BYTES + TAIL_BYTES;
/// Anything shorter would also hide ordinary words and numbers.
const SHORTEST_SECRET: usize = 8;

/// Commands inherit the environment, and `set -x` or a stack trace can print any of it.
static SECRETS: LazyLock<Mutex<BTreeSet<String>>> = LazyLock::new(|| {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| secret_in(name.to_str()?, value.to_str()?.trim()));
    Mutex::new(variables.collect())
});

fn secret_in(name: &str, value: &str) -> Option<String> {
    let name = name.to_uppercase();
    let named = ["KEY", "SECRET", "TOKEN", "PASS", "CREDENTIAL"].iter().any(|word| name.contains(word));
    if named || ["sk_", "rk_", "whsec_"].iter().any(|prefix| value.starts_with(prefix)) {
        return Some(value.to_owned());
    }
    url::Url::parse(value).ok()?.password().map(|password| format!(":{password}@"))
}

/// Takes this out of all output too.
pub fn hide(secret: &str) {
    locked(&SECRETS).insert(secret.to_owned());
}

#[derive(Clone, Default)]
pub struct Output(Arc<Mutex<Kept>>);

struct Kept {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// The end of what went to standard error.
    complaint: VecDeque<u8>,
    total: usize,
    saved: usize,
    heard: Instant,
}

impl Default for Kept {
    fn default() -> Self {
        Self {
            head: Vec::new(),
            tail: VecDeque::new(),
            complaint: VecDeque::new(),
            total: 0,
            saved: 0,
            heard: Instant::now(),
        }
    }
}

/// Output that the database lacks.
pub struct Unsaved {
    pub text: String,
    total: usize,
    of: Output,
}

impl Unsaved {
    pub fn saved(self) {
        locked(&self.of.0).saved = self.total;
    }
}

impl Output {
    /// What is kept of output that was gathered elsewhere. There is room for its own note on what it left out.
    pub(in crate::schedule) fn bounded(text: &str) -> String {
        if text.len() <= KEPT_BYTES + 64 {
            return without_secrets(text.as_bytes());
        }
        let output = Self::default();
        output.push(text.as_bytes());
        output.text()
    }

    pub fn push(&self, bytes: &[u8]) {
        let kept = &mut *locked(&self.0);
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_BYTES - kept.head.len()));
        kept.head.extend(head);
        keep_last(TAIL_BYTES, &mut kept.tail, tail);
        (kept.total, kept.heard) = (kept.total + bytes.len(), Instant::now());
    }

    /// For what went to standard error.
    pub fn push_complaint(&self, bytes: &[u8]) {
        keep_last(COMPLAINT_BYTES, &mut locked(&self.0).complaint, bytes);
        self.push(bytes);
    }

    /// The last line of standard error, or else of all output.
    pub fn last_line(&self) -> String {
        let last = |text: String| {
            Some(text.lines().map(str::trim).rfind(|line| !line.is_empty())?.chars().take(200).collect())
        };
        let complaint = without_secrets(locked(&self.0).complaint.make_contiguous());
        last(complaint).or_else(|| last(self.text())).unwrap_or_default()
    }

    pub(in crate::schedule) fn silence(&self) -> Duration {
        locked(&self.0).heard.elapsed()
    }

    pub(in crate::schedule) fn unsaved(&self) -> Option<Unsaved> {
        let total = Some(locked(&self.0)).filter(|kept| kept.total > kept.saved)?.total;
        Some(Unsaved { text: self.text(), total, of: self.clone() })
    }

    pub(super) fn text(&self) -> String {
        let kept = locked(&self.0);
        let mut bytes = kept.head.clone();
        if kept.total > KEPT_BYTES {
            bytes.extend(
                format!("\n[{} left out]\n", count_of((kept.total - KEPT_BYTES) as i64, "byte")).bytes(),
            );
        }
        bytes.extend(&kept.tail);
        drop(kept);
        without_secrets(&bytes)
    }
}

fn keep_last(most: usize, kept: &mut VecDeque<u8>, bytes: &[u8]) {
    kept.extend(bytes);
    kept.drain(..kept.len().saturating_sub(most));
}

fn without_secrets(bytes: &[u8]) -> String {
    let secrets = locked(&SECRETS);
    // Backwards, so that a secret goes before another that is only its start.
    let secrets = secrets.iter().rev().filter(|secret| secret.len() >= SHORTEST_SECRET);
    secrets.fold(String::from_utf8_lossy(bytes).into_owned(), |text, secret| text.replace(secret, "[secret]"))
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
