use std::time::Duration;

use unstuck_demo::stripe::{Payment, Stripe};
use unstuck_testkit::{Engine, TestDb, eventually};

use crate::window::{DETAILS, DIALOG, ENTER, ESCAPE, MAIN, OUTCOMES, SIDEBAR, Window};

const VERDICT: &str = "[aria-label=Verdict]";
const PAIR: &str = "main [aria-label='The two charges']";
const REPLY: &str = "blockquote";
const HOUR: Duration = Duration::from_secs(3600);

async fn desk(db: &TestDb, stripe: &Stripe) -> Window {
    let section = format!("[stripe]\napi_key_env = 'KEY'\nbase_url = '{}'", stripe.base_url());
    let window = Window::on(db, &section, &[("KEY", stripe.secret_key())]).await;
    window.click(SIDEBAR, "Support desk").await;
    window.sees(MAIN, "Read from Stripe").await;
    window
}

async fn search(window: &Window, text: &str) {
    window.press(&format!("{ESCAPE}s")).await;
    window.fill(text).await;
}

/// Gives the extra charge.
async fn charge_twice(db: &TestDb, stripe: &Stripe, name: &str, amount: i64, currency: &str) -> String {
    let (order, email) = (format!("ord_{currency}"), format!("{}@example.com", name.to_lowercase()));
    db.execute(&format!(
        "INSERT INTO unstuck_orders (id, customer_email, amount, currency) VALUES ('{order}', '{email}', {amount}, '{currency}')"
    ))
    .await;
    let payment = Payment::new(amount, currency).order(&order).email(&email).name(name);
    stripe.plant(payment.clone().ago(HOUR * 48));
    stripe.plant(payment.ago(HOUR * 47)).charge
}

#[tokio::test(flavor = "multi_thread")]
async fn a_double_charge_is_found_refunded_and_answered_in_any_currency() {
    let (db, stripe) = (TestDb::new(Engine::Sqlite).await, Stripe::start().await.unwrap());
    let extra = charge_twice(&db, &stripe, "Ada", 4200, "usd").await;
    for (name, amount, currency) in [("Yui", 5300, "jpy"), ("Noor", 6400, "kwd"), ("Sif", 750_000, "isk")] {
        charge_twice(&db, &stripe, name, amount, currency).await;
    }
    let window = desk(&db, &stripe).await;

    for (typed, shown) in [("5,300 yen", "¥5,300"), ("6.400 kwd", "KWD 6.400"), ("7.500 kr", "ISK 7,500")] {
        search(&window, typed).await;
        window.sees(VERDICT, &format!("Refund the extra {shown}")).await;
        window.sees(PAIR, &format!("Stays Extra Amount {shown} {shown} State")).await;
        window.sees(REPLY, &format!("We will refund the extra {shown}.")).await;
    }

    search(&window, "  ADA@Example.com ").await;
    window.sees(VERDICT, "Charged twice: $42.00 too much").await;
    window.click(VERDICT, "Refund the extra $42.00").await;
    window.sees(DIALOG, "Refunds $42.00 to Visa ending 4242").await;
    window.fill(ENTER).await;
    window.confirm("Ticket 4711").await;
    window.sees(OUTCOMES, "Done: Refund the extra $42.00").await;
    window.sees(VERDICT, "Already refunded: $42.00").await;
    window.sees("[aria-label=Timeline]", "Ticket 4711").await;
    let refunds = stripe.refunds();
    assert_eq!(
        refunds.iter().map(|refund| (&refund.charge, refund.amount)).collect::<Vec<_>>(),
        [(&extra, 4200)]
    );
    assert_eq!(db.number("SELECT count(*) FROM unstuck_commands").await, 1, "a refund needs its reason");

    let reply = window.text(REPLY).await;
    assert!(reply.starts_with("We refunded the extra charge of $42.00"), "{reply}");
    window.click(MAIN, "Copy the reply").await;
    window.sees(MAIN, "Copied").await;
    window.press("s").await;
    assert_eq!(window.paste().await, reply);
}

#[tokio::test(flavor = "multi_thread")]
async fn old_charges_are_fetched_on_request_and_two_are_paired_by_hand() {
    let (db, stripe) = (TestDb::new(Engine::Sqlite).await, Stripe::start().await.unwrap());
    let payment = |email, card| Payment::new(1900, "eur").email(email).card(card).name("<u>Kim</u>");
    stripe.plant(payment("old@example.com", "0001").as_customer().ago(HOUR * 24 * 90));
    stripe.plant(payment("home@example.com", "0002").ago(HOUR * 30));
    let later = stripe.plant(payment("work@example.com", "0003").ago(HOUR)).charge;
    let window = desk(&db, &stripe).await;

    search(&window, "old@example.com").await;
    window.sees(VERDICT, "Nothing found").await;
    window.click(MAIN, "Ask Stripe too").await;
    window.sees(VERDICT, "Charged once: €19.00").await;

    search(&window, "19,00 €").await;
    window.sees(VERDICT, "3 customers match").await;
    window.click(MAIN, "<u>Kim</u> home@example.com").await;
    window.click(MAIN, "Pair by hand").await;
    search(&window, "0003").await;
    window.sees(VERDICT, "work@example.com").await;
    window.click(MAIN, "Pair with this").await;
    window.sees(DETAILS, "Email home@example.com work@example.com").await;
    window.click(DETAILS, "These are one purchase").await;
    window.confirm("Ticket 4712").await;
    window.click(VERDICT, "Refund the extra €19.00").await;
    window.confirm("Ticket 4712").await;
    window.sees(VERDICT, "Already refunded").await;
    assert_eq!(stripe.refunds().into_iter().map(|refund| refund.charge).collect::<Vec<_>>(), [later]);
}

#[tokio::test(flavor = "multi_thread")]
async fn live_money_is_marked_and_the_rarer_verdicts_offer_only_what_is_safe() {
    let (db, stripe) = (TestDb::new(Engine::Sqlite).await, Stripe::start_live().await.unwrap());
    db.execute(
        "INSERT INTO unstuck_orders (id, amount, currency, state) VALUES ('hold', 4200, 'usd', 'open'),
           ('disputed', 4200, 'usd', 'open'), ('two', 4200, 'usd', 'open'), ('two-b', 4200, 'usd', 'open'),
           ('settled', 4200, 'usd', 'paid')",
    )
    .await;
    let pay = |who: &str, minutes| {
        Payment::new(4200, "usd").order(who).email(&format!("{who}@example.com")).ago(HOUR / 60 * minutes)
    };
    let first = [pay("hold", 3).uncaptured(), pay("disputed", 3), pay("two", 3)];
    let second = [pay("hold", 2), pay("disputed", 2).disputed(), pay("two", 2).order("two-b")];
    first.into_iter().chain(second).for_each(|payment| drop(stripe.plant(payment)));
    let window = desk(&db, &stripe).await;
    eventually("the mark of live money", async || {
        window.text("body").await.to_lowercase().contains("live money").then_some(())
    })
    .await;

    for (typed, headline, button) in [
        ("hold@example.com", "Charged once. The other $42.00 is a hold.", "Release the $42.00 hold"),
        ("disputed@example.com", "Disputed. Do not refund", ""),
        ("two@example.com", "Two paid orders, two and two-b.", "Compensate and refund $42.00"),
        ("settled", "No charge found, but there may be one.", ""),
    ] {
        search(&window, typed).await;
        window.sees(VERDICT, headline).await;
        assert_eq!(window.text(&format!("{VERDICT} button")).await, button);
    }
}
