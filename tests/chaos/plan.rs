//! The sequence of faults. A seed fixes what strikes when, but not how processes interleave.

use std::collections::HashMap;
use std::time::Duration;

use unstuck_testkit::Engine;

/// On average.
const MILLIS_BETWEEN_FAULTS: u64 = 330;
/// Agents and the database are spared for the end of each round, or few refunds would get far enough to race.
const ROUND_MILLIS: u64 = 60_000;
const LULL_MILLIS: u64 = 30_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Kill,
    /// Kills the agent while Stripe has its request to refund.
    KillInRefund,
    Freeze,
    StallConnections,
    CutConnections,
    /// Freezes an agent with a call on the wire, and answers the call once another agent has taken over.
    LateAnswer,
    RestartDatabase,
    HoldWriteLock,
    FullDisk,
    ServiceDown,
    ServiceRejects,
    ServiceSlow,
    StripeOutage,
    StripeReadFails,
    RaceOnMessage,
    RaceOnRun,
    RaceOnRefund,
    /// Somebody refunds the charge that should stay in Stripe's dashboard, just before an operator refunds the other.
    RaceWithDashboard,
    BulkRetry,
    BulkRefund,
    Pause,
}

/// What a fault occupies. Faults overlap unless they would occupy the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Agent(usize),
    Connections(usize),
    Database,
    Service(usize),
    Desk(usize),
    Stripe,
    Trap,
    Refunds,
    Switch,
    StripeReads,
}

#[derive(Debug, Clone, Copy)]
pub struct Fault {
    pub kind: Kind,
    /// Which agent, service or variant, taken modulo their number.
    pub choice: usize,
    pub lasts: Duration,
}

impl Kind {
    fn deck(engine: Engine) -> Vec<Self> {
        use Kind::*;
        let own: &[Self] = match engine {
            Engine::Postgres => &[StallConnections, CutConnections, LateAnswer, RestartDatabase],
            Engine::Sqlite => &[HoldWriteLock],
        };
        let common = [
            Kill,
            KillInRefund,
            Freeze,
            FullDisk,
            ServiceDown,
            ServiceRejects,
            ServiceSlow,
            StripeOutage,
            StripeReadFails,
            RaceOnMessage,
            RaceOnRun,
            RaceOnRefund,
            RaceWithDashboard,
            BulkRetry,
            BulkRefund,
            Pause,
        ];
        [own, &common].concat()
    }

    /// Its place, how many milliseconds it lasts at most, and how many that place then rests, so that
    /// work gets done in between.
    fn terms(self, choice: usize, agents: usize) -> (Place, u64, u64) {
        match self {
            Self::Kill => (Place::Agent(choice % agents), 1000, 5000),
            Self::KillInRefund => (Place::Refunds, 4000, 10_000),
            // Some outlast the lease of 7 s.
            Self::Freeze => (Place::Agent(choice % agents), 9000, 4000),
            Self::StallConnections => (Place::Connections(choice % agents), 9000, 6000),
            Self::CutConnections => (Place::Connections(choice % agents), 2000, 3000),
            Self::LateAnswer => (Place::Trap, 1, 10_000),
            Self::RestartDatabase => (Place::Database, 1, 8000),
            Self::HoldWriteLock => (Place::Database, 4000, 6000),
            Self::FullDisk => (Place::Database, 3000, 7000),
            Self::ServiceDown | Self::ServiceRejects | Self::ServiceSlow => {
                (Place::Service(choice % crate::services::SERVICES.len()), 2500, 2000)
            }
            Self::StripeOutage => (Place::Stripe, 1500, 8000),
            Self::StripeReadFails => (Place::StripeReads, 1, 3000),
            Self::Pause => (Place::Switch, 2000, 25_000),
            _ => (Place::Desk(choice % 3), 1, 2000),
        }
    }
}

pub struct Plan {
    random: fastrand::Rng,
    /// The kind that has waited longest comes first, so that each gets its share.
    pub deck: Vec<Kind>,
    agents: usize,
    /// These are milliseconds from the start.
    now: u64,
    busy_until: HashMap<Place, u64>,
}

impl Plan {
    pub fn new(engine: Engine, seed: u64) -> Self {
        let (mut random, mut deck) = (fastrand::Rng::with_seed(seed), Kind::deck(engine));
        random.shuffle(&mut deck);
        Self { random, deck, agents: crate::agents::count(engine), now: 0, busy_until: HashMap::new() }
    }

    /// Moves on, and gives the new time.
    pub fn advance(&mut self) -> Duration {
        self.now += self.random.u64(..2 * MILLIS_BETWEEN_FAULTS);
        Duration::from_millis(self.now)
    }

    pub fn skip_rests(&mut self) {
        self.busy_until.clear();
    }

    /// A fault for this time, unless the places of all that are wanted are taken.
    pub fn draw(&mut self, is_wanted: impl Fn(Kind) -> bool) -> Option<Fault> {
        let choice = self.random.usize(..5040);
        let terms = |kind: Kind| kind.terms(choice, self.agents);
        let is_free = |kind| self.busy_until.get(&terms(kind).0).is_none_or(|until| *until <= self.now);
        let kind = self.deck.remove(self.deck.iter().position(|kind| is_wanted(*kind) && is_free(*kind))?);
        self.deck.push(kind);
        let (place, longest, rest) = terms(kind);
        let lasts = self.random.u64(longest / 4..longest);
        let rested = self.now + lasts + rest;
        let round_end = rested.next_multiple_of(ROUND_MILLIS);
        let stops_work =
            matches!(place, Place::Agent(_) | Place::Connections(_) | Place::Database | Place::Trap);
        let is_spared = stops_work && round_end - rested < LULL_MILLIS;
        self.busy_until.insert(place, if is_spared { round_end } else { rested });
        Some(Fault { kind, choice, lasts: Duration::from_millis(lasts) })
    }
}
