"""Creates an order through a team server. Usage: client.py ORDER_ID AMOUNT CURRENCY"""

import os
import sys
import time

import requests

SERVER, TOKEN = os.environ["UNSTUCK_SERVER"], os.environ["UNSTUCK_TOKEN"]


def post(path: str, key: str, body: dict[str, str | int]) -> str:
    """Repeats the request under the same key while its outcome is unknown."""
    headers = {"Authorization": f"Bearer {TOKEN}", "Idempotency-Key": key}
    for attempt in range(6):
        time.sleep(0.2 * (2**attempt - 1))
        try:
            reply = requests.post(SERVER + path, json=body, headers=headers, timeout=10)
        except requests.RequestException:
            continue
        if reply.ok:
            return reply.text
        # A 409 with Retry-After means that an earlier attempt is still running.
        if reply.status_code < 500 and "Retry-After" not in reply.headers:
            raise RuntimeError(f"Refused: {reply.text}")
    raise RuntimeError("The outcome is unknown. Send it again later, under the same key.")


if __name__ == "__main__":
    order, amount, currency = sys.argv[1:]
    # The key comes from the order, so it is the same after a crash too.
    print(post("/v1/orders", f"create-{order}", {"id": order, "amount": int(amount), "currency": currency}))
