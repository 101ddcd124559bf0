//! Plays the customer: turns a described payment into objects and events.

use serde_json::json;

use super::Account;
use crate::stripe::error::Result;
use crate::stripe::objects::{Contact, Intent, InvoicePayment, Metadata, Session};
use crate::stripe::payment::{Payment, Planted};
use crate::stripe::random_id;

impl Account {
    pub fn plant(&mut self, payment: Payment) -> Result<Planted> {
        self.at_time_of(&payment, |account| {
            let id = account.begin(&payment);
            let planted = account.try_card(&id, payment.declined)?;
            if payment.disputed {
                account.dispute(&planted.charge)?;
            }
            Ok(planted)
        })
    }

    pub fn plant_unpaid(&mut self, payment: Payment) -> Result<String> {
        let id = self.at_time_of(&payment, |account| account.begin(&payment));
        self.expire_overdue_sessions()?;
        Ok(id)
    }

    pub fn pay(&mut self, session_or_intent: &str) -> Result<Planted> {
        self.try_card(session_or_intent, false)
    }

    fn at_time_of<T>(&mut self, payment: &Payment, act: impl FnOnce(&mut Self) -> T) -> T {
        self.planting_at = Some(payment.created.unwrap_or(self.now()) - payment.ago.as_secs().cast_signed());
        let result = act(self);
        self.planting_at = None;
        result
    }

    fn begin(&mut self, payment: &Payment) -> String {
        let draft = Intent {
            amount: payment.amount,
            currency: payment.currency.clone(),
            capture_method: if payment.uncaptured { "manual" } else { "automatic" },
            customer: payment.as_customer.then(|| self.customer_for(&payment.payer.contact)),
            payer: payment.payer.clone(),
            ..Intent::default()
        };
        let metadata = payment.metadata.clone();
        if payment.renewal {
            self.begin_renewal(Intent { metadata, ..draft }, !payment.declined)
        } else if payment.via_checkout {
            let client_reference_id = payment.client_reference.clone();
            self.create_session(Session {
                metadata,
                client_reference_id,
                intent_draft: draft,
                ..Session::default()
            })
            .id
        } else {
            self.create_intent(Intent { metadata, ..draft }).id
        }
    }

    fn begin_renewal(&mut self, draft: Intent, paid: bool) -> String {
        let invoice = random_id("in");
        let intent = self.create_intent(Intent {
            description: Some("Subscription update".into()),
            payment_details: Some(json!({ "order_reference": invoice, "customer_reference": null })),
            ..draft
        });
        self.invoice_payments.put(&InvoicePayment {
            id: random_id("inpay"),
            created: intent.created,
            livemode: self.livemode,
            status: if paid { "paid" } else { "open" },
            amount_requested: intent.amount,
            currency: intent.currency,
            invoice,
            payment: json!({ "type": "payment_intent", "payment_intent": intent.id }),
        });
        intent.id
    }

    fn customer_for(&mut self, contact: &Contact) -> String {
        let known = self.customers.oldest_first().find(|customer| customer.contact.email == contact.email);
        let known = known.map(|customer| customer.id.clone());
        known.unwrap_or_else(|| self.create_customer(contact.clone(), Metadata::new()).id)
    }

    fn try_card(&mut self, id: &str, declined: bool) -> Result<Planted> {
        let intent = if id.starts_with("cs_") { self.intent_for_session(id)? } else { id.into() };
        let intent = self.attempt_payment(&intent, &random_id("pm"), declined)?;
        Ok(Planted {
            charge: intent.latest_charge.expect("every attempt leaves a charge"),
            intent: intent.id,
            session: intent.session,
            customer: intent.customer,
        })
    }
}
