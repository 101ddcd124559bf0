"""The official SDK as a client of the simulator. stripe_sdk.rs plants the data and names the scenario."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import stripe

Planted = dict[str, Any]
SCENARIO, BASE_URL, SECRET_KEY, PLANTED = sys.argv[1:]


def connect(key: str = SECRET_KEY, version: str | None = None) -> stripe.StripeClient:
    return stripe.StripeClient(key, base_addresses={"api": BASE_URL}, stripe_version=version, max_network_retries=2)


api = connect().v1


@contextmanager
def raises(kind: type[stripe.StripeError], code: str | None = None) -> Iterator[None]:
    try:
        yield
    except kind as error:
        assert error.code == code, error.code
    else:
        raise AssertionError(f"no {kind.__name__}")


def payments(_: Planted) -> None:
    intent = api.payment_intents.create({"amount": 4200, "currency": "USD", "metadata": {"order_id": "ord_1"}})
    assert (intent.status, intent.currency, intent.latest_charge) == ("requires_payment_method", "usd", None)
    with raises(stripe.CardError, "card_declined"):
        api.payment_intents.confirm(intent.id, {"payment_method": "pm_card_chargeDeclined"})
    paid = api.payment_intents.confirm(intent.id, {"payment_method": "pm_card_visa", "expand": ["latest_charge"]})
    assert isinstance(paid.latest_charge, stripe.Charge)
    assert (paid.status, paid.latest_charge.metadata["order_id"]) == ("succeeded", "ord_1")
    assert [c.status for c in api.charges.list({"payment_intent": intent.id})] == ["succeeded", "failed"]
    with raises(stripe.InvalidRequestError, "payment_intent_unexpected_state"):
        api.payment_intents.cancel(intent.id)

    def authorise() -> stripe.PaymentIntent:
        return api.payment_intents.create(
            {
                "amount": 1000,
                "currency": "usd",
                "capture_method": "manual",
                "confirm": True,
                "payment_method": "pm_card_visa",
            }
        )

    held = authorise()
    charge = api.charges.retrieve(str(held.latest_charge))
    assert (held.status, charge.paid, charge.captured) == ("requires_capture", True, False)
    assert api.payment_intents.capture(held.id, {"amount_to_capture": 900}).amount_received == 900
    assert api.payment_intents.cancel(authorise().id, {"cancellation_reason": "duplicate"}).status == "canceled"

    with raises(stripe.InvalidRequestError, "resource_missing"):
        api.charges.retrieve("ch_none")
    with raises(stripe.AuthenticationError):
        connect("sk_test_wrong").v1.charges.list()
    with raises(stripe.InvalidRequestError):
        connect(version="2031-01-01.nothing").v1.charges.list()


def checkout(planted: Planted) -> None:
    [paid] = api.checkout.sessions.list({"payment_intent": planted["paid"], "expand": ["data.payment_intent"]}).data
    assert (paid.status, paid.payment_status, paid.client_reference_id) == ("complete", "paid", "ref_1")
    assert paid.metadata and paid.metadata["order_id"] == "ord_1"
    assert isinstance(paid.payment_intent, stripe.PaymentIntent) and paid.payment_intent.metadata.to_dict() == {}
    assert [s.id for s in api.checkout.sessions.list({"customer_details": {"email": "a@example.com"}})] == [paid.id]

    with raises(stripe.InvalidRequestError):
        api.payment_intents.cancel(planted["declined"])
    [unpaid] = api.checkout.sessions.list({"payment_intent": planted["declined"]}).data
    assert api.checkout.sessions.expire(unpaid.id).status == "expired"
    assert api.payment_intents.retrieve(planted["declined"]).status == "canceled"
    with raises(stripe.InvalidRequestError):
        api.checkout.sessions.expire(paid.id)

    new = api.checkout.sessions.create(
        {
            "mode": "payment",
            "success_url": "https://shop.example.com/thanks",
            "line_items": [
                {"quantity": n, "price_data": {"currency": "usd", "unit_amount": 700, "product_data": {"name": "Tea"}}}
                for n in (1, 2)
            ],
        }
    )
    new = api.checkout.sessions.retrieve(new.id)
    assert (new.status, new.amount_total, new.payment_intent) == ("open", 2100, None)


def refunds(planted: Planted) -> None:
    charge: str = planted["charge"]

    def refund_part(amount: int, key: str) -> stripe.Refund:
        return api.refunds.create({"charge": charge, "amount": amount}, {"idempotency_key": key})

    with raises(stripe.InvalidRequestError):
        refund_part(0, "a")
    first, again = refund_part(1000, "a"), refund_part(1000, "a")
    assert again.id == first.id and again.last_response
    assert again.last_response.headers["Idempotent-Replayed"] == "true"
    with raises(stripe.IdempotencyError):
        refund_part(1001, "a")
    with raises(stripe.InvalidRequestError):
        refund_part(3201, "b")
    with raises(stripe.IdempotencyError):
        refund_part(1, "b")
    assert api.charges.retrieve(charge).refunded is False

    reader = connect(planted["read_only_key"]).v1
    with raises(stripe.PermissionError):
        reader.refunds.create({"charge": charge})
    rest = api.refunds.create({"charge": charge, "reason": "duplicate", "metadata": {"operation": "op 1"}})
    assert rest.metadata and (rest.amount, rest.status, rest.metadata["operation"]) == (3200, "succeeded", "op 1")
    assert [r.id for r in reader.refunds.list({"charge": charge})] == [rest.id, first.id]
    refunded = reader.charges.retrieve(charge, {"expand": ["refunds"]})
    assert refunded.refunded and refunded.refunds and len(refunded.refunds) == 2

    for name, code in [
        ("charge", "charge_already_refunded"),
        ("disputed", "charge_disputed"),
        ("declined", "charge_not_refundable"),
        ("uncaptured", None),
    ]:
        with raises(stripe.InvalidRequestError, code):
            api.refunds.create({"charge": planted[name]})


def retries(planted: Planted) -> None:
    assert api.refunds.create({"charge": planted["charge"], "amount": 100}).status == "succeeded"
    with raises(stripe.APIError):
        api.customers.create({"email": "a@example.com"})
    assert len(api.customers.list()) == 1


def lists(planted: Planted) -> None:
    start: int = planted["start"]
    everything = list(api.charges.list({"limit": 50}).auto_paging_iter())
    assert [c.amount for c in everything] == [500, *range(120, 0, -1), 500]
    assert (len(api.charges.list()), len(api.charges.list({"limit": 1000}))) == (10, 100)
    assert [c.amount for c in api.charges.list({"created": {"gt": start + 3, "lte": start + 5}})] == [5, 4]
    newer = api.charges.list({"ending_before": everything[-1].id, "limit": 2})
    assert ([c.amount for c in newer], newer.has_more) == ([2, 1], True)
    with raises(stripe.InvalidRequestError, "parameter_unknown"):
        connect().raw_request("get", "/v1/charges", status="succeeded")

    feed = list(api.events.list({"types": ["charge.succeeded", "charge.failed"], "limit": 100}).auto_paging_iter())
    assert [e.data.object["id"] for e in feed] == [c.id for c in everything[:-1]]

    def amounts(query: str) -> list[int]:
        return [c.amount for c in api.charges.search({"query": query, "limit": 2}).auto_paging_iter()]

    assert amounts('amount>=116 AND -currency:"jpy"') == [120, 119, 118, 117, 116]
    assert amounts("amount:7 OR metadata['order_id']:'ORD_OLD'") == [7, 500]
    assert amounts('payment_method_details.card.last4:"1881"') == [500], "the newest is not indexed yet"
    with raises(stripe.InvalidRequestError):
        amounts('billing_details.email:"Ann@example.com"')
    [ann] = api.customers.search({"query": r"email:'ann@example.com' name~'n o\'ne'"}).data
    assert len(api.charges.list({"customer": ann.id})) == 2
    assert len(api.customers.list({"email": "ann@example.com"})) == 0


def assert_declared(value: stripe.StripeObject) -> None:
    """The SDK's annotations come from Stripe's OpenAPI spec."""
    kind = type(value)
    for name in value.to_dict():
        assert name in kind.__annotations__, f"{kind.__qualname__} has no field {name}"
        inner = value[name]
        if isinstance(inner, stripe.StripeObject) and type(inner) is not stripe.StripeObject:
            assert_declared(inner)


def fields(_: Planted) -> None:
    for page in [
        api.charges.list(),
        api.payment_intents.list(),
        api.refunds.list(),
        api.checkout.sessions.list(),
        api.customers.list(),
        api.disputes.list(),
        api.invoice_payments.list(),
        api.events.list({"limit": 100}),
    ]:
        assert page.data, page.url
        for item in page.data:
            assert_declared(item)
    assert_declared(api.accounts.retrieve_current())


def webhook(planted: Planted) -> None:
    event = connect().construct_event(planted["body"], planted["signature"], planted["secret"])
    assert (event.type, event.data.object["metadata"]["order_id"]) == ("payment_intent.created", "commande-é")
    assert api.events.retrieve(event.id).to_dict() == event.to_dict()
    with raises(stripe.SignatureVerificationError):
        connect().construct_event(planted["body"] + " ", planted["signature"], planted["secret"])


SCENARIOS: list[Callable[[Planted], None]] = [payments, checkout, refunds, retries, lists, fields, webhook]
{scenario.__name__: scenario for scenario in SCENARIOS}[SCENARIO](json.loads(PLANTED))
