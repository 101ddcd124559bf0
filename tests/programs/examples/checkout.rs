use futures_util::future::join_all;
use serde_json::Value;
use unstuck_demo::stripe::{Fault, Hold, Stage, Stripe};
use unstuck_testkit::{TestDb, eventually};

use super::{Language, WEBHOOK_SECRET, config, http, shop_database};
use crate::support::{Process, Unstuck};

const CARD: &str = "pm_card_visa";
const CREATE: &str = "POST /v1/payment_intents";
const CONFIRM: &str = "POST /v1/payment_intents/";

in_both_languages!(charges_each_cart_once);

struct Shop {
    db: TestDb,
    stripe: Stripe,
    address: String,
}

impl Shop {
    async fn add_cart(&self, cart: &str, currency: &str) {
        let values = format!("'{cart}', '{cart}@example.com', 4200, '{currency}'");
        self.db.execute(&format!("INSERT INTO carts (id, email, amount, currency) VALUES ({values})")).await;
    }

    async fn pay(&self, cart: &str, card: &str) -> String {
        let request = http().post(format!("{}/carts/{cart}/pay", self.address));
        let reply: Value =
            request.form(&[("payment_method", card)]).send().await.unwrap().json().await.unwrap();
        reply["status"].as_str().unwrap().to_owned()
    }

    fn charges(&self, cart: &str) -> usize {
        let charges = self.stripe.charges();
        charges.iter().filter(|charge| charge.paid && charge.metadata["order_id"] == cart).count()
    }
}

async fn charges_each_cart_once(language: Language) {
    let (db, stripe) = (shop_database().await, Stripe::start().await.unwrap());
    let variables = [
        ("STRIPE_API_KEY", stripe.secret_key()),
        ("STRIPE_BASE_URL", stripe.base_url()),
        ("WEBHOOK_SECRET", WEBHOOK_SECRET),
    ];
    let ((_checkout, address), (_receiver, receiver)) = tokio::join!(
        language.serve("checkout", &db, &variables),
        language.serve("receiver", &db, &variables)
    );
    let mut agent =
        Unstuck::with_config(db.folder(), &config(&db, &receiver, stripe.base_url())).command(&["agent"]);
    agent.envs(variables);
    let _agent = Process::start(agent, db.folder());
    let shop = Shop { db, stripe: stripe.clone(), address };

    let carts = ["cart_1", "slow", "tabs", "lost", "error", "late", "declined"];
    for cart in &carts[1..] {
        shop.add_cart(cart, "usd").await;
    }
    a_double_click(&shop, "cart_1").await;
    a_click_overtakes_one_that_is_creating_its_intent(&shop, "slow").await;
    two_tabs_with_different_cards(&shop, "tabs").await;
    a_retry_after_every_reply_was_lost(&shop, "lost").await;
    an_error_that_hides_a_charge(&shop, "error").await;
    a_retry_after_the_keys_have_expired(&shop, "late").await;
    another_card_after_a_decline(&shop, "declined").await;
    an_order_that_cannot_commit(&shop, "broken").await;

    for cart in carts {
        shop.db.until("order", cart, "paid").await;
        let history = format!("SELECT count(*) FROM order_history WHERE order_id = '{cart}'");
        eventually("its events", async || (shop.db.number(&history).await >= 2).then_some(())).await;
        assert_eq!(shop.charges(cart), 1, "{cart}");
    }
    for event in ["order.placed", "order.paid"] {
        let count = format!("SELECT count(*) FROM order_history WHERE event = '{event}'");
        assert_eq!(shop.db.number(&count).await, carts.len() as i64, "{event}");
    }
    assert_eq!(shop.db.number("SELECT count(*) FROM unstuck_outbox").await, 2 * carts.len() as i64);
    assert_eq!(shop.db.list("finding", None).await, [] as [Value; 0]);
}

async fn a_double_click(shop: &Shop, cart: &str) {
    assert_eq!(join_all((0..4).map(|_| shop.pay(cart, CARD))).await, ["succeeded"; 4]);
}

async fn a_click_overtakes_one_that_is_creating_its_intent(shop: &Shop, cart: &str) {
    let hold = shop.stripe.hold_next(CREATE, Stage::AfterExecuting);
    assert_eq!(overtake(shop, cart, hold, CARD).await, ["succeeded"; 2]);
}

async fn two_tabs_with_different_cards(shop: &Shop, cart: &str) {
    let hold = shop.stripe.hold_next(CONFIRM, Stage::BeforeExecuting);
    assert_eq!(overtake(shop, cart, hold, "pm_card_mastercard").await, ["succeeded"; 2]);
}

/// Pays a second time from start to finish, while Stripe keeps the first waiting.
async fn overtake(shop: &Shop, cart: &str, hold: Hold, card: &str) -> [String; 2] {
    let second = async move {
        hold.reached().await;
        shop.pay(cart, card).await
    };
    tokio::join!(shop.pay(cart, CARD), second).into()
}

async fn a_retry_after_every_reply_was_lost(shop: &Shop, cart: &str) {
    pay_without_hearing(shop, cart).await;
    assert_eq!(shop.pay(cart, CARD).await, "succeeded");
}

async fn a_retry_after_the_keys_have_expired(shop: &Shop, cart: &str) {
    pay_without_hearing(shop, cart).await;
    shop.stripe.expire_idempotency_keys();
    assert_eq!(shop.pay(cart, CARD).await, "succeeded");
}

/// Stripe takes the money, and neither the SDK's own retries nor the read that follows get an answer.
async fn pay_without_hearing(shop: &Shop, cart: &str) {
    for route in [CONFIRM, "GET /v1/payment_intents/"] {
        shop.stripe.fail_times(route, usize::MAX, Fault::LoseReply);
    }
    assert_eq!((shop.pay(cart, CARD).await.as_str(), shop.charges(cart)), ("unknown", 1));
    shop.stripe.clear_faults();
}

async fn an_error_that_hides_a_charge(shop: &Shop, cart: &str) {
    shop.stripe.fail_next(CONFIRM, Fault::ErrorAfterEffect);
    assert_eq!(shop.pay(cart, CARD).await, "succeeded");
}

async fn another_card_after_a_decline(shop: &Shop, cart: &str) {
    assert_eq!(shop.pay(cart, "pm_card_chargeDeclined").await, "declined");
    assert_eq!(shop.pay(cart, CARD).await, "succeeded");
}

/// Its message is inserted first, and must go with the rest.
async fn an_order_that_cannot_commit(shop: &Shop, cart: &str) {
    shop.add_cart(cart, "dollars").await;
    assert_eq!((shop.pay(cart, CARD).await.as_str(), shop.charges(cart)), ("unknown", 0));
    let messages = format!("SELECT count(*) FROM unstuck_outbox WHERE ordering_key = '{cart}'");
    assert_eq!(shop.db.number(&messages).await, 0);
}
