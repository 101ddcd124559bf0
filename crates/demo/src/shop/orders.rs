//! Made-up customers, and what they buy.

use std::time::Duration;

use serde_json::json;
use unstuck_core::Result;
use unstuck_core::store::{Tx, sql};

use super::events::publish;
use crate::stripe::Payment;

/// The two counts share no factor, so a customer returns only after 31 × 29 orders. One who came back
/// within minutes for the same amount would be a suspected duplicate.
const GIVEN_NAMES: [&str; 31] = [
    "Amara", "Ben", "Chloe", "Dev", "Elif", "Farid", "Greta", "Hana", "Ivan", "Jonas", "Keiko", "Luca",
    "Maya", "Nils", "Olga", "Pablo", "Quinn", "Rosa", "Sami", "Tess", "Uma", "Viktor", "Wen", "Ximena",
    "Yusuf", "Zoe", "Arjun", "Bea", "Colm", "Dina", "Emil",
];
const FAMILY_NAMES: [&str; 29] = [
    "Adeyemi", "Berg", "Costa", "Dubois", "Evans", "Fischer", "Garcia", "Haddad", "Ito", "Jensen",
    "Kowalski", "Lopez", "Moreau", "Novak", "Okafor", "Patel", "Rossi", "Silva", "Tanaka", "Ueda", "Varga",
    "Walsh", "Yilmaz", "Zhang", "Bauer", "Clarke", "Diaz", "Eriksen", "Flynn",
];
/// Each currency with the price of a tin in its minor units, as often as customers use it.
const PRICES: [(&str, i64); 10] = [
    ("usd", 1400),
    ("usd", 1850),
    ("usd", 975),
    ("usd", 2400),
    ("eur", 1290),
    ("eur", 1690),
    ("eur", 2250),
    ("gbp", 1150),
    ("jpy", 2100),
    ("kwd", 4250),
];

pub struct Order {
    pub number: usize,
    pub id: String,
    pub email: String,
    amount: i64,
    currency: &'static str,
    flow: &'static str,
    /// How long ago it was placed.
    pub age: Duration,
    name: String,
    card: String,
}

impl Order {
    /// The same number always gives the same order.
    pub fn numbered(number: usize) -> Self {
        let (given, family) =
            (GIVEN_NAMES[number % GIVEN_NAMES.len()], FAMILY_NAMES[number % FAMILY_NAMES.len()]);
        let mut choices = fastrand::Rng::with_seed(number as u64);
        let (currency, price) = PRICES[choices.usize(..PRICES.len())];
        Self {
            number,
            id: format!("ord_{number}"),
            email: format!("{given}.{family}@example.com").to_lowercase(),
            amount: price * choices.i64(1..=5),
            currency,
            flow: if number.is_multiple_of(3) { "parcel" } else { "default" },
            age: Duration::ZERO,
            name: format!("{given} {family}"),
            card: format!("{:04}", number * 7919 % 10_000),
        }
    }

    /// An order for this much, whose only step is its payment.
    pub fn plain(self, amount: i64, currency: &'static str) -> Self {
        Self { amount, currency, flow: "default", ..self }
    }

    pub fn aged(self, age: Duration) -> Self {
        Self { age, ..self }
    }

    /// Its customer's payment, made when it was placed.
    pub fn payment(&self) -> Payment {
        let payment = Payment::new(self.amount, self.currency).order(&self.id).ago(self.age);
        payment.email(&self.email).name(&self.name).card(&self.card).as_customer()
    }

    pub async fn insert(&self, tx: &mut Tx) -> Result<()> {
        sql("INSERT INTO unstuck_orders (id, customer_email, amount, currency, flow, created_at)
             VALUES ($1, $2, $3, $4, $5, @now - $6)")
        .bind(&self.id)
        .bind(&self.email)
        .bind(self.amount)
        .bind(self.currency)
        .bind(self.flow)
        .bind(self.age)
        .execute(tx)
        .await
        .map(drop)
    }

    pub async fn send_email(&self, tx: &mut Tx, template: &str) -> Result<()> {
        let email = json!({ "to": self.email, "template": template, "order_id": self.id });
        publish(tx, "email.requested", &self.id, &email, self.age).await
    }
}
