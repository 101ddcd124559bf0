//! An attached order's number may be another's, and its shop may change its mind. Neither moves money wrongly.

use unstuck_demo::stripe::Payment;
use unstuck_testkit::{Receiver, TestDb, eventually, on_both};

use super::orders::{at_rest, checkout, mapping, row, table};
use super::{refreshed, script};
use crate::payments::shop::{DAY, MINUTE, QUICK_SWEEPS, Shop, action, assert_says};

on_both!(
    two_customers_with_one_order_number_are_no_double_charge,
    a_refund_stops_when_the_shop_revives_the_order,
    an_order_gives_back_only_what_was_shown_when_the_command_was_sent,
    a_payment_lacks_its_order_until_the_shop_has_written_it,
);

/// The shop `east`, with these rows, read and at rest.
async fn open(shop: &mut Shop, rows: &[String], write_back: &str) {
    script(shop, &format!("{};\nINSERT INTO east VALUES {}", table("east"), rows.join(", "))).await;
    shop.open(&format!("{QUICK_SWEEPS}\n{}", mapping(shop, "east", write_back))).await;
    refreshed(shop, "east").await;
    at_rest(shop, 1).await;
}

async fn two_customers_with_one_order_number_are_no_double_charge(db: TestDb) {
    let (mut shop, hour) = (Shop::new(db).await, 60 * MINUTE);
    let pay = |order: &str, email: &str, card: &str, ago| {
        shop.stripe.plant(Payment::new(4200, "usd").order(order).email(email).card(card).ago(ago)).charge
    };
    shop.old_order("7", "", "").await;
    pay("7", "ana@example.com", "1111", hour);
    let for_an_old_seven = pay("7", "buyer7@example.com", "7777", hour - MINUTE);
    shop.old_order("A8", "", "").await;
    pay("A8", "ana@example.com", "1111", 3 * hour);
    let by_another = pay("A8", "bo@example.com", "8888", 2 * hour);
    pay("2", "buyer2@example.com", "2222", hour);
    let for_an_old_two = pay("2", "west@example.com", "3333", hour - MINUTE);
    pay("4", "buyer4@example.com", "4444", hour);
    let repeat = pay("4", "buyer4@example.com", "4444", hour - MINUTE);
    let east = [(2, hour), (4, hour), (7, 90 * DAY)].map(|(id, ago)| row(id, ago, "paid", None, "card"));
    let west = row(2, 90 * DAY, "paid", None, "card").replace("buyer2", "west");
    shop.order("9").await;
    let anothers_checkout = shop.stripe.plant_unpaid(checkout(9, MINUTE));
    shop.order("A9").await;
    let own_checkout =
        shop.stripe.plant_unpaid(Payment::new(4200, "usd").via_checkout().client_reference("A9"));
    let tables = [table("east"), table("west")].join(";\n");
    let rows = format!("INSERT INTO east VALUES {};\nINSERT INTO west VALUES {west}", east.join(", "));
    script(&shop, &format!("{tables};\n{rows}")).await;
    shop.open(&format!("{QUICK_SWEEPS}\n{}{}", mapping(&shop, "east", ""), mapping(&shop, "west", ""))).await;
    refreshed(&shop, "east").await;
    refreshed(&shop, "west").await;
    at_rest(&shop, 2).await;

    for strangers in [&for_an_old_two, &for_an_old_seven] {
        assert_eq!(shop.show("payment", strangers).await["facts"]["role"], "unmatched");
    }
    let doubtful = shop.show("payment", &by_another).await;
    assert_eq!(action(&doubtful, "compensate")["allowed"], false);
    assert_says(&action(&doubtful, "compensate")["explanation"], "another shop may have an order A8 too");
    assert_eq!(action(&shop.show("payment", &repeat).await, "compensate")["recommended"], true);
    assert_says(&shop.expect("fail", "order", "9", "done").await, "a late payment is possible");
    shop.expect("fail", "order", "A9", "done").await;
    assert_eq!(shop.stripe.session(&own_checkout).status, "expired");
    assert_eq!(shop.stripe.session(&anothers_checkout).status, "open");
}

async fn a_refund_stops_when_the_shop_revives_the_order(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let charge = shop.stripe.plant(checkout(1, 60 * MINUTE)).charge;
    open(&mut shop, &[row(1, 61 * MINUTE, "cancelled", None, "card")], "").await;
    shop.finding("order_failed").await;

    shop.expect("pause", "system", "everything", "done").await;
    let refund = shop.command("compensate", "payment", &charge).await;
    shop.execute("UPDATE east SET status = 'paid'").await;
    shop.until("order", "east:1", "paid").await;
    shop.expect("resume", "system", "everything", "done").await;
    assert_says(&shop.outcome(&refund).await["detail"], "Its order has been revived");
    assert!(shop.stripe.refunds().is_empty());
}

async fn an_order_gives_back_only_what_was_shown_when_the_command_was_sent(db: TestDb) {
    let (mut shop, endpoint) = (Shop::new(db).await, Receiver::start().await);
    shop.stripe.plant(checkout(1, 60 * MINUTE));
    let write_back = format!("compensate.url = \"{}\"", endpoint.url);
    open(&mut shop, &[row(1, 61 * MINUTE, "paid", None, "card")], &write_back).await;

    shop.expect("pause", "system", "everything", "done").await;
    let cancelling = shop.command("compensate", "order", "east:1").await;
    shop.stripe.plant(checkout(1, MINUTE));
    shop.finding("charged_twice").await;
    shop.expect("resume", "system", "everything", "done").await;
    assert_says(&shop.outcome(&cancelling).await["detail"], "Refunding $84.00 needs a person.");
    assert!(shop.stripe.refunds().is_empty());
}

async fn a_payment_lacks_its_order_until_the_shop_has_written_it(db: TestDb) {
    let mut shop = Shop::new(db).await;
    // The client reference is user 17, and order 17 is someone else's.
    let paying = Payment::new(900, "usd").via_checkout().client_reference("17").email("user@example.com");
    let planted = shop.stripe.plant(paying.ago(60 * MINUTE));
    open(&mut shop, &[row(17, 90 * DAY, "paid", None, "card")], "").await;
    shop.finding("no_order").await;

    let outside_the_filter = row(18, MINUTE, "paid", planted.session.as_ref(), "other");
    shop.execute(&format!("INSERT INTO east VALUES {outside_the_filter}")).await;
    eventually("the finding to end", async || shop.findings().await.is_empty().then_some(())).await;
}
