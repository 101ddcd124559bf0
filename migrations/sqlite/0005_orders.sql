-- Applications insert id, customer_email, amount and currency, and may set flow and payment_id.
-- STRICT refuses an amount such as 42.5 at the application's own insert.
CREATE TABLE unstuck_orders (
    id             TEXT NOT NULL PRIMARY KEY
        CONSTRAINT order_id_has_1_to_200_characters CHECK (length(id) BETWEEN 1 AND 200),
    customer_email TEXT,
    amount         INTEGER NOT NULL CONSTRAINT amount_is_not_negative CHECK (amount >= 0),
    currency       TEXT NOT NULL CONSTRAINT currency_has_three_letters CHECK (length(trim(currency)) = 3),
    flow           TEXT NOT NULL DEFAULT 'default',
    -- The Checkout Session, intent or charge that the shop holds for this order.
    payment_id     TEXT,
    created_at     INTEGER NOT NULL DEFAULT (CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)),
    source         TEXT NOT NULL DEFAULT 'local',
    external_id    TEXT,
    state          TEXT NOT NULL DEFAULT 'open' CONSTRAINT order_state_is_known CHECK (state IN
        ('open', 'stuck', 'compensating', 'undo_stuck', 'paid', 'completed', 'abandoned', 'failed', 'compensated')),
    version        INTEGER NOT NULL DEFAULT 1,
    cause          TEXT,
    lane           INTEGER NOT NULL DEFAULT (random() & 15),
    -- When its flow, the provider and its findings are next looked at.
    due_at         INTEGER DEFAULT 0,
    check_at       INTEGER,
    review_at      INTEGER,
    progress       TEXT NOT NULL DEFAULT '{}'
) STRICT;
CREATE UNIQUE INDEX unstuck_orders_external ON unstuck_orders (source, external_id) WHERE external_id IS NOT NULL;
CREATE INDEX unstuck_orders_state ON unstuck_orders (state, created_at, id);
CREATE INDEX unstuck_orders_email ON unstuck_orders (lower(trim(customer_email)));
CREATE INDEX unstuck_orders_lower_id ON unstuck_orders (lower(id));
CREATE INDEX unstuck_orders_payment ON unstuck_orders (payment_id) WHERE payment_id IS NOT NULL;
CREATE INDEX unstuck_orders_due ON unstuck_orders (flow, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX unstuck_orders_check ON unstuck_orders (check_at) WHERE check_at IS NOT NULL;
CREATE INDEX unstuck_orders_review ON unstuck_orders (review_at) WHERE review_at IS NOT NULL;

-- A new payment_id is matched at once. Stripe is asked again only if it had been asked without it.
CREATE TRIGGER unstuck_orders_rematch AFTER UPDATE OF payment_id ON unstuck_orders
WHEN OLD.payment_id IS NOT NEW.payment_id
BEGIN
    UPDATE unstuck_orders SET review_at = 0, check_at = CASE WHEN progress LIKE '%"coverage":"%'
        THEN min(coalesce(check_at, created_at), created_at) ELSE check_at END
    WHERE id = NEW.id;
END;

CREATE TABLE unstuck_findings (
    id         INTEGER PRIMARY KEY,
    key        TEXT NOT NULL UNIQUE,
    kind       TEXT NOT NULL,
    state      TEXT NOT NULL,
    version    BIGINT NOT NULL DEFAULT 1,
    sentence   TEXT NOT NULL,
    advice     TEXT NOT NULL,
    payment_id TEXT,
    twin_id    TEXT,
    order_id   TEXT,
    at_risk    BIGINT NOT NULL,
    currency   TEXT NOT NULL,
    found_at   BIGINT NOT NULL,
    closed_at  BIGINT
);
CREATE INDEX unstuck_findings_state ON unstuck_findings (state, id);
CREATE INDEX unstuck_findings_payment ON unstuck_findings (payment_id);
CREATE INDEX unstuck_findings_order ON unstuck_findings (order_id);

-- A person's word that two charges are, or are not, one purchase. `first` sorts before `second`.
CREATE TABLE unstuck_pairs (
    first     TEXT NOT NULL,
    second    TEXT NOT NULL,
    same      BIGINT NOT NULL,
    version   BIGINT NOT NULL,
    judged_at BIGINT NOT NULL,
    PRIMARY KEY (first, second)
);
CREATE INDEX unstuck_pairs_second ON unstuck_pairs (second);

-- Support's searches, for the agent to put to the provider.
CREATE TABLE unstuck_lookups (
    text        TEXT PRIMARY KEY,
    asked_at    BIGINT NOT NULL,
    answered_at BIGINT,
    failure     TEXT
);
