"""A destination that verifies each message's signature, and acts once however often it arrives."""

import os

import psycopg
from flask import Flask, request
from standardwebhooks import Webhook, WebhookVerificationError

DATABASE_URL = os.environ["DATABASE_URL"]
webhook = Webhook(os.environ["WEBHOOK_SECRET"])
app = Flask(__name__)


@app.post("/events")
def receive() -> tuple[str, int]:
    try:
        # The signature covers the exact bytes, so verify before parsing.
        event = webhook.verify(request.get_data(), dict(request.headers))
    except WebhookVerificationError:
        return "The signature is wrong", 401
    # The id and the effect commit together, and before the answer.
    with psycopg.connect(DATABASE_URL) as db:
        noted = db.execute(
            "INSERT INTO received (id) VALUES (%s) ON CONFLICT DO NOTHING", [request.headers["webhook-id"]]
        )
        if noted.rowcount == 1:
            db.execute(
                "INSERT INTO order_history (order_id, event) VALUES (%s, %s)",
                [event["order_id"], request.headers["unstuck-topic"]],
            )
    return "", 204


if __name__ == "__main__":
    app.run(port=int(os.environ.get("PORT", "8001")))
