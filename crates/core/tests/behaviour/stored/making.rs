//! Makes the stored databases, by putting a real agent to work.

use std::time::Duration;

use serde_json::json;
use tokio::process::Command;
use unstuck_core::api::{Api, Caller, Host};
use unstuck_core::store::{Engine, Location};
use unstuck_core::team::{TeamRole, tokens};
use unstuck_testkit::{Answer, Receiver, TestDb, eventually};

use super::{dump_of, row_counts, run};
use crate::payments::shop::{MINUTE, QUICK_SWEEPS, Shop, paid_by_ana, text};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "it rewrites the dumps: make stored-databases"]
async fn write_the_dumps() {
    for engine in [Engine::Sqlite, Engine::Postgres] {
        let (mut shop, theirs) =
            (Shop::new(TestDb::new(engine).await).await, TestDb::new(Engine::Sqlite).await);
        trade(&mut shop, &theirs).await;
        shop.stop().await;
        leave_work_waiting(&shop).await;
        let mut empty = row_counts(&shop).await;
        empty.retain(|_, rows| *rows == 0);
        assert!(empty.is_empty(), "give these tables a row here: {empty:?}");
        std::fs::write(
            dump_of(engine),
            dump(&shop).await.replace(&theirs.folder().display().to_string(), "/srv/shop"),
        )
        .unwrap();
    }
}

async fn trade(shop: &mut Shop, theirs: &TestDb) {
    let service = Receiver::start().await;
    service.answer(|request| Answer::status(if request.path == "/broken" { 422 } else { 204 }));
    for statement in [
        "CREATE TABLE jobs (id TEXT PRIMARY KEY, status TEXT, tries BIGINT)",
        "INSERT INTO jobs VALUES ('a', 'dead', 5), ('b', 'dead', 'many')",
        "CREATE TABLE orders (id TEXT PRIMARY KEY, status TEXT, cents BIGINT, placed BIGINT)",
        "INSERT INTO orders VALUES ('1', 'pending', 100, @now)",
    ] {
        theirs.execute(statement).await;
    }
    let (_, extra) = shop.double_charge().await;
    let alike = [5, 4].map(|minutes| {
        let payment = unstuck_demo::stripe::Payment::new(30_000, "usd").email("ben@example.com");
        shop.stripe.plant(payment.ago(MINUTE * minutes)).charge
    });
    let (url, source) = (&service.url, format!("database = '{}'", theirs.url));
    shop.open(&format!(
        "{QUICK_SWEEPS}
         [[destination]]\nname = 'invoicing'\ntopics = ['order.*']\nurl = '{url}/events'
         [[destination]]\nname = 'mailer'\ntopics = ['email']\nurl = '{url}/broken'\nretry = {{ period = '1h', window = '1s' }}
         [[activity]]\nname = 'rates'\nschedule = '0 6 29 2 *'\nurl = '{url}/rates'
         [[activity]]\nname = 'books'\nschedule = '0 6 29 2 *'\nurl = '{url}/broken'
         [[source]]\nname = 'jobs'\n{source}\nkind = 'messages'\ntable = 'jobs'
         columns = {{ id = 'id', status = 'status', attempts = 'tries' }}
         states = {{ open = ['new'], failed = ['dead'], done = ['sent'] }}
         write_back.retry.sql = \"UPDATE jobs SET status = 'new' WHERE id = :id\"
         [[source]]\nname = 'shop'\n{source}\nkind = 'orders'\ntable = 'orders'\namount_unit = 'minor'\ncurrency = 'usd'
         columns = {{ id = 'id', status = 'status', amount = 'cents', created_at = 'placed' }}
         states = {{ open = ['pending'], paid = ['paid'] }}"
    ))
    .await;

    shop.order("ord_2").await;
    shop.stripe.plant(paid_by_ana("ord_2").via_checkout().email("cy@example.com"));
    shop.until("order", "ord_2", "paid").await;
    shop.finding("charged_twice").await;
    shop.expect("compensate", "payment", &extra.charge, "done").await;
    shop.expect("pair", "pair", &alike.join("+"), "done").await;
    shop.expect("run", "activity", "rates", "done").await;
    shop.expect("run", "activity", "books", "failed").await;

    shop.publish_many("email", "'given up'", 1).await;
    let stuck = async |count| {
        let query = "SELECT count(*) FROM unstuck_deliveries WHERE destination = 'mailer' AND state IN ('stuck', 'held')";
        eventually("stuck messages", async || (shop.number(query).await == count).then_some(())).await;
        let selection = json!({ "query": { "state": "stuck", "place": "mailer" } });
        shop.ask(json!({ "type": "preview", "verb": "fail", "kind": "message", "selection": selection }))
            .await
            .unwrap()
    };
    shop.expect("confirm", "bulk", text(&stuck(1).await["id"]), "done").await;
    shop.publish_many("email", "'ord_1'", 2).await;
    stuck(2).await;
    shop.publish_many("nobody.listens", "'k'", 1).await;
    shop.alert("messages-unrouted").await;
    for table in ["unstuck_health", "unstuck_payment_traces"] {
        let count = format!("SELECT count(*) FROM {table}");
        eventually(&format!("a row in {table}"), async || (shop.number(&count).await > 0).then_some(()))
            .await;
    }
    shop.settled().await;

    let (token, _) = tokens::create(&shop.store, "tester", "sam", TeamRole::Support).await.unwrap();
    let holder =
        tokens::Holder { token_id: 1, name: token.name, role: token.role, since_write: Duration::MAX };
    let refund = json!({ "type": "command", "key": "large", "verb": "compensate", "kind": "payment", "id": alike[1], "reason": "Ticket 7" });
    let (api, caller) =
        (Api::new(shop.store.clone(), Host::default()), Caller::with_token(&holder, Default::default()));
    api.handle(&caller, serde_json::from_value(refund).unwrap()).await.unwrap();
}

/// Rows that an agent would take up at once, and those of services that are not at hand here.
async fn leave_work_waiting(shop: &Shop) {
    shop.publish_many("order.noted", "'ord_2'", 1).await;
    shop.command("retry", "message", "jobs:a").await;
    shop.command("reconcile", "payment", &shop.stripe.charges()[0].id).await;
    for row in [
        "unstuck_lookups (text, asked_at) VALUES ('ana@example.com', @now)",
        "unstuck_idempotency (holder, key_digest, fingerprint, reply, at) VALUES ('shop', '0a', '0b', '{}', @now)",
        // On SQLite, the order that is in its way is noted.
        "unstuck_orders (id, amount, currency) VALUES ('ord_1', 1, 'usd') ON CONFLICT DO NOTHING",
        "unstuck_erased (digest, at) VALUES ('0c', @now)",
        "unstuck_alert_posts (channel, alert_id, told_state, told_raised_at) VALUES ('Slack', 1, 'open', @now)",
    ] {
        shop.execute(&format!("INSERT INTO {row}")).await;
    }
    shop.execute("UPDATE unstuck_agents SET host = 'shop-1'").await;
}

async fn dump(db: &TestDb) -> String {
    let dump = match db.store.location() {
        Location::Sqlite(path) => run(Command::new("sqlite3").arg(path).arg(".dump")).await,
        Location::Postgres(_) => {
            run(Command::new("pg_dump").args(["--no-owner", "--no-privileges", &db.url])).await
        }
    };
    // Only some releases of psql know `\restrict`.
    let is_noise = |line: &&str| {
        line.is_empty() || line.starts_with("--") || line.contains("restrict ") && line.starts_with('\\')
    };
    let lines = dump.lines().filter(|line| db.store.engine() == Engine::Sqlite || !is_noise(line));
    lines.fold("-- Written by `make stored-databases`.\n".to_owned(), |text, line| text + line + "\n")
}
