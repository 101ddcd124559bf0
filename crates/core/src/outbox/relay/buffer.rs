//! The deliveries in memory, as one chain for each key. A chain has at most one on the wire, which is
//! what keeps a key in order. Nothing here does any I/O.

use std::collections::{HashMap, HashSet, VecDeque};

use bytes::Bytes;

use crate::outbox::state::Rejection;

const MAX_PARCELS: i64 = 8192;
const MAX_BYTES: i64 = 8 << 20;
/// What is on the wire has room of its own, or two large, slow messages would stop all others.
const MAX_BYTES_ON_THE_WIRE: i64 = 64 << 20;
const MAX_DUE_KEYS: i64 = 1024;
/// A longer chain is parked, or one slow key could fill the buffer and starve the others.
pub(super) const MAX_CHAIN: i64 = 128;
pub(super) const MAX_CHAIN_BYTES: i64 = 1 << 20;

#[derive(Debug, Clone, Default)]
pub(in crate::outbox) struct Parcel {
    pub position: i64,
    pub key_hash: i64,
    pub size: i64,
    pub attempts: i64,
    pub failing_since: Option<i64>,
    /// Its key had parked deliveries when it was read.
    pub blocked: bool,
    pub id: String,
    pub topic: Vec<u8>,
    #[cfg_attr(not(feature = "kafka"), expect(dead_code, reason = "only Kafka sends the key"))]
    pub ordering_key: Option<Vec<u8>>,
    /// `None` above the size limit.
    pub payload: Option<Bytes>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Room {
    pub parcels: i64,
    pub bytes: i64,
}

pub(super) struct FailedAttempt {
    pub position: i64,
    pub attempt: i64,
    pub failing_since: Option<i64>,
    pub rejection: Rejection,
    pub destination_down: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Health {
    Up,
    Down { error: String, unreachable: bool },
    Retired(String),
}

/// What has happened and is not yet in the database.
#[derive(Default)]
pub(super) struct Results {
    pub sent: Vec<i64>,
    pub failed: Vec<FailedAttempt>,
    pub parked: Vec<i64>,
    /// Keys whose parked deliveries these results change. Until they are written, the database cannot
    /// say whether such a key is blocked, so it counts as blocked.
    pub parked_keys: HashSet<i64>,
    pub health: Option<Health>,
}

impl Results {
    pub(super) fn is_empty(&self) -> bool {
        self.sent.is_empty() && self.parked_keys.is_empty() && self.health.is_none()
    }
}

#[derive(Default)]
struct Chain {
    waiting: VecDeque<Parcel>,
    bytes: i64,
    on_the_wire: Option<i64>,
    /// Its deliveries are parked in the database, so later ones queue there.
    parked: bool,
}

#[derive(Default)]
pub(super) struct Buffer {
    chains: HashMap<i64, Chain>,
    /// Keys whose chain has something waiting and nothing on the wire.
    ready: VecDeque<i64>,
    /// The same for chains that start with a retry. The two take turns, so neither starves the other.
    ready_retries: VecDeque<i64>,
    turns: u64,
    parcels: i64,
    bytes: i64,
    bytes_on_the_wire: i64,
    parked_chains: i64,
    pub results: Results,
}

impl Buffer {
    pub(super) fn room_for_pending(&self) -> Option<Room> {
        let room = Room {
            parcels: (MAX_PARCELS - self.parcels).min(MAX_PARCELS / 2),
            bytes: (MAX_BYTES - self.counted_bytes()).min(MAX_BYTES / 2),
        };
        (room.parcels >= MAX_PARCELS / 8 && room.bytes >= MAX_BYTES / 8).then_some(room)
    }

    /// Retries have room of their own, so that a full buffer does not starve them.
    pub(super) fn room_for_due(&self) -> Option<Room> {
        let parcels = (MAX_DUE_KEYS - self.parked_chains).min(2 * MAX_PARCELS - self.parcels);
        let room = Room { parcels, bytes: (2 * MAX_BYTES - self.counted_bytes()).min(MAX_BYTES / 2) };
        (room.parcels > 0 && room.bytes > 0).then_some(room)
    }

    fn counted_bytes(&self) -> i64 {
        self.bytes - self.bytes_on_the_wire.min(MAX_BYTES_ON_THE_WIRE)
    }

    pub(super) fn has_plenty(&self) -> bool {
        self.parcels > MAX_PARCELS / 4
    }

    pub(super) fn has_ready(&self) -> bool {
        !(self.ready.is_empty() && self.ready_retries.is_empty())
    }

    pub(super) fn has_results(&self) -> bool {
        !self.results.is_empty()
    }

    /// Takes pending deliveries in the order of their positions.
    pub(super) fn add_pending(&mut self, parcels: Vec<Parcel>) {
        for parcel in parcels {
            let key = parcel.key_hash;
            let mut blocked = parcel.blocked || self.results.parked_keys.contains(&key);
            if let Some(chain) = self.chains.get_mut(&key) {
                if !chain.parked && (chain.waiting.len() as i64 >= MAX_CHAIN || chain.bytes > MAX_CHAIN_BYTES)
                {
                    chain.parked = true;
                    self.parked_chains += 1;
                    self.results.parked.extend(chain.positions());
                }
                blocked |= chain.parked;
            }
            if blocked {
                self.results.parked.push(parcel.position);
                self.results.parked_keys.insert(key);
            } else if self.push(parcel, false) {
                self.ready.push_back(key);
            }
        }
    }

    /// Takes the first parked deliveries of keys that have no chain, each key's in order.
    pub(super) fn add_due(&mut self, parcels: Vec<Parcel>) {
        for parcel in parcels {
            let (key, retry) = (parcel.key_hash, parcel.attempts > 0);
            if self.push(parcel, true) {
                self.parked_chains += 1;
                if retry { &mut self.ready_retries } else { &mut self.ready }.push_back(key);
            }
        }
    }

    /// True if it began a chain.
    fn push(&mut self, parcel: Parcel, parked: bool) -> bool {
        let chain =
            self.chains.entry(parcel.key_hash).or_insert_with(|| Chain { parked, ..Chain::default() });
        let began = chain.waiting.is_empty() && chain.on_the_wire.is_none();
        (self.parcels, self.bytes, chain.bytes) =
            (self.parcels + 1, self.bytes + parcel.size, chain.bytes + parcel.size);
        chain.waiting.push_back(parcel);
        began
    }

    /// The next delivery to send. `finish` must follow. Probes come from both ends of the backlog, so
    /// that a run of bad messages does not pass for an outage.
    pub(super) fn next(&mut self, probe: bool) -> Option<Parcel> {
        self.turns += 1;
        let key = match (self.turns.is_multiple_of(2), probe) {
            (true, false) => self.ready_retries.pop_front(),
            (true, true) => self.ready.pop_back(),
            _ => None,
        };
        let key = key.or_else(|| self.ready.pop_front()).or_else(|| self.ready_retries.pop_front())?;
        let chain = self.chains.get_mut(&key)?;
        let parcel = chain.waiting.pop_front()?;
        chain.on_the_wire = Some(parcel.position);
        self.bytes_on_the_wire += parcel.size;
        Some(parcel)
    }

    pub(super) fn finish(&mut self, parcel: &Parcel, failure: Option<FailedAttempt>) {
        let key = parcel.key_hash;
        let Some(chain) = self.chains.get_mut(&key) else { return };
        chain.on_the_wire = None;
        self.bytes_on_the_wire -= parcel.size;
        (self.parcels, self.bytes, chain.bytes) =
            (self.parcels - 1, self.bytes - parcel.size, chain.bytes - parcel.size);
        if chain.parked || failure.is_some() {
            self.results.parked_keys.insert(key);
        }
        match failure {
            None => {
                self.results.sent.push(parcel.position);
                if !chain.waiting.is_empty() {
                    return self.ready.push_back(key);
                }
            }
            Some(failure) => {
                self.results.failed.push(failure);
                self.results.parked.extend(chain.positions());
            }
        }
        self.remove_chain(key);
    }

    /// Forgets deliveries that a person has given up on. One that is on the wire cannot be called back.
    pub(super) fn withdraw(&mut self, positions: &HashSet<i64>) {
        let mut emptied = HashSet::new();
        for (key, chain) in &mut self.chains {
            for gone in chain.waiting.iter().filter(|parcel| positions.contains(&parcel.position)) {
                (self.parcels, self.bytes, chain.bytes) =
                    (self.parcels - 1, self.bytes - gone.size, chain.bytes - gone.size);
            }
            chain.waiting.retain(|parcel| !positions.contains(&parcel.position));
            if chain.waiting.is_empty() && chain.on_the_wire.is_none() {
                emptied.insert(*key);
            }
        }
        self.ready.retain(|key| !emptied.contains(key));
        self.ready_retries.retain(|key| !emptied.contains(key));
        for key in emptied {
            if self.chains[&key].parked {
                self.results.parked_keys.insert(key);
            }
            self.remove_chain(key);
        }
    }

    fn remove_chain(&mut self, key: i64) {
        if let Some(chain) = self.chains.remove(&key) {
            self.parcels -= chain.waiting.len() as i64;
            self.bytes -= chain.bytes;
            self.parked_chains -= i64::from(chain.parked);
        }
    }

    pub(super) fn positions(&self) -> Vec<i64> {
        self.chains.values().flat_map(Chain::positions).collect()
    }

    /// Also the keys of the parked chains. The database lags behind those, so they must not be read from it.
    pub(super) fn take_results(&mut self) -> (Results, Vec<i64>) {
        let parked = self.chains.iter().filter(|(_, chain)| chain.parked).map(|(key, _)| *key);
        (std::mem::take(&mut self.results), parked.take(self.parked_chains as usize).collect())
    }

    /// For results that could not be written. Writing one twice is harmless.
    pub(super) fn put_back(&mut self, earlier: Results) {
        let results = &mut self.results;
        results.sent.extend(earlier.sent);
        results.failed.extend(earlier.failed);
        results.parked.extend(earlier.parked);
        results.parked_keys.extend(earlier.parked_keys);
        results.health = results.health.take().or(earlier.health);
    }
}

impl Chain {
    fn positions(&self) -> impl Iterator<Item = i64> {
        self.on_the_wire.into_iter().chain(self.waiting.iter().map(|parcel| parcel.position))
    }
}
