//! This agent's line to the provider. One agent holds it at a time, so one rate limit covers them all.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use secrecy::SecretString;
use tokio::sync::{Mutex, OnceCell};

use super::ledger::{Ledger, Trouble};
use super::provider::Provider;
use super::reading;
use super::status::{KIND, NAME};
use super::stripe::Stripe;
use crate::call::Failure;
use crate::config::StripeSettings;
use crate::store::{Tx, sql};
use crate::time::Timestamp;
use crate::worker::{Claim, Worker, claim, registry};
use crate::{Error, ErrorCode, Result};

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// Brings the standing of these payments up to date, in the transaction that changed them.
pub type Review = for<'a> fn(&'a mut Tx, Vec<String>) -> BoxFuture<'a, Result<()>>;

/// Why work with the provider stopped short.
#[derive(Debug)]
pub enum Snag {
    Provider(Failure),
    Store(Error),
}

impl From<Failure> for Snag {
    fn from(failure: Failure) -> Self {
        Self::Provider(failure)
    }
}

impl From<Error> for Snag {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

impl Snag {
    /// Sets the provider's failures apart, for a caller that deals with those itself.
    pub fn split<T>(result: Result<T, Self>) -> Result<Result<T, Failure>> {
        match result {
            Ok(value) => Ok(Ok(value)),
            Err(Self::Provider(failure)) => Ok(Err(failure)),
            Err(Self::Store(error)) => Err(error),
        }
    }
}

#[derive(Clone)]
pub struct Link(Arc<Shared>);

pub struct Shared {
    pub worker: Worker,
    pub settings: StripeSettings,
    pub(super) review: Review,
    /// Held while the sweep or the queue of rereads is worked on, which several loops may want at once.
    pub(super) turn: Mutex<()>,
    provider: Box<dyn Provider>,
    hold: Mutex<Hold>,
}

#[derive(Default)]
struct Hold {
    claim: Option<Claim>,
    looked_at: Option<Instant>,
    /// Once known: how the key differs from the account whose payments the database holds, if it does.
    /// Each claim finds out anew, since another agent may have filled the database meanwhile.
    mismatch: Arc<OnceCell<Option<String>>>,
}

impl std::ops::Deref for Link {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Link {
    pub fn new(worker: &Worker, settings: &StripeSettings, key: SecretString, review: Review) -> Self {
        let provider = Box::new(Stripe::new(worker.http.clone(), settings.clone(), key));
        let (turn, hold) = Default::default();
        Self(Arc::new(Shared {
            worker: worker.clone(),
            settings: settings.clone(),
            review,
            turn,
            provider,
            hold,
        }))
    }

    /// Takes the claim if it is free, and gives it up if this agent may no longer do the work.
    pub async fn is_held(&self) -> Result<bool> {
        let (mut hold, worker) = (self.hold.lock().await, &self.worker);
        if hold.looked_at.is_none_or(|at| at.elapsed() >= LOOK_EVERY) {
            let mut db = worker.store.read().await?;
            let able = registry::able_agents(&mut db, KIND, NAME).await?.iter().any(|id| **id == *worker.id)
                && !matches!(hold.mismatch.get(), Some(Some(_)));
            let holder = claim::live_holders(&mut db, [KIND.to_owned()]).await?.remove(KIND);
            drop(db);
            let taken_by_another = holder.as_deref().is_some_and(|id| id != &*worker.id);
            if taken_by_another {
                hold.claim = None;
            } else if able != hold.claim.is_some() || able && holder.is_none() {
                let mut tx = worker.store.write().await?;
                claim::release(&mut tx, hold.claim.take().as_slice()).await?;
                let wanted = [(KIND.to_owned(), "reading Stripe and sending refunds".to_owned())];
                let acquired = claim::acquire(&mut tx, &worker.id, &wanted, able.into()).await?.pop();
                tx.commit().await?;
                if acquired.is_some() {
                    hold.mismatch = Arc::default();
                }
                hold.claim = acquired;
            }
            hold.looked_at = Some(Instant::now());
        }
        Ok(hold.claim.is_some() && !worker.lease.remaining().is_zero())
    }

    /// A transaction that holds the claim and the ledger's lock, with the time. It books the reads so far.
    pub async fn write(&self) -> Result<(Tx, Timestamp)> {
        let claim = self.hold.lock().await.claim.clone();
        let claim = claim.ok_or_else(|| {
            Error::new(ErrorCode::Superseded, "This agent no longer holds the claim on Stripe")
        })?;
        let mut tx = self.worker.store.write_queue().await?;
        if let Err(error) = claim.hold(&mut tx).await {
            drop(tx);
            if error.code == ErrorCode::Superseded {
                self.hold.lock().await.claim.take_if(|held| *held == claim);
            }
            return Err(error);
        }
        Ledger::lock(&mut tx).await?;
        let (now, reads) = (tx.now().await?, self.provider.take_reads());
        if reads > 0 {
            Ledger::update(&mut tx, |ledger| ledger.budget.spend(reads, now)).await?;
        }
        Ok((tx, now))
    }

    pub async fn ledger(&self) -> Result<(Ledger, Timestamp)> {
        Ledger::with_time(&mut self.worker.store.read().await?).await
    }

    pub async fn now(&self) -> Result<Timestamp> {
        self.worker.store.read().await?.now().await
    }

    /// Ends an order's unpaid attempts, and reads the others afresh. Returns why any was left open.
    pub async fn close_attempts(
        &self,
        order_id: Option<&str>,
        references: &[String],
    ) -> Result<Option<String>, Snag> {
        if !self.worker.may_act() {
            return Err(Error::new(
                ErrorCode::Superseded,
                "Unpaid attempts are not closed in a pause or without a lease",
            )
            .into());
        }
        let closing = match self.provider().await?.close_attempts(order_id, references).await {
            Err(Failure::Refused { cause }) => return Ok(Some(cause)),
            answer => answer?,
        };
        for reference in &closing.not_ended {
            reading::refresh(self, reference).await?;
        }
        Ok(closing.refusal)
    }

    /// Refuses a key for another account: there, every order would look unpaid.
    pub(super) async fn provider(&self) -> Result<&dyn Provider, Snag> {
        let mismatch = self.hold.lock().await.mismatch.clone();
        match mismatch.get_or_try_init(|| self.compare_accounts()).await? {
            None => Ok(&*self.provider),
            Some(mismatch) => Err(Error::config(mismatch.clone()).into()),
        }
    }

    pub(super) async fn note_trouble(&self, failure: &Failure) -> Result<()> {
        let (mut tx, now) = self.write().await?;
        let (cause, refused) = (failure.cause().to_owned(), matches!(failure, Failure::Refused { .. }));
        let note = |ledger: &mut Ledger| {
            let since = ledger.trouble.as_ref().map_or(now, |earlier| earlier.since);
            ledger.trouble = Some(Trouble { cause, since, last_at: now, refused });
        };
        Ledger::update(&mut tx, note).await?;
        tx.commit().await
    }

    async fn compare_accounts(&self) -> Result<Option<String>, Snag> {
        let (account, live) = (self.provider.account().await?, self.provider.is_live());
        let newest = sql("SELECT id FROM unstuck_payments ORDER BY created_at DESC LIMIT 1");
        let stored = newest.optional_value::<String>(&mut self.worker.store.read().await?).await?;
        let is_named = account.is_some() && self.ledger().await?.0.account.is_some();
        // Without both names, only a charge can tell: no other account has it.
        let unseen = match stored.as_ref().filter(|_| !is_named) {
            Some(id) => self.provider.read(id).await?.is_empty().then_some(id),
            None => None,
        };
        let (mut tx, _) = self.write().await?;
        let describe = |account: &Option<String>, live| {
            format!(
                "{} in {} mode",
                account.as_deref().unwrap_or("an account"),
                if live { "live" } else { "test" }
            )
        };
        let compare = |ledger: &mut Ledger| {
            let differs = ledger.is_of_another(account.as_deref(), live);
            let mismatch = if differs && stored.is_some() {
                let (own, new) =
                    (describe(&ledger.account, ledger.live == Some(true)), describe(&account, live));
                Some(format!("This database holds the payments of {own}, and the key is for {new}."))
            } else {
                unseen.map(|id| {
                    format!("This database holds the payment {id}, and the key's account does not.")
                })
            };
            if let Some(mismatch) = mismatch {
                ledger.foreign_key = Some((self.worker.id.to_string(), mismatch.clone()));
                return Some(mismatch);
            }
            if differs {
                *ledger = Ledger::default();
            } else if !is_named && stored.is_none() {
                // The listing that found nothing may have been of another account.
                ledger.swept_at = None;
            }
            (ledger.account, ledger.live) = (account.or(ledger.account.take()), Some(live));
            None
        };
        let mismatch = Ledger::update(&mut tx, compare).await?;
        tx.commit().await?;
        Ok(mismatch)
    }
}
