//! A customer whose details have got into everything that can hold them, and ways to look for those details.

use std::time::Duration;

use serde_json::{Value, json};
use unstuck_core::item::Kind;
use unstuck_core::store::sql;
use unstuck_demo::stripe::{Payment, Stripe};
use unstuck_testkit::{Answer, Engine, Receiver, TestDb, eventually};

use super::{Server, User, command, new_key, stripe_section, text, until_role};
use crate::support::Unstuck;

pub const EMAIL: &str = "zq.marker@planted.example";
/// In lower case. Times and ids hold digits too, so the card's are looked for as each place words them.
pub const DETAILS: [&str; 8] = [
    "zq.marker",
    "planted.example",
    "xenobia",
    "quillfeather",
    "ending 9173",
    "\"9173\"",
    "card 9173",
    "wisteria",
];
pub const SIGNING_SECRET: &str = "whsec_c2lnbmluZy1zZWNyZXQtZm9yLXRoZS10ZXN0";
pub const URL_SECRET: &str = "hook-secret-in-the-address";
pub const DATABASE_PASSWORD: &str = "password-of-the-database";

pub struct Planted {
    pub server: Server,
    pub stripe: Stripe,
    pub admin: User,
    pub support: User,
    pub service: User,
    pub charges: [String; 2],
    /// It is stuck.
    pub message: String,
    /// For the refund of the extra charge. It waits.
    pub approval: String,
    _receiver: Receiver,
}

pub async fn plant(db: &TestDb) -> Planted {
    let (stripe, receiver) = (Stripe::start().await.unwrap(), Receiver::start().await);
    let complaint = format!("No mailbox {EMAIL} for Xenobia Quillfeather");
    let rejection = complaint.clone();
    receiver.answer(move |received| match received.text().contains("Wisteria") {
        true => Answer::status(400).body(rejection.clone()),
        false => Answer::status(200),
    });
    let config = format!(
        "database = '{}'\n{}[server]\nrequests_per_second = 100000
         [[destination]]\nname = 'mailer'\ntopics = ['*']\nurl = '{}/{URL_SECRET}'\nsecret_env = 'SIGNING_SECRET'
         retry = {{ base = '20ms', max = '40ms', window = '100ms' }}
         [[activity]]\nname = 'backup'\nschedule = '0 0 29 2 *'",
        db.url.replace("postgres@", &format!("postgres:{DATABASE_PASSWORD}@")),
        stripe_section(&stripe),
        receiver.url.trim_end_matches('/'),
    );
    let variables = [
        ("STRIPE_API_KEY", stripe.secret_key()),
        ("SIGNING_SECRET", SIGNING_SECRET),
        ("UNSTUCK_LOG", "trace"),
    ];
    let payment = || {
        Payment::new(90_000, "usd")
            .order("ord_1")
            .email(EMAIL)
            .name("Xenobia Quillfeather")
            .card("9173")
            .as_customer()
    };
    let charges =
        [stripe.plant(payment().ago(Duration::from_secs(90))).charge, stripe.plant(payment()).charge];
    db.execute(&format!(
        "INSERT INTO unstuck_orders (id, customer_email, amount, currency) VALUES ('ord_1', ' {} ', 90000, 'usd')",
        EMAIL.to_uppercase()
    ))
    .await;
    let server = Server::of(Unstuck::with_config(db.folder(), &config), &variables).await;
    let (admin, support, service) = tokio::join!(
        server.user("ada", "admin"),
        server.user("sam", "support"),
        server.user("shop", "service")
    );

    let mail = json!({ "topic": "mail", "ordering_key": EMAIL, "payload": { "to": EMAIL, "street": "Wisteria Lane" } });
    let message = text(&service.write("/v1/messages", EMAIL, &mail).await.1["id"]).to_owned();
    let ending = json!({ "outcome": "failed", "detail": complaint });
    let report = json!({ "job": EMAIL, "output": format!("{complaint}\n"), "ending": ending });
    assert_eq!(service.write("/v1/activities/backup/reports", &new_key(), &report).await.0, 200);
    until_role(db, &charges[1], "extra").await;
    db.until("order", "ord_1", "paid").await;
    db.until("message", &message, "stuck").await;
    for alert in ["findings:charged_twice", "messages-stuck", "run-failed"] {
        db.alert(alert).await;
    }

    let saying = |mut command: Value, reason: &str| {
        command["reason"] = reason.into();
        command
    };
    support.ask(saying(command("note", "order", "ord_1"), "Xenobia rang about card 9173")).await;
    let mut note = saying(command("note", "destination", "mailer"), &format!("Rejects {EMAIL}"));
    note["key"] = format!("note-{EMAIL}").into();
    support.ask(note).await;
    support.ask(json!({ "type": "support", "text": EMAIL, "ask_stripe": true })).await;
    let selection = json!({ "query": { "search": EMAIL } });
    support
        .ask(json!({ "type": "preview", "verb": "compensate", "kind": "payment", "selection": selection }))
        .await;
    let refund = support
        .ask(saying(command("compensate", "payment", &charges[1]), "Ms Quillfeather paid twice"))
        .await;
    assert_eq!(refund["state"], "awaiting_approval");
    let approval = text(&refund["id"]).to_owned();
    eventually("Stripe's answer", async || {
        (db.number("SELECT count(answered_at) FROM unstuck_lookups").await > 0).then_some(())
    })
    .await;
    Planted { server, stripe, admin, support, service, charges, message, approval, _receiver: receiver }
}

/// Every read that the API has, on every item that there is.
pub async fn every_read(db: &TestDb) -> Vec<Value> {
    let mut reads = vec![
        json!({ "type": "whoami" }),
        json!({ "type": "situation" }),
        json!({ "type": "overview" }),
        json!({ "type": "attention" }),
        json!({ "type": "agents" }),
        json!({ "type": "health", "period": "hour" }),
        json!({ "type": "commands", "query": {} }),
        json!({ "type": "export", "what": { "commands": {} }, "query": {} }),
        json!({ "type": "timeline", "seconds_back": 3600, "seconds_ahead": 3600, "activities": {} }),
        json!({ "type": "support", "text": "ord_1", "ask_stripe": false }),
        json!({ "type": "find_command", "key": format!("note-{EMAIL}") }),
    ];
    let charges: Vec<_> =
        db.list("payment", None).await.iter().map(|charge| text(&charge["id"]).to_owned()).collect();
    reads.push(json!({ "type": "show", "kind": "pair", "id": charges[..2].join("+") }));
    for kind in Kind::ALL {
        let ids: Vec<_> = db.list(kind.as_str(), None).await.iter().map(|item| item["id"].clone()).collect();
        reads.extend([
            json!({ "type": "list", "kind": kind, "query": {} }),
            json!({ "type": "counts", "kind": kind }),
            json!({ "type": "find", "kind": kind, "ids": ids }),
            json!({ "type": "export", "what": { "items": kind }, "query": {} }),
        ]);
        reads.extend(ids.iter().map(|id| json!({ "type": "show", "kind": kind, "id": id })));
        reads.extend(ids.iter().map(|id| json!({ "type": "search", "text": id })));
    }
    reads
}

/// Every value of every column, as `table.column: "value"`, in lower case.
pub async fn every_table(db: &TestDb) -> Vec<String> {
    let columns = match db.store.engine() {
        Engine::Sqlite => {
            "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        }
        Engine::Postgres => {
            "SELECT CAST(table_name AS TEXT), CAST(column_name AS TEXT) FROM information_schema.columns
             WHERE table_schema = 'public'"
        }
    };
    let (db, mut cells) = (&mut db.store.read().await.unwrap(), Vec::new());
    for (table, column) in sql(columns).all::<(String, String)>(db).await.unwrap() {
        let values =
            sql(format!("SELECT CAST(\"{column}\" AS TEXT) FROM {table} WHERE \"{column}\" IS NOT NULL"));
        let values = values.values::<String>(db).await.unwrap();
        cells.extend(values.iter().map(|value| format!("{table}.{column}: \"{value}\"").to_lowercase()));
    }
    cells
}
