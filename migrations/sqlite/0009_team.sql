-- Only a token's SHA-256 is kept. Tokens with one `holder` are one person.
CREATE TABLE unstuck_tokens (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    digest     TEXT NOT NULL UNIQUE,
    holder     TEXT NOT NULL,
    role       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    created_by TEXT NOT NULL,
    revoked_at BIGINT,
    revoked_by TEXT,
    -- No server gives this token an answer that was read before its last write.
    wrote_at   BIGINT NOT NULL DEFAULT 0
);

-- A command that waits for a second person. The command's own row says who asked for what.
CREATE TABLE unstuck_approvals (
    command_id BIGINT PRIMARY KEY,
    state      TEXT NOT NULL,
    -- What the requester saw, as JSON.
    stake      TEXT NOT NULL,
    title      TEXT NOT NULL,
    effect     TEXT NOT NULL,
    rule       TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    decided_at BIGINT,
    decided_by TEXT
);
CREATE INDEX unstuck_approvals_state ON unstuck_approvals (state, command_id);

-- Applications' writes. Keys and requests may hold customer data, so only their digests are kept.
CREATE TABLE unstuck_idempotency (
    holder      TEXT NOT NULL,
    key_digest  TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    reply       TEXT,
    at          BIGINT NOT NULL,
    PRIMARY KEY (holder, key_digest)
);
CREATE INDEX unstuck_idempotency_age ON unstuck_idempotency (at);

-- Digests of the addresses, orders and payments whose customer data must not be read in again.
CREATE TABLE unstuck_erased (
    digest TEXT PRIMARY KEY,
    at     BIGINT NOT NULL
);

-- What retention has yet to clear.
CREATE INDEX unstuck_orders_personal ON unstuck_orders (created_at) WHERE customer_email IS NOT NULL;
CREATE INDEX unstuck_payments_personal ON unstuck_payments (created_at)
WHERE coalesce(email, name, customer_id, fingerprint, last4, wallet_last4) IS NOT NULL;
