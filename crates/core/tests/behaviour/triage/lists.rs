use unstuck_testkit::on_both;

use super::*;
use crate::outbox::publish;

on_both!(
    a_rare_match_is_found_page_by_page_and_a_named_one_at_once,
    orders_are_filtered_by_time_and_text,
    notes_change_nothing_and_the_audit_log_is_filtered,
    an_export_keeps_text_as_text,
);

/// The ids on each page.
async fn pages(db: &TestDb, kind: &str, mut query: Value) -> Vec<Vec<String>> {
    let mut pages = Vec::new();
    loop {
        let page = db.ask(json!({ "type": "list", "kind": kind, "query": query })).await.unwrap();
        pages.push(field(page["items"].as_array().unwrap(), "id").into_iter().map(String::from).collect());
        query["after"] = page["next"].clone();
        if page["next"].is_null() {
            return pages;
        }
    }
}

async fn a_rare_match_is_found_page_by_page_and_a_named_one_at_once(db: TestDb) {
    let oldest = publish(&db, "Refund.100%", Some("ord_x"), "{}").await;
    db.publish_many("order.paid", "'ord_' || i", 450).await;
    let newest = publish(&db, "refund.100%", Some("ord_x2"), "{}").await;
    publish(&db, "refund.1000", None, "{}").await;
    let found = async |search: &str| pages(&db, "message", json!({ "search": search, "limit": 2 })).await;

    assert_eq!(found(" REFUND.100% ").await, [vec![newest], vec![], vec![oldest.clone()]]);
    assert_eq!(found("ord_x").await, [[oldest.clone()]]);
    assert_eq!(found(&oldest).await, [[oldest.clone()]]);
    let hits = db.ask(json!({ "type": "search", "text": "ord_x" })).await.unwrap();
    assert_eq!(
        (&hits[0]["kind"], &hits[0]["id"], &hits[1]),
        (&json!("message"), &json!(oldest), &Value::Null)
    );
    assert_eq!(pages(&db, "message", json!({ "state": "pending", "limit": 100 })).await.concat().len(), 453);

    db.publish_many("t", "'shop-1'", 2001).await;
    publish(&db, "t", Some("shop-10"), "{}").await;
    assert_eq!(
        pages(&db, "message", json!({ "search": "shop-1", "limit": 1000 })).await.concat().len(),
        2001
    );
}

async fn orders_are_filtered_by_time_and_text(db: TestDb) {
    db.execute(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900)
         INSERT INTO unstuck_orders (id, customer_email, amount, currency, state, created_at)
         SELECT 'o' || (1000 + i), CASE i % 300 WHEN 7 THEN 'Zoë@Rare.example' ELSE 'a@example.com' END, 1, 'usd',
           CASE i % 2 WHEN 0 THEN 'paid' ELSE 'failed' END, i / 3 * 1000 FROM n",
    )
    .await;
    let found = async |query| pages(&db, "order", query).await.concat();
    let rare = ["o1607", "o1307", "o1007"];
    assert_eq!(found(json!({ "search": "rare.EX", "limit": 1 })).await, rare);
    assert_eq!(found(json!({ "search": "zoë@rare.example", "limit": 2 })).await, rare);
    assert_eq!(found(json!({ "search": "O1007" })).await, ["o1007"]);
    assert_eq!(found(json!({ "search": "o1007", "state": "paid" })).await, [""; 0]);
    let period = json!({ "from": "1970-01-01T00:00:02Z", "to": "1970-01-01T00:00:04Z", "limit": 4 });
    assert_eq!(found(period).await, ["o1011", "o1010", "o1009", "o1008", "o1007", "o1006"]);
    assert_eq!(found(json!({ "place": "elsewhere" })).await, [""; 0]);
    let backwards = json!({ "from": "1971-01-01T00:00:00Z", "to": "1970-01-01T00:00:00Z" });
    let refusal = db.ask(json!({ "type": "list", "kind": "order", "query": backwards })).await.unwrap_err();
    assert_eq!(refusal.message, "`from`, 1971-01-01T00:00:00Z, is after `to`, 1970-01-01T00:00:00Z.");
}

async fn notes_change_nothing_and_the_audit_log_is_filtered(db: TestDb) {
    let (noted, failed) = (publish(&db, "t", None, "1").await, publish(&db, "t", None, "2").await);
    assert_eq!(db.command("note", "message", &noted).await["state"], "done");
    db.command("fail", "message", &failed).await;
    db.command("fail", "message", &failed).await;
    let detail = db.show("message", &noted).await;
    assert_eq!((&detail["version"], &detail["commands"][0]["verb"]), (&json!(1), &json!("note")));

    let found = async |query: Value, filter: Value| {
        let page = db.ask(json!({ "type": "commands", "query": query, "filter": filter })).await.unwrap();
        field(page["items"].as_array().unwrap(), "id").join(" ")
    };
    assert_eq!(found(json!({}), json!({ "verb": "fail", "actor": "TEST" })).await, "3 2");
    assert_eq!(found(json!({}), json!({ "actor": "t_ster" })).await, "");
    assert_eq!(found(json!({}), json!({ "kind": "order" })).await, "");
    assert_eq!(found(json!({ "state": "refused" }), Value::Null).await, "3");
    assert_eq!(found(json!({ "search": noted }), Value::Null).await, "1");
    assert_eq!(found(json!({ "search": "stays in the outbox" }), Value::Null).await, "2");
    assert_eq!(found(json!({ "to": "2020-01-01T00:00:00Z" }), Value::Null).await, "");
}

async fn an_export_keeps_text_as_text(db: TestDb) {
    db.execute(
        "INSERT INTO unstuck_orders (id, customer_email, amount, currency, created_at) VALUES
         ('9007199254740993', '=HYPERLINK(\"x\"),a;=1', 4200, 'usd', 2000), (' -1+1', NULL, 500, 'jpy', 1000)",
    )
    .await;
    let export = async |after: &Value| {
        let query = json!({ "limit": 1, "after": after });
        db.ask(json!({ "type": "export", "what": { "items": "order" }, "query": query })).await.unwrap()
    };
    let first = export(&Value::Null).await;
    let text = format!(
        "{}{}",
        first["csv"].as_str().unwrap(),
        export(&first["next"]).await["csv"].as_str().unwrap()
    );
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let rows: Vec<std::collections::HashMap<String, String>> =
        reader.deserialize().map(Result::unwrap).collect();
    let column = |name: &str| rows.iter().map(|row| row[name].clone()).collect::<Vec<_>>();
    assert_eq!(column("id"), ["'9007199254740993", "' -1+1"]);
    assert_eq!(column("email"), ["'=HYPERLINK(\"x\"),a;=1", ""]);
    assert_eq!(column("amount"), ["$42.00", "¥500"]);
}
