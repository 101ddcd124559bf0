//! What attaching proposes for the schemas that frameworks and outbox libraries make, and where it asks.

use std::time::Duration;

use serde_json::{Value, json};
use unstuck_core::config::{Config, ConfigFile};
use unstuck_core::sources::attach::{Attachment, Password};
use unstuck_core::store::Location;
use unstuck_demo::stripe::{Payment, Stripe};
use unstuck_testkit::{Engine, TestDb, on_both};

struct Shop(TestDb);

impl Shop {
    /// Statements end in `;`. `{ago N}` is N minutes ago, and `{rows N}` a table `n` of `i` from 1 to N.
    async fn with(db: TestDb, script: &str) -> Self {
        let mut script = script.to_owned();
        while let Some((before, rest)) = script.split_once('{') {
            let (word, rest) = rest.split_once(' ').unwrap();
            let (number, after) = rest.split_once('}').unwrap();
            let filled = match word {
                "ago" => (chrono::Utc::now() - chrono::TimeDelta::minutes(number.parse().unwrap()))
                    .format("'%F %T'")
                    .to_string(),
                _ => format!(
                    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {number})"
                ),
            };
            script = format!("{before}{filled}{after}");
        }
        for statement in script.split(';').filter(|statement| !statement.trim().is_empty()) {
            db.execute(statement).await;
        }
        Self(db)
    }

    async fn look(&self, stripe: Option<&Stripe>) -> Attachment {
        let mut file = ConfigFile::open(&self.0.folder().join("unstuck.toml")).unwrap();
        if let Some(stripe) = stripe {
            file.set("stripe.base_url", stripe.base_url());
            file.set("stripe.api_key_env", "UNSTUCK_TEST_KEY");
            file.keep_secret("UNSTUCK_TEST_KEY", stripe.read_only_key().into()).unwrap();
        }
        let address = Location::try_from(self.0.url.clone()).unwrap();
        Attachment::begin(file, &address, Password::Unneeded).await.unwrap()
    }
}

fn choices(table: &str, mut more: Value) -> unstuck_core::sources::attach::Choices {
    more["table"] = table.into();
    serde_json::from_value(more).unwrap()
}

async fn study(attachment: &mut Attachment, table: &str, more: Value) -> Value {
    json!(attachment.study(&choices(table, more)).await.unwrap())
}

fn doubts(study: &Value) -> Vec<&str> {
    let questions = study["questions"].as_array().unwrap().iter();
    questions.map(|open| open["field"].as_str().or(open["about"].as_str()).unwrap()).collect()
}

fn mapped(study: &Value) -> String {
    let columns = study["columns"].as_array().unwrap().iter();
    let pairs = columns.filter_map(|pair| Some(format!("{}={}", pair[0].as_str()?, pair[1].as_str()?)));
    pairs.collect::<Vec<_>>().join(" ")
}

fn stages(study: &Value) -> Vec<&str> {
    study["rows"].as_array().unwrap().iter().map(|row| row["stage"].as_str().unwrap_or("?")).collect()
}

fn proposed(attachment: &Attachment) -> Vec<String> {
    attachment.tables().into_iter().filter(|table| table.proposed).map(|table| table.table).collect()
}

on_both!(
    each_frameworks_orders_are_mapped,
    each_librarys_outbox_is_mapped,
    a_doubt_is_asked_about_and_blocks_writing,
    stripe_settles_the_unit_and_shows_what_does_not_match,
);

async fn each_frameworks_orders_are_mapped(db: TestDb) {
    let shop = Shop::with(db, r#"
        CREATE TABLE shop_order (id bigint PRIMARY KEY, email varchar(254), status varchar(20), total decimal(10,2),
            currency varchar(3), payment_method varchar(20), stripe_customer_id text, stripe_id text, created timestamp);
        INSERT INTO shop_order VALUES (1, 'a@example.com', 'Paid', 19.99, 'EUR', 'stripe', 'cus_1', 'cs_1', {ago 9}),
            (2, 'b@example.com', 'paid', 5, 'EUR', 'paypal', NULL, NULL, {ago 8}),
            (3, 'c@example.com', 'pending', 42, 'EUR', NULL, NULL, NULL, {ago 7});
        CREATE TABLE shop_orderitem (id bigint PRIMARY KEY, order_id bigint, price decimal(10,2), created timestamp);
        CREATE TABLE spree_orders (id bigint PRIMARY KEY, state text, total_cents integer, total_currency text,
            paid_at timestamp, created_at timestamp, updated_at timestamp);
        INSERT INTO spree_orders VALUES (1, 'processing', 4200, 'JPY', {ago 5}, {ago 6}, {ago 5}),
            (2, 'confirmed', 100, 'JPY', NULL, {ago 4}, {ago 4}), (3, 'refunded', 7, 'JPY', {ago 2}, {ago 3}, {ago 1});
        CREATE TABLE "ShopOrder" (id text PRIMARY KEY, status text, "isPaid" boolean, "totalInCents" integer, currency text,
            "customerEmail" text, "stripePaymentIntentId" text, "createdAt" bigint);
        INSERT INTO "ShopOrder" VALUES ('ck1', 'pending', true, 4200, 'usd', 'a@example.com', NULL, 1782900000000);
        CREATE TABLE laravel_orders (id bigint PRIMARY KEY, status text, payment_status text, total decimal(8,2),
            grand_total decimal(8,2), currency text, created_at timestamp);
        INSERT INTO laravel_orders VALUES (1, 'packing', 'unpaid', 10, 12.5, 'GBP', {ago 1})"#).await;
    let mut attachment = shop.look(None).await;
    assert_eq!(proposed(&attachment), [""; 0], "none of four tables of orders is taken for granted");

    for (table, columns, amount, expected) in [
        (
            "shop_order",
            "id=id created_at=created status=status amount=total currency=currency email=email payment_id=stripe_id",
            "€42.00",
            &["open", "paid"][..],
        ),
        (
            "spree_orders",
            "id=id created_at=created_at updated_at=updated_at status=state amount=total_cents currency=total_currency",
            "¥7",
            &["failed", "open", "paid"],
        ),
        (
            "shoporder",
            "id=id created_at=createdAt status=isPaid amount=totalInCents currency=currency email=customerEmail payment_id=stripePaymentIntentId",
            "$42.00",
            &["paid"],
        ),
        (
            "laravel_orders",
            "id=id created_at=created_at status=payment_status amount=grand_total currency=currency",
            "£12.50",
            &["open"],
        ),
    ] {
        let study = study(&mut attachment, table, json!({})).await;
        assert_eq!((mapped(&study).as_str(), doubts(&study)), (columns, vec![]), "{study:#}");
        assert_eq!(
            (study["rows"][0]["what"].as_str().unwrap(), &stages(&study)[..]),
            (amount, expected),
            "{table}"
        );
    }
}

async fn each_librarys_outbox_is_mapped(db: TestDb) {
    let shop = Shop::with(db, r#"
        CREATE TABLE event_publication (id text PRIMARY KEY, listener_id text, event_type text, serialized_event text,
            publication_date timestamp, completion_date timestamp, status text);
        INSERT INTO event_publication VALUES ('a', 'l', 'Paid', '', {ago 2}, {ago 1}, 'COMPLETED'), ('b', 'l', 'Paid', '', {ago 1}, NULL, 'PUBLISHED');
        CREATE TABLE published ("Id" bigint PRIMARY KEY, "Name" text, "Content" text, "Retries" integer, "Added" timestamp,
            "ExpiresAt" timestamp, "StatusName" text);
        INSERT INTO published VALUES (1, 'paid', '', 0, {ago 2}, NULL, 'Succeeded'), (2, 'paid', '', 50, {ago 1}, NULL, 'Failed');
        CREATE TABLE message (id text PRIMARY KEY, destination text, payload text, published smallint, creation_time bigint);
        INSERT INTO message VALUES ('a', 'orders', '', 1, 1782900000000), ('b', 'orders', '', 0, 1782900000001);
        CREATE TABLE "OutboxMessage" ("SequenceNumber" bigint PRIMARY KEY, "MessageType" text, "Body" text, "SentTime" timestamp,
            "ExpirationTime" timestamp);
        INSERT INTO "OutboxMessage" VALUES (1, 'Paid', '', {ago 1}, NULL);
        CREATE TABLE "OutboxState" ("OutboxId" text PRIMARY KEY, "Created" timestamp);
        CREATE TABLE txno_outbox (id text PRIMARY KEY, attempts integer, blocked boolean, processed boolean, nextattempttime timestamp);
        INSERT INTO txno_outbox VALUES ('a', 1, false, true, {ago 1}), ('b', 5, true, false, {ago 1}), ('c', 0, false, false, {ago 1})"#).await;
    let mut attachment = shop.look(None).await;
    let expected = [
        ("OutboxMessage", &["open"][..]),
        ("event_publication", &["open", "done"]),
        ("message", &["open", "done"]),
        ("published", &["failed", "done"]),
        ("txno_outbox", &["open", "failed", "done"]),
    ];
    assert_eq!(proposed(&attachment), expected.map(|(table, _)| table));
    assert_eq!(
        doubts(&study(&mut attachment, "published", json!({})).await).len(),
        1,
        "CAP writes local time"
    );
    let zone = |table| if table == "published" { json!({ "timezone": "UTC" }) } else { json!({}) };
    for (table, expected) in expected {
        let study = study(&mut attachment, table, zone(table)).await;
        assert_eq!((doubts(&study), &stages(&study)[..]), (vec![], expected), "{study:#}");
    }
    let mut file = attachment.finish(&expected.map(|(table, _)| choices(table, zone(table)))).await.unwrap();
    file.save().unwrap();
    let deletes: Vec<_> =
        Config::load(file.path()).unwrap().sources.iter().map(|it| it.deletes_when_done()).collect();
    assert_eq!(deletes, [true, false, false, false, true]);
    assert_eq!(proposed(&shop.look(None).await), [""; 0]);
}

async fn a_doubt_is_asked_about_and_blocks_writing(db: TestDb) {
    let shop = Shop::with(db, "
        CREATE TABLE orders (id bigint PRIMARY KEY, status integer, total integer, amount integer, payment_method text, created_at timestamp);
        INSERT INTO orders VALUES (1, 0, 4200, 1, 'card', {ago 1}), (2, 1, 500, 1, 'cash', {ago 1}), (3, 1, 500, 1, 'card', {ago -120});
        CREATE TABLE purchase_orders (id bigint PRIMARY KEY, status text, total decimal(9,2), currency text, paid_at timestamp, created_at timestamp);
        INSERT INTO purchase_orders VALUES (1, 'pending', 4200, 'usd', {ago 1}, {ago 2});
        CREATE TABLE outbox (id bigint PRIMARY KEY, topic text, created_at timestamp, handed_over timestamp);
        CREATE TABLE logged_outbox (id bigint PRIMARY KEY, topic text, created_at timestamp);
        {rows 200} INSERT INTO logged_outbox SELECT i, 't', {ago 50000} FROM n").await;
    let mut attachment = shop.look(None).await;
    assert_eq!(proposed(&attachment), ["orders", "logged_outbox", "outbox"]);
    for table in ["outbox", "logged_outbox"] {
        assert_eq!(doubts(&study(&mut attachment, table, json!({})).await), ["done_at"], "{table}");
        assert_eq!(
            doubts(&study(&mut attachment, table, json!({ "columns": { "done_at": "" } })).await),
            [""; 0]
        );
    }

    assert_eq!(
        doubts(&study(&mut attachment, "purchase_orders", json!({})).await),
        ["statuses", "amount_unit"]
    );
    let unsure = study(&mut attachment, "orders", json!({})).await;
    assert_eq!(doubts(&unsure), ["statuses", "filter", "currency", "amount_unit", "amount", "timezone"]);
    assert_eq!(
        unsure["amount_example"],
        json!({ "stored": "500", "as_minor": "$5.00", "as_major": "$500.00" })
    );
    assert_eq!((&unsure["rows"][0]["what"], stages(&unsure)), (&Value::Null, vec!["?"; 3]));
    let answers = json!({
        "statuses": { "0": "open", "1": "paid" }, "filter": unsure["questions"][1]["suggestion"], "currency": " EUR",
        "amount_unit": "minor", "columns": { "amount": "TOTAL" }, "timezone": "europe/athens",
    });
    for withheld in answers.as_object().unwrap().keys() {
        let mut others = answers.clone();
        others.as_object_mut().unwrap().remove(withheld);
        assert!(attachment.finish(&[choices("orders", others)]).await.is_err(), "{withheld}");
    }
    let settled = study(&mut attachment, "orders", answers).await;
    assert_eq!((doubts(&settled), stages(&settled)), (vec![], vec!["paid", "open"]));
    assert_eq!(settled["rows"][1]["what"], "€42.00");

    let writing = attachment
        .study(&choices("orders", json!({ "filter": "1 = 1); DELETE FROM orders WHERE (1 = 1" })))
        .await;
    assert!(writing.unwrap_err().message.contains("more than one statement"));
}

async fn stripe_settles_the_unit_and_shows_what_does_not_match(db: TestDb) {
    let shop = Shop::with(db, "
        CREATE TABLE orders (id bigint PRIMARY KEY, number text, status text, total integer, created_at timestamp);
        {rows 40} INSERT INTO orders SELECT i, 'R' || i, 'paid', 100 + i, {ago 60} FROM n").await;
    let stripe = Stripe::start().await.unwrap();
    let pay = |order: i64| {
        Payment::new((100 + order) * 100, "chf").order(&format!("R{order}")).ago(Duration::from_secs(3500))
    };
    (1..=25).for_each(|order| drop(stripe.plant(pay(order))));
    let by_number = || json!({ "columns": { "id": "number" } });
    let mut attachment = shop.look(Some(&stripe)).await;

    let by_id = study(&mut attachment, "orders", json!({})).await;
    assert_eq!(doubts(&by_id), ["currency", "amount_unit", "id"]);
    assert_eq!(by_id["questions"][2]["suggestion"], "number");
    let many_unpaid = study(&mut attachment, "orders", by_number()).await;
    assert_eq!(
        (doubts(&many_unpaid), &many_unpaid["matching"]),
        (vec!["filter"], &json!({ "paid": 40, "matched": 25 }))
    );
    assert_eq!(stripe.requests("GET /v1/charges").len(), 1);

    (26..=39).for_each(|order| drop(stripe.plant(pay(order).via_checkout())));
    let mut attachment = shop.look(Some(&stripe)).await;
    let settled = study(&mut attachment, "orders", by_number()).await;
    assert_eq!((doubts(&settled), &settled["matching"]["matched"]), (vec![], &json!(39)));
    assert_eq!((&settled["amount_unit"], &settled["currency"]), (&json!("major"), &json!("chf")));
    let contrary =
        study(&mut attachment, "orders", json!({ "columns": { "id": "number" }, "amount_unit": "minor" }))
            .await;
    assert_eq!(doubts(&contrary), ["amount_unit"]);

    let five_hours_off = (chrono::Utc::now() - chrono::TimeDelta::hours(6)).format("%F %T");
    shop.0.execute(&format!("UPDATE orders SET status = 'pending', created_at = '{five_hours_off}'")).await;
    assert_eq!(doubts(&study(&mut attachment, "orders", by_number()).await), ["timezone", "statuses"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_large_table_is_judged_by_its_newest_rows_and_its_catalog() {
    let shop = Shop::with(TestDb::unmigrated(Engine::Postgres).await, r#"
        CREATE SCHEMA shop;
        CREATE TYPE shop.state AS ENUM ('ANCIENT', 'PENDING', 'PAID', 'CANCELLED');
        CREATE TABLE shop."Order" (id uuid, status shop.state, "totalCents" integer, currency text, "createdAt" timestamptz, notes text)
            WITH (fillfactor = 10, autovacuum_enabled = false);
        INSERT INTO shop."Order" SELECT gen_random_uuid(), CASE WHEN i < 100 THEN 'ANCIENT' ELSE 'PAID' END::shop.state, i, 'usd',
            now() - (3000 - i) * interval '1 minute', repeat('x', 800) FROM generate_series(1, 3000) i;
        CREATE SCHEMA jobs;
        CREATE TABLE jobs.jobs (id bigint, task_identifier text, run_at timestamptz, attempts integer, max_attempts integer,
            last_error text, locked_at timestamptz, created_at timestamptz);
        CREATE TABLE jobs._private_jobs (id bigint, status text, attempts integer);
        INSERT INTO jobs.jobs VALUES (1, 'email', now(), 25, 25, 'No route', NULL, now())"#).await;
    let mut attachment = shop.look(None).await;
    assert_eq!(proposed(&attachment), ["shop.Order", "jobs.jobs"]);

    let orders = study(&mut attachment, "shop.Order", json!({})).await;
    let statuses = json!([
        { "value": "PAID", "rows": 2000, "stage": "paid" }, { "value": "ANCIENT", "rows": 0, "stage": null },
        { "value": "CANCELLED", "rows": 0, "stage": "failed" }, { "value": "PENDING", "rows": 0, "stage": "open" },
    ]);
    assert_eq!(
        (&orders["statuses"], doubts(&orders), &orders["rows"][0]["what"]),
        (&statuses, vec![], &json!("$30.00"))
    );

    let jobs = study(&mut attachment, "jobs.jobs", json!({})).await;
    assert_eq!(
        (&jobs["preset"], &jobs["rows"][0]["detail"]),
        (&json!("graphile-worker"), &json!("No route"))
    );
    let file = attachment.finish(&[choices("jobs.jobs", json!({}))]).await.unwrap();
    let source = &file.config().unwrap().sources[0];
    assert_eq!((source.schema.as_deref(), source.write_back.is_empty()), (Some("jobs"), true));
}
