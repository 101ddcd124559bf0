//! The parts of a table of orders that decide about money: the amount, its currency, and who took it.

use std::collections::HashSet;

use super::catalog::Column;
use super::evidence::Payments;
use super::inquiry::{Inquiry, given};
use super::names;
use super::recent::Recent;
use super::study::{AmountExample, Doubt, Matching};
use crate::Result;
use crate::cause::{count_of, readable};
use crate::config::{AmountUnit, Field, Stage, status_form};
use crate::money::Money;
use crate::money::decimals;
use crate::payments::Charge;
use crate::sources::{Row, Unreadable, literal};

/// Fewer paid orders than this without a payment are findings worth a look, and no flood.
const FLOOD: usize = 10;

fn is_stripe_id(column: &str) -> String {
    format!("substr(CAST({column} AS TEXT), 1, 3) IN ('pi_', 'ch_', 'py_', 'cs_')")
}

/// The stored number in thousandths, of a row that was read in major units.
fn stored(row: &Row) -> i128 {
    i128::from(row.amount.unwrap_or(0))
        * 10_i128.pow(3 - decimals(row.currency.as_deref().unwrap_or_default()))
}

fn agrees(row: &Row, charge: &Charge, unit: AmountUnit) -> bool {
    let scale = if unit == AmountUnit::Major { 10_i128.pow(decimals(&charge.currency)) } else { 1 };
    stored(row) * scale == i128::from(charge.amount) * 1000
}

impl Inquiry<'_> {
    /// Takes the column that holds the most of Stripe's ids, whatever it is called.
    pub async fn find_payment_id(&mut self, recent: &Recent) -> Result<()> {
        if self.choices.columns.contains_key(&Field::PaymentId) {
            return Ok(());
        }
        let candidates = names::candidates(self.table, self.study.kind, Field::PaymentId);
        let tests: Vec<_> = candidates.iter().map(|column| is_stripe_id(&column.in_sql())).collect();
        let counted = recent.count(self.connection, &tests).await?.into_iter().zip(&candidates);
        let fullest = counted.rev().filter(|(count, _)| *count > 0).max_by_key(|(count, _)| *count);
        let by_name = || candidates.iter().find(|column| names::names_a_stripe_payment(column));
        let found = fullest.map(|(_, column)| column).or_else(by_name);
        self.columns.extend(found.map(|column| (Field::PaymentId, *column)));
        Ok(())
    }

    pub async fn settle_money(&mut self, recent: &Recent) -> Result<()> {
        self.source.currency = given(&self.choices.currency).map(|code| code.to_lowercase());
        if self.choices.filter.is_none() {
            self.leave_out_other_ways_to_pay(recent).await?;
        }
        let rows: Vec<_> =
            self.sample(Some(recent), Some(AmountUnit::Major)).await?.into_iter().flatten().collect();
        let payments = self.payments;
        let pairs: Vec<_> = rows.iter().filter_map(|row| Some((row, payments?.of(row)?))).collect();
        if self.source.currency.is_none() && !self.source.has(Field::Currency) {
            let charged: HashSet<_> = pairs.iter().map(|(_, charge)| &charge.currency).collect();
            match charged.into_iter().collect::<Vec<_>>()[..] {
                [only] => {
                    self.source.currency = Some(only.clone());
                    self.study
                        .notes
                        .push(format!("Every payment that matches is in {}.", only.to_uppercase()));
                }
                _ => self.ask(Doubt::Currency, "No column names the currency. Which is it?", None),
            }
        }
        self.settle_unit(&rows, &pairs);
        self.study.amount_unit = self.source.amount_unit;
        self.study.amount_example = rows.iter().find(|row| row.amount > Some(0)).map(|row| self.example(row));
        Ok(())
    }

    fn settle_unit(&mut self, rows: &[Row], pairs: &[(&Row, &Charge)]) {
        let Some(column) = self.column(Field::Amount) else { return };
        let name = &column.name;
        let fits =
            |unit| pairs.iter().filter(|(row, charge)| agrees(row, charge, unit)).count() * 2 > pairs.len();
        let has_fractions = rows.iter().any(|row| stored(row) % 1000 != 0);
        let is_whole_currency =
            !self.source.has(Field::Currency) && self.source.currency.as_deref().map(decimals) == Some(0);
        let by_stripe = "Stripe's payments have the same amounts";
        let found = match (fits(AmountUnit::Minor), fits(AmountUnit::Major), names::is_in_minor_units(column))
        {
            (true, false, _) => Some((AmountUnit::Minor, by_stripe)),
            (false, true, _) => Some((AmountUnit::Major, by_stripe)),
            _ if is_whole_currency => Some((AmountUnit::Major, "the currency has no smaller unit")),
            (.., true) if !has_fractions => Some((AmountUnit::Minor, "its name says so")),
            (.., false) if has_fractions => Some((AmountUnit::Major, "it has decimals")),
            _ => None,
        };
        self.source.amount_unit = self.choices.amount_unit.or(found.map(|(unit, _)| unit));
        match (self.source.amount_unit, found) {
            (None, _) => self.ask(
                Doubt::AmountUnit,
                format!("Is {name} in minor units, such as cents, or in major ones?"),
                None,
            ),
            (Some(unit), Some((likely, why))) if unit == likely => {
                self.study.notes.push(format!("{name} is in {unit} units: {why}."))
            }
            (Some(_), Some((likely, why))) if why == by_stripe => {
                self.ask(
                    Doubt::AmountUnit,
                    format!("Stripe's payments show that {name} is in {likely} units."),
                    None,
                );
            }
            _ => {}
        }

        let rivals = names::candidates(self.table, self.study.kind, Field::Amount);
        if self.choices.columns.contains_key(&Field::Amount)
            || fits(AmountUnit::Minor)
            || fits(AmountUnit::Major)
        {
            return;
        }
        if pairs.len() >= 3 {
            let text = format!(
                "{name} differs from what Stripe charged for most orders. Which column holds what the customer pays?"
            );
            self.ask_column(Field::Amount, text, Some(name.clone()));
        } else if rivals.len() > 1 {
            let names: Vec<_> = rivals.iter().map(|column| column.name.as_str()).collect();
            self.ask_column(
                Field::Amount,
                format!("Which holds what the customer pays: {}?", names.join(" or ")),
                Some(name.clone()),
            );
        }
    }

    fn example(&self, row: &Row) -> AmountExample {
        let own = row.currency.as_deref().filter(|_| self.source.has(Field::Currency));
        let currency = own.or(self.source.currency.as_deref()).unwrap_or("usd");
        let (whole, fraction) = (stored(row) / 1000, stored(row) % 1000);
        let money = |amount: i128| Money::new(amount.try_into().unwrap_or(i64::MAX), currency).text;
        AmountExample {
            stored: format!("{whole}.{fraction:03}").trim_end_matches('0').trim_end_matches('.').into(),
            as_minor: (fraction == 0).then(|| money(whole)),
            as_major: money(stored(row) / 10_i128.pow(3 - decimals(currency))),
        }
    }

    /// An order paid another way would be reported as marked paid with no payment.
    async fn leave_out_other_ways_to_pay(&mut self, recent: &Recent) -> Result<()> {
        let engine = self.connection.engine();
        for column in self.table.among(names::PAYMENT_METHOD) {
            let Some(tallies) = recent.values(self.connection, &column.in_sql(), None).await? else {
                continue;
            };
            let methods = tallies.iter().map(|tally| tally.value.as_str());
            // Some shops keep Stripe's id of the card here.
            let methods: Vec<_> =
                methods.filter(|method| !method.is_empty() && !method.starts_with("pm_")).collect();
            let (stripe, rest): (Vec<&str>, Vec<&str>) =
                methods.iter().partition(|method| method.to_lowercase().contains("stripe"));
            let (cards, others): (Vec<&str>, Vec<&str>) =
                rest.iter().partition(|method| names::is_card(method));
            if others.is_empty() && (stripe.is_empty() || cards.is_empty()) {
                continue;
            }
            let method = format!("coalesce(CAST({} AS TEXT), '')", column.in_sql());
            // An order that has no method yet may still be paid through Stripe.
            let filter = match (&stripe[..], &cards[..]) {
                ([], []) => None,
                ([], cards) => {
                    let kept: Vec<_> = cards.iter().map(|card| literal(engine, card)).collect();
                    Some(format!("{method} IN ('', {})", kept.join(", ")))
                }
                _ => Some(format!("{method} = '' OR lower({method}) LIKE '%stripe%'")),
            };
            if !stripe.is_empty() && cards.is_empty() {
                self.study
                    .notes
                    .push(format!("Orders paid by {} are left out.", readable(&others.join(", "))));
                self.source.filter = filter;
            } else {
                let methods = readable(&methods.join(", "));
                self.ask(
                    Doubt::Filter,
                    format!("{} can be {methods}. Which orders are paid through Stripe?", column.name),
                    filter,
                );
            }
            return Ok(());
        }
        let Some(column) = self.column(Field::PaymentId) else { return Ok(()) };
        let name = column.in_sql();
        let filter = format!("coalesce(CAST({name} AS TEXT), '') = '' OR {}", is_stripe_id(&name));
        if let [foreign @ (1..)] = recent.count(self.connection, &[format!("NOT ({filter})")]).await?[..] {
            let orders = count_of(foreign, "order");
            let text = format!(
                "{} is not one of Stripe's ids in {orders}. Which orders are paid through Stripe?",
                column.name
            );
            self.ask(Doubt::Filter, text, Some(filter));
        }
        Ok(())
    }

    /// If most orders in an "open" status have been paid, the status is about something else, such as shipping.
    fn doubt_open_statuses(&mut self, payments: &Payments, rows: &[Result<Row, Unreadable>]) {
        let mut texts = Vec::new();
        for status in self.study.statuses.iter_mut().filter(|status| status.stage == Some(Stage::Open)) {
            let has_it = |value: &str| status_form(value) == status_form(&status.value);
            let orders =
                rows.iter().flatten().filter(|row| has_it(row.status.as_deref().unwrap_or_default()));
            let judged: Vec<_> = orders.filter_map(|row| payments.has_one_for(row)).collect();
            let paid = judged.iter().filter(|has_one| **has_one).count();
            if paid >= FLOOD
                && paid * 2 > judged.len()
                && !self.choices.statuses.keys().any(|chosen| has_it(chosen))
            {
                let value = readable(&status.value);
                texts.push(format!("Stripe has the money of {paid} of the newest {} orders that are `{value}`. What does that status mean?", judged.len()));
                status.stage = None;
            }
        }
        texts.into_iter().for_each(|text| self.ask(Doubt::Statuses, text, None));
    }

    pub async fn check_matching(&mut self, recent: &Recent, rows: &[Result<Row, Unreadable>]) -> Result<()> {
        let Some(payments) = self.payments else { return Ok(()) };
        let paid = rows.iter().flatten().filter(|row| row.stage == Stage::Paid);
        let judged: Vec<_> = paid.filter_map(|row| payments.has_one_for(row)).collect();
        let (paid, matched) = (judged.len(), judged.iter().filter(|has_one| **has_one).count());
        self.study.matching = Some(Matching { paid, matched });
        self.doubt_open_statuses(payments, rows);
        let unmatched = paid - matched;
        if matched * 2 < paid && !self.choices.columns.contains_key(&Field::Id) {
            let engine = self.connection.engine();
            let named: Vec<_> =
                payments.named_orders().map(|id| literal(engine, id)).chain(["NULL".into()]).collect();
            let others = self.table.among(names::OTHER_ORDER_IDS);
            let is_named =
                |column: &&Column| format!("CAST({} AS TEXT) IN ({})", column.in_sql(), named.join(", "));
            let counts =
                recent.count(self.connection, &others.iter().map(is_named).collect::<Vec<_>>()).await?;
            if let Some((_, column)) =
                counts.into_iter().zip(others).find(|(count, _)| *count as usize * 2 > paid)
            {
                let text = format!(
                    "Stripe's payments name their orders by {}. Is that the order's id?",
                    column.name
                );
                self.ask_column(Field::Id, text, Some(column.name.clone()));
                return Ok(());
            }
        }
        let is_asked = self.study.questions.iter().any(|open| open.about == Doubt::Filter);
        if unmatched >= FLOOD && unmatched * 10 > paid && self.choices.filter.is_none() && !is_asked {
            let text = format!(
                "Stripe has no payment for {unmatched} of the newest {paid} paid orders. If they were paid through \
                 it, check the key, the payment id's column and the metadata key. If not, which orders are?"
            );
            self.ask(Doubt::Filter, text, None);
        }
        Ok(())
    }
}
