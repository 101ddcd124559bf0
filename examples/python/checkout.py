"""A checkout that cannot charge twice: one cart is one order, and one order is one PaymentIntent."""

import json
import os

import psycopg
import stripe
from flask import Flask, abort, request

Database = psycopg.Connection[tuple[object, ...]]
DATABASE_URL = os.environ["DATABASE_URL"]
intents = stripe.StripeClient(
    os.environ["STRIPE_API_KEY"],
    base_addresses={"api": os.environ.get("STRIPE_BASE_URL", stripe.DEFAULT_API_BASE)},
).v1.payment_intents
app = Flask(__name__)


def place_order(db: Database, cart: str) -> None:
    """The cart, its order and its message commit together. A second caller finds nothing to do."""
    with db.transaction():
        closed = db.execute(
            """UPDATE carts SET checked_out = true WHERE id = %s AND NOT checked_out
               RETURNING email, amount, currency""",
            [cart],
        ).fetchone()
        if closed is None:
            return
        db.execute(
            "INSERT INTO unstuck_outbox (topic, ordering_key, payload) VALUES ('order.placed', %s, %s)",
            [cart, json.dumps({"order_id": cart})],
        )
        db.execute(
            "INSERT INTO unstuck_orders (id, customer_email, amount, currency) VALUES (%s, %s, %s, %s)",
            [cart, *closed],
        )


def intent_of(db: Database, order: str) -> str:
    """Racing callers may each create an intent. All get the one that was stored, and no other is paid."""
    found = db.execute("SELECT payment_id, amount, currency FROM unstuck_orders WHERE id = %s", [order])
    match found.fetchone():
        case (str(stored), _, _):
            return stored
        case (None, int(amount), str(currency)):
            created = intents.create(
                {
                    "amount": amount,
                    "currency": currency,
                    "metadata": {"order_id": order},
                    "automatic_payment_methods": {"enabled": True, "allow_redirects": "never"},
                }
            )
            db.execute(
                "UPDATE unstuck_orders SET payment_id = %s WHERE id = %s AND payment_id IS NULL",
                [created.id, order],
            )
            return intent_of(db, order)
    abort(404)


def pay(intent: str, payment_method: str) -> str:
    """Stripe lets an intent succeed once, however often it is confirmed."""
    try:
        return intents.confirm(intent, {"payment_method": payment_method}).status
    except stripe.CardError:
        return "declined"
    except stripe.StripeError:
        # The reply was lost, or another tab has paid. An unpaid intent proves nothing: it may yet be paid.
        status = intents.retrieve(intent).status
        return status if status in ("succeeded", "processing", "canceled") else "unknown"


@app.post("/carts/<cart>/pay")
def checkout(cart: str) -> tuple[dict[str, str], int]:
    # A real shop first checks that the cart is this visitor's.
    payment_method = request.form["payment_method"]
    try:
        with psycopg.connect(DATABASE_URL, autocommit=True) as db:
            place_order(db, cart)
            intent = intent_of(db, cart)
        status = pay(intent, payment_method)
    except (stripe.StripeError, psycopg.Error):
        app.logger.exception("Checkout of %s", cart)
        status = "unknown"
    return {"status": status}, 503 if status == "unknown" else 200


if __name__ == "__main__":
    app.run(port=int(os.environ.get("PORT", "8000")))
