use std::time::Duration;

use serde_json::json;
use unstuck_core::erasure::Retention;
use unstuck_demo::stripe::Payment;
use unstuck_testkit::{TestDb, eventually, on_both};

use super::customer::{self, DETAILS, EMAIL, Planted, every_table};
use super::{Server, command, text, until_role};

on_both!(
    a_customer_is_erased_from_every_table_for_good,
    old_customer_data_goes_once_nothing_is_open,
    an_attached_table_does_not_bring_a_customer_back,
    a_number_is_an_orders_key_only_under_an_orders_topic,
);

async fn traces(db: &TestDb) -> Vec<String> {
    let mut cells = every_table(db).await;
    cells.retain(|cell| cell.starts_with("unstuck_"));
    cells.retain(|cell| DETAILS.iter().any(|detail| cell.contains(detail)) || cell.contains("cus_"));
    cells
}

async fn settle(db: &TestDb, Planted { admin, approval, charges, message, .. }: &Planted) {
    admin.ask(command("approve", "approval", approval)).await;
    admin.ask(command("fail", "message", message)).await;
    db.until("payment", &charges[1], "refunded").await;
    db.until("finding", "1", "resolved").await;
    eventually("the order's event", async || db.list("message", Some("sent")).await.pop()).await;
}

async fn a_customer_is_erased_from_every_table_for_good(db: TestDb) {
    let planted = customer::plant(&db).await;
    let Planted { server, stripe, admin, charges, message, .. } = &planted;
    let neighbour = "jo.zq.other@elsewhere.example";
    let kept = stripe.plant(Payment::new(100, "usd").email(neighbour).name("Jo Other").card("1111")).charge;
    let erase =
        ["erase", &format!(" {} ", EMAIL.to_uppercase()), "--reason", &format!("{EMAIL} asked"), "--yes"];
    assert_eq!(server.unstuck.run(&erase[..4]).await.code, 2, "it asks first");
    let refused = server.unstuck.run(&erase).await;
    assert!(
        refused.code == 3 && refused.stderr.contains(&charges[1]) && refused.stderr.contains(message),
        "{refused:?}"
    );
    assert_eq!(db.show("payment", &charges[0]).await["facts"]["email"], EMAIL);

    settle(&db, &planted).await;
    let before = traces(&db).await.join("\n");
    for table in [
        "orders",
        "payments",
        "payment_words",
        "findings",
        "lookups",
        "outbox",
        "commands",
        "command_outcomes",
        "alerts",
        "bulks",
        "approvals",
        "runs",
        "run_steps",
        "deliveries",
        "delivery_failures",
    ] {
        assert!(before.contains(&format!("unstuck_{table}.")), "nothing was planted in {table}");
    }
    let erased = admin.ask(json!({ "type": "erase", "email": erase[1], "reason": erase[3] })).await;
    assert_eq!([&erased["orders"], &erased["payments"], &erased["messages"]], [1, 2, 2]);
    assert_eq!(traces(&db).await, [""; 0]);

    let refund = db.show("payment", &charges[1]).await["commands"].take();
    let who =
        |index: usize| ["verb", "actor", "approved_by", "reason"].map(|field| refund[index][field].as_str());
    assert_eq!(who(0), [Some("compensate"), Some("sam"), Some("ada"), Some("Ms [erased] paid twice")]);
    assert_eq!(who(1), [Some("erase"), Some("ada"), None, Some("[erased] asked")]);

    // Stripe still has it all, also for a charge that was not known here.
    let old = Payment::new(700, "usd").email(EMAIL).name("Xenobia Quillfeather").card("9173");
    let unknown = stripe.plant(old.ago(Duration::from_secs(60))).charge;
    admin.until(&admin.ask(command("reconcile", "payment", &charges[0])).await, "done").await;
    until_role(&db, &unknown, "unmatched").await;
    assert_eq!(traces(&db).await, [""; 0]);
    assert_eq!(db.show("payment", &kept).await["facts"]["email"], neighbour);
    assert_eq!(server.unstuck.json(&erase).await["payments"], 0);
    assert_eq!(
        db.number("SELECT count(*) FROM unstuck_commands WHERE verb = 'erase'").await,
        6,
        "each is logged"
    );

    stripe.advance_clock(Duration::from_secs(30));
    let new = stripe.plant(Payment::new(800, "usd").email(EMAIL)).charge;
    until_role(&db, &new, "unmatched").await;
    assert_eq!(db.show("payment", &new).await["facts"]["email"], EMAIL, "a customer may come back");
}

async fn old_customer_data_goes_once_nothing_is_open(db: TestDb) {
    let planted = customer::plant(&db).await;
    let config = std::fs::read_to_string(&planted.server.unstuck.config).unwrap();
    let retention = async |days: u32| {
        let config = format!("{config}\n[retention]\ncustomer_data = '{days}days'");
        let config = unstuck_core::config::Config::parse(&config, db.folder()).unwrap();
        let retention = Retention::new(&db.store, &config.retention);
        while retention.step().await.unwrap() {}
        db.show("order", "ord_1").await["facts"]["email"].take()
    };
    db.store.advance_clock(Duration::from_secs(100 * 86_400));
    assert!(retention(90).await.is_string(), "a refund is owed");
    settle(&db, &planted).await;
    assert!(retention(110).await.is_string(), "it is not old enough");
    assert!(retention(90).await.is_null());

    let admin = &planted.admin;
    admin.until(&admin.ask(command("reconcile", "payment", &planted.charges[0])).await, "done").await;
    for (kind, id) in [
        ("order", "ord_1"),
        ("payment", &planted.charges[0]),
        ("payment", &planted.charges[1]),
        ("finding", "1"),
    ] {
        let shown = db.show(kind, id).await.to_string().to_lowercase();
        assert!(!DETAILS.iter().any(|detail| shown.contains(detail)), "{shown}");
    }
    assert_eq!(text(&db.show("message", &planted.message).await["more"]["payload"]), r#"{"erased":true}"#);
    let retry = admin.ask(command("retry", "message", &planted.message)).await;
    assert!(retry["state"] == "refused" && text(&retry["detail"]).contains("has been erased"), "{retry}");
}

async fn an_attached_table_does_not_bring_a_customer_back(db: TestDb) {
    let earlier = db.number("SELECT @now - 60000").await;
    let mail = |id| {
        format!(
            "INSERT INTO mail VALUES ({id}, {earlier}, 'dropped', 'To {EMAIL}, Wisteria Lane', 'No mailbox {EMAIL}', 'mail', NULL)"
        )
    };
    for statement in [
        "CREATE TABLE sales (id BIGINT PRIMARY KEY, placed BIGINT, status TEXT, cents BIGINT, email TEXT)",
        "CREATE TABLE mail (id BIGINT PRIMARY KEY, written BIGINT, status TEXT, body TEXT, error TEXT, topic TEXT, about TEXT)",
        &format!("INSERT INTO sales VALUES (1, {earlier}, 'paid', 4200, '{EMAIL}')"),
        &mail(1),
        &format!(
            "INSERT INTO mail VALUES (9, {earlier}, 'dropped', 'To Wisteria Lane', NULL, 'order.shipped', '1')"
        ),
    ] {
        db.execute(statement).await;
    }
    let source = |name| {
        format!(
            "[[source]]\nname = '{name}'\ntable = '{name}'\ndatabase = '{}'\nrefresh_every = '100ms'\nfull_pass_every = '1s'",
            db.url
        )
    };
    let sections = format!(
        "{}\nkind = 'orders'\namount_unit = 'minor'\ncurrency = 'usd'\nstates = {{ open = ['new'], paid = ['paid'] }}
         columns = {{ id = 'id', created_at = 'placed', status = 'status', amount = 'cents', email = 'email' }}
         {}\nkind = 'messages'\nstates = {{ open = ['new'], done = ['sent'], cancelled = ['dropped'] }}
         columns = {{ id = 'id', created_at = 'written', status = 'status', payload = 'body', error = 'error', topic = 'topic', ordering_key = 'about' }}",
        source("sales"),
        source("mail")
    );
    let server = Server::start(&db, &sections).await;
    let until = async |query: &str, count| {
        eventually(query, async || (db.number(query).await == count).then_some(())).await
    };
    let mirrored_mail = "SELECT count(*) FROM unstuck_outbox WHERE source = 'mail'";
    until("SELECT count(customer_email) FROM unstuck_orders", 1).await;
    until(mirrored_mail, 2).await;
    let erased = server.unstuck.json(&["erase", EMAIL, "--reason", "Asked", "--yes"]).await;
    assert_eq!([&erased["orders"], &erased["messages"]], [1, 2]);

    db.execute("UPDATE sales SET cents = 4300").await;
    db.execute(&mail(2)).await;
    until("SELECT amount FROM unstuck_orders", 4300).await;
    until(mirrored_mail, 3).await;
    assert_eq!(traces(&db).await, [""; 0]);
}

async fn a_number_is_an_orders_key_only_under_an_orders_topic(db: TestDb) {
    let order = "unstuck_orders (id, customer_email, amount, currency, state, due_at)";
    db.execute(&format!("INSERT INTO {order} VALUES ('1042', '{EMAIL}', 1, 'usd', 'paid', NULL)")).await;
    let messages = "('OrderShipped', '1042', 'theirs'), ('user.updated', '1042', 'another')";
    db.execute(&format!("INSERT INTO unstuck_outbox (topic, ordering_key, payload) VALUES {messages}")).await;
    for message in db.list("message", None).await {
        db.command("fail", "message", text(&message["id"])).await;
    }
    let erased = db.ask(json!({ "type": "erase", "email": EMAIL, "reason": "Asked" })).await.unwrap();
    assert_eq!(erased["messages"], 1);
    assert_eq!(db.number("SELECT count(*) FROM unstuck_outbox WHERE payload = 'another'").await, 1);
}
