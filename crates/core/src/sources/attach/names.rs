//! What tables, columns and statuses are usually called. Names are in their plain form, the likeliest first.

use super::catalog::{Column, Relation, plain};
use crate::config::{Field, Preset, SourceKind, Stage, status_form};

pub fn preset_of(table: &Relation) -> Option<Preset> {
    Preset::ALL.iter().copied().find(|preset| {
        let (name, columns) = preset.signature();
        table.schema.is_some()
            && table.name == name
            && columns.iter().all(|wanted| table.columns.iter().any(|column| column.name == *wanted))
    })
}

pub fn is_from_cap(table: &Relation) -> bool {
    table.has_all("content statusname")
}

pub fn kind_of(table: &Relation) -> Option<SourceKind> {
    let name = plain(&table.name);
    let ends_in =
        |endings: &str| endings.split(' ').any(|ending| name.trim_end_matches('s').ends_with(ending));
    let has = |kind, field| !candidates(table, kind, field).is_empty();
    let is_outbox = name.contains("outbox") && !ends_in("state version sequence archive history lock")
        || name == "eventpublication"
        || name == "published" && is_from_cap(table)
        || name == "message" && table.has_all("destination published");
    let (orders, runs) = (SourceKind::Orders, SourceKind::Runs);
    if table.is_view {
        None
    } else if is_outbox {
        Some(SourceKind::Messages)
    } else if ends_in("order purchase") {
        Some(orders).filter(|_| {
            [Field::CreatedAt, Field::Amount, Field::Status].iter().filter(|it| has(orders, **it)).count() > 1
        })
    } else {
        Some(runs).filter(|_| ends_in("job task") && has(runs, Field::Status) && has(runs, Field::Attempts))
    }
}

/// Whether nothing but its rows being gone marks them as sent, by the design of its library.
pub fn is_known_to_delete(table: &Relation) -> bool {
    table.has_all("sequencenumber messagetype senttime") || has_blocked_flag(table)
}

/// gruelbox's outbox, whose state is spread over two flags.
pub fn has_blocked_flag(table: &Relation) -> bool {
    table.has_all("blocked processed nextattempttime")
}

pub fn candidates(table: &Relation, kind: SourceKind, field: Field) -> Vec<&Column> {
    let is_order = kind == SourceKind::Orders;
    let names = match field {
        _ if !field.applies_to(kind) => "",
        Field::Id => {
            let key = table.columns.iter().filter(|column| column.is_key);
            return key.chain(table.among("id uuid orderid messageid eventid")).take(1).collect();
        }
        // MassTransit fills in SentTime at the insert.
        Field::CreatedAt if table.has_all("sequencenumber senttime") => "senttime",
        Field::CreatedAt => {
            "createdat created createdon createdonutc createddate createdtime creationtime creationdate datecreated \
             insertedat placedat dateplaced orderedat orderdate occurredat occurredon occurredonutc enqueuedat \
             publicationdate added timestamp"
        }
        Field::UpdatedAt => {
            "updatedat updated updatedon modifiedat modified lastmodified dateupdated datemodified"
        }
        Field::Status if is_order => {
            "paymentstatus financialstatus paymentstate paid ispaid status state orderstatus"
        }
        Field::Status => {
            "status state statusname published processed sent issent ispublished isprocessed dispatched delivered"
        }
        Field::DoneAt if is_order => "paidat paidon datepaid paiddate",
        Field::DoneAt => {
            "sentat senton publishedat processedat processedon processedonutc processeddate dispatchedat deliveredat \
             relayedat completiondate completedat finishedat finalizedat"
        }
        Field::Error if is_order => "lasterror paymenterror failurereason failuremessage errormessage",
        Field::Error => "lasterror error errormessage failurereason exception",
        Field::Attempts | Field::NextAttemptAt if is_order => "",
        Field::Attempts => "attempts attempt retries retrycount attemptcount tries completionattempts",
        Field::NextAttemptAt => {
            "nextattemptat nextattempttime nextretryat retryat availableat runat scheduledat enqueuetime"
        }
        Field::Topic if kind == SourceKind::Runs => {
            "taskname task worker kind jobclass name type queue queuename"
        }
        Field::Topic => {
            "topic eventtype messagetype destination type name event eventname routingkey channel subject"
        }
        Field::OrderingKey => "orderingkey partitionkey aggregateid messagekey key",
        Field::Payload => "payload body content serializedevent data message invocation",
        Field::Amount => return amounts(table),
        Field::Currency => {
            "currency currencycode totalcurrency amountcurrency pricecurrency totalpricecurrency"
        }
        Field::Email => "customeremail email billingemail buyeremail useremail guestemail emailaddress",
        Field::PaymentId => {
            let hints = ["stripe", "payment", "charge", "intent", "session", "transaction", "checkout"];
            let may_hold_one = |column: &&Column| hints.iter().any(|hint| plain(&column.name).contains(hint));
            return table.columns.iter().filter(may_hold_one).filter(|column| !column.is_time()).collect();
        }
    };
    table.among(names)
}

/// Only names of equal standing: more than one is a doubt.
fn amounts(table: &Relation) -> Vec<&Column> {
    let tiers = [
        "grandtotal totalincltax totalgross totalgrossamount",
        "total totalamount amounttotal ordertotal totalprice amount",
        "price cost",
    ];
    let with_units = |tier: &str| {
        let stems = tier.split(' ');
        let names =
            stems.flat_map(|stem| MINOR_UNITS.iter().chain(&[""]).map(move |unit| format!("{stem}{unit}")));
        table.among(&names.collect::<Vec<_>>().join(" "))
    };
    tiers.into_iter().map(with_units).find(|found| !found.is_empty()).unwrap_or_default()
}

const MINOR_UNITS: [&str; 6] = ["cents", "incents", "minor", "minorunits", "pence", "subunits"];

pub fn is_in_minor_units(column: &Column) -> bool {
    MINOR_UNITS.iter().any(|unit| plain(&column.name).ends_with(unit))
}

/// For a table with no rows yet to judge by.
pub fn names_a_stripe_payment(column: &Column) -> bool {
    let name = plain(&column.name);
    !column.is_integer()
        && ["paymentintent", "checkoutsession", "stripesession", "stripecharge"]
            .iter()
            .any(|it| name.contains(it))
}

pub const PAYMENT_METHOD: &str = "paymentprovider paymentgateway paymentprocessor gateway provider processor psp paymentmethod paymenttype paidvia";
pub const OTHER_ORDER_IDS: &str =
    "number ordernumber reference orderreference uuid publicid code token orderid";

/// Ways to pay that Stripe may or may not be behind.
pub fn is_card(method: &str) -> bool {
    ["card", "applepay", "googlepay", "link", "online"].iter().any(|word| plain(method).contains(word))
        && !plain(method).contains("gift")
}

fn says_yes_or_no(column: &Column) -> bool {
    let name = plain(&column.name);
    ["paid", "published", "processed", "sent", "dispatched", "delivered"]
        .contains(&name.trim_start_matches("is"))
}

/// The values that a status will have one day, even if no row has them now.
pub fn usual_statuses(table: &Relation, kind: SourceKind, column: &Column) -> Vec<String> {
    let words: &[&str] = match kind {
        _ if says_yes_or_no(column) => &["0", "1"],
        SourceKind::Messages if is_from_cap(table) => {
            &["Scheduled", "Delayed", "Queued", "Succeeded", "Failed"]
        }
        _ if column.is_integer() || table.has_all("listenerid completiondate") => &[],
        // An outbox that is keeping up shows neither.
        SourceKind::Messages => &["pending", "failed"],
        _ => &[],
    };
    words.iter().map(|word| (*word).into()).collect()
}

/// Only words that mean the same in every shop.
pub fn stage_of(table: &Relation, kind: SourceKind, column: &Column, status: &str) -> Option<Stage> {
    let finished = if kind == SourceKind::Orders { Stage::Paid } else { Stage::Done };
    if says_yes_or_no(column) {
        return match status_form(status).as_str() {
            "1" => Some(finished),
            "0" | "" => Some(Stage::Open),
            _ => None,
        };
    }
    let words: &[(Stage, &str)] = match kind {
        SourceKind::Orders => &[
            (
                Stage::Open,
                "pending new created open cart draft checkout unpaid awaitingpayment pendingpayment paymentpending \
                 requirespayment requirespaymentmethod requiresaction initiated started incomplete abandoned",
            ),
            (
                Stage::Paid,
                "paid completed complete succeeded success captured settled fulfilled packed shipped dispatched \
                 delivered partiallyrefunded",
            ),
            (
                Stage::Failed,
                "failed paymentfailed cancelled canceled declined expired void voided rejected refunded",
            ),
        ],
        // Spring Modulith's "published" means that the listener has yet to run.
        _ if table.has_all("listenerid completiondate")
            && ["published", "resubmitted"].contains(&&*plain(status)) =>
        {
            return Some(Stage::Open);
        }
        _ => &[
            (
                Stage::Open,
                "pending new created queued scheduled delayed waiting ready available unsent todo retry retrying retryable",
            ),
            (Stage::Running, "running processing sending executing inprogress active"),
            (
                Stage::Done,
                "sent published processed delivered dispatched done completed complete succeeded success finished",
            ),
            (Stage::Failed, "failed error errored dead deadletter deadlettered discarded blocked"),
            (Stage::Cancelled, "cancelled canceled skipped"),
        ],
    };
    let status = plain(status);
    words.iter().find(|(_, list)| list.split_whitespace().any(|word| word == status)).map(|(stage, _)| *stage)
}

/// Before the payment in some shops, and after it in others.
pub fn is_either_side_of_paying(status: &str) -> bool {
    ["processing", "confirmed", "placed", "onhold", "approved", "accepted", "inprogress", "ready"]
        .contains(&&*plain(status))
}
