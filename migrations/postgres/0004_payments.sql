-- One row: how far the provider has been read. Whatever writes payments or findings locks it first.
CREATE TABLE unstuck_ledger (
    id    BIGINT PRIMARY KEY,
    state TEXT NOT NULL
);
INSERT INTO unstuck_ledger (id, state) VALUES (1, '{}');

-- One row for each charge. `record` is the whole of it as JSON; the other columns are there to find it by.
CREATE TABLE unstuck_payments (
    id            TEXT PRIMARY KEY,
    source        TEXT NOT NULL,
    state         TEXT NOT NULL,
    version       BIGINT NOT NULL,
    cause         TEXT,
    created_at    BIGINT NOT NULL,
    amount        BIGINT NOT NULL,
    kept          BIGINT NOT NULL,
    currency      TEXT NOT NULL,
    intent_id     TEXT,
    session_id    TEXT,
    order_ref     TEXT,
    client_ref    TEXT,
    order_id      TEXT,
    -- 1 or 0 once reviewed. NULL for charges that need no order, such as renewals and declined attempts.
    matched       BIGINT,
    email         TEXT,
    name          TEXT,
    customer_id   TEXT,
    fingerprint   TEXT,
    last4         TEXT,
    wallet_last4  TEXT,
    review_at     BIGINT,
    refund_due_at BIGINT,
    record        TEXT NOT NULL
);
CREATE INDEX unstuck_payments_newest ON unstuck_payments (created_at, id);
CREATE INDEX unstuck_payments_state ON unstuck_payments (state, created_at, id);
CREATE INDEX unstuck_payments_amount ON unstuck_payments (amount, created_at);
CREATE INDEX unstuck_payments_intent ON unstuck_payments (intent_id);
CREATE INDEX unstuck_payments_session ON unstuck_payments (session_id) WHERE session_id IS NOT NULL;
CREATE INDEX unstuck_payments_order_ref ON unstuck_payments (order_ref) WHERE order_ref IS NOT NULL;
CREATE INDEX unstuck_payments_client_ref ON unstuck_payments (client_ref) WHERE client_ref IS NOT NULL;
CREATE INDEX unstuck_payments_order ON unstuck_payments (order_id) WHERE order_id IS NOT NULL;
-- Support may type an id in any letter case.
CREATE INDEX unstuck_payments_typed_id ON unstuck_payments (lower(id));
CREATE INDEX unstuck_payments_typed_intent ON unstuck_payments (lower(intent_id));
CREATE INDEX unstuck_payments_typed_session ON unstuck_payments (lower(session_id));
CREATE INDEX unstuck_payments_typed_order_ref ON unstuck_payments (lower(order_ref));
CREATE INDEX unstuck_payments_typed_order ON unstuck_payments (lower(order_id));
CREATE INDEX unstuck_payments_email ON unstuck_payments (email);
CREATE INDEX unstuck_payments_last4 ON unstuck_payments (last4);
CREATE INDEX unstuck_payments_wallet ON unstuck_payments (wallet_last4) WHERE wallet_last4 IS NOT NULL;
CREATE INDEX unstuck_payments_review ON unstuck_payments (review_at) WHERE review_at IS NOT NULL;
CREATE INDEX unstuck_payments_refund ON unstuck_payments (refund_due_at) WHERE refund_due_at IS NOT NULL;

-- The words of each payer's name and email, for support's search.
CREATE TABLE unstuck_payment_words (
    word       TEXT COLLATE "C" NOT NULL,
    payment_id TEXT NOT NULL,
    PRIMARY KEY (word, payment_id)
);
CREATE INDEX unstuck_payment_words_payment ON unstuck_payment_words (payment_id);

-- What a Checkout Session says about its order. None of it reaches the charge by itself.
CREATE TABLE unstuck_checkouts (
    intent     TEXT PRIMARY KEY,
    session    TEXT NOT NULL,
    order_ref  TEXT,
    client_ref TEXT
);

CREATE TABLE unstuck_provider_events (
    id      TEXT PRIMARY KEY,
    seen_at BIGINT NOT NULL
);
CREATE INDEX unstuck_provider_events_age ON unstuck_provider_events (seen_at);

-- Charges and intents to read again, because an event or a person said so.
CREATE TABLE unstuck_rereads (
    reference  TEXT PRIMARY KEY,
    asked_at   BIGINT NOT NULL,
    command_id BIGINT
);
CREATE INDEX unstuck_rereads_age ON unstuck_rereads (asked_at);
