//! The life of a Checkout Session.

use super::{Account, DAY};
use crate::stripe::error::{ApiError, Result};
use crate::stripe::objects::{Intent, Session};
use crate::stripe::random_id;

impl Account {
    pub fn create_session(&mut self, draft: Session) -> Session {
        let session = Session {
            id: random_id(if self.livemode { "cs_live" } else { "cs_test" }),
            created: self.now(),
            expires_at: self.now() + DAY,
            livemode: self.livemode,
            status: "open",
            payment_status: "unpaid",
            mode: "payment",
            amount_total: draft.intent_draft.amount,
            currency: draft.intent_draft.currency.clone(),
            customer: draft.intent_draft.customer.clone(),
            customer_email: draft.intent_draft.payer.contact.email.clone(),
            ..draft
        };
        self.sessions.put(&session);
        session
    }

    /// A session has no intent until its customer first tries to pay.
    pub(super) fn intent_for_session(&mut self, id: &str) -> Result<String> {
        let mut session = self.open_session(id)?;
        let draft = Intent { session: Some(id.into()), ..session.intent_draft.clone() };
        let intent = session.payment_intent.get_or_insert_with(|| self.create_intent(draft).id).clone();
        self.sessions.put(&session);
        Ok(intent)
    }

    pub(super) fn complete_session_of(&mut self, intent: &Intent) -> Result<()> {
        let Some(id) = &intent.session else { return Ok(()) };
        let mut session = self.sessions.get(id)?.clone();
        session.payment_status = if intent.status == "succeeded" { "paid" } else { "unpaid" };
        session.customer_details = Some(intent.payer.contact.clone());
        if std::mem::replace(&mut session.status, "complete") == "open" {
            self.announce("checkout.session.completed", &session);
        }
        self.sessions.put(&session);
        Ok(())
    }

    pub fn expire_session(&mut self, id: &str) -> Result<Session> {
        let session = Session { status: "expired", ..self.open_session(id)? };
        if let Some(intent) = &session.payment_intent {
            let intent = self.intents.get(intent)?.clone();
            self.close_intent(intent, Some("expired".into()));
        }
        self.sessions.put(&session);
        self.announce("checkout.session.expired", &session);
        Ok(session)
    }

    pub(super) fn expire_overdue_sessions(&mut self) -> Result<()> {
        let now = self.now();
        let open = self.sessions.oldest_first().filter(|session| session.status == "open");
        let overdue: Vec<_> =
            open.filter(|open| open.expires_at <= now).map(|open| open.id.clone()).collect();
        overdue.iter().try_for_each(|id| self.expire_session(id).map(drop))
    }

    fn open_session(&self, id: &str) -> Result<Session> {
        match self.sessions.get(id)? {
            session if session.status == "open" => Ok(session.clone()),
            session => {
                Err(ApiError::refused(format!("This Checkout Session is {}, not open.", session.status)))
            }
        }
    }
}
