-- What a source last said of a mirrored row, as JSON. An order keeps it in its progress.
ALTER TABLE unstuck_outbox ADD COLUMN mirror TEXT;
ALTER TABLE unstuck_runs ADD COLUMN mirror TEXT;

CREATE INDEX unstuck_orders_external_id ON unstuck_orders (external_id) WHERE external_id IS NOT NULL;
CREATE INDEX unstuck_orders_typed_external_id ON unstuck_orders (lower(external_id)) WHERE external_id IS NOT NULL;
CREATE INDEX unstuck_payments_unmatched ON unstuck_payments (created_at) WHERE matched = 0;

CREATE TABLE unstuck_sources (
    name          TEXT PRIMARY KEY,
    kind          TEXT NOT NULL,
    -- A hash of its database, table and id column. When it changes, the mirrored rows are of another table.
    identity      TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    -- When the last whole refresh began, and the id from which the next one looks for new rows.
    read_at       BIGINT,
    read_from_id  BIGINT,
    fresh_until   BIGINT NOT NULL,
    error         TEXT,
    failing_since BIGINT,
    -- Why it could not be asked about payments without an order.
    trace_error   TEXT,
    full_pass_at  BIGINT,
    -- Unfinished rows from before watch_from. NULL while that is not known.
    older         BIGINT,
    without_id    BIGINT NOT NULL DEFAULT 0,
    unfinished    BIGINT NOT NULL DEFAULT 0,
    -- Since when the oldest row that should have left has waited.
    waiting_since BIGINT,
    -- When a row was last seen to leave, and how many have been.
    left_at       BIGINT NOT NULL,
    departures    BIGINT NOT NULL DEFAULT 0,
    -- The rows that are overdue while none leaves.
    stalled       BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE unstuck_unreadable_rows (
    source TEXT NOT NULL,
    id     TEXT NOT NULL,
    why    TEXT NOT NULL,
    PRIMARY KEY (source, id)
);

-- Whether a source has the order of a payment that matches no mirrored one.
CREATE TABLE unstuck_payment_traces (
    payment_id TEXT NOT NULL,
    source     TEXT NOT NULL,
    -- The order id and the session that it was asked about. A charge may get them later.
    clues      TEXT NOT NULL,
    found      BIGINT NOT NULL,
    PRIMARY KEY (payment_id, source)
);

-- People's commands that an agent has yet to pass on to a source.
CREATE TABLE unstuck_write_backs (
    source     TEXT NOT NULL,
    row_id     TEXT NOT NULL,
    verb       TEXT NOT NULL,
    command_id BIGINT NOT NULL,
    key        TEXT NOT NULL,
    -- Hashes of the row: as the person saw it, and as it was when a request left that may have had its effect.
    seen       TEXT NOT NULL,
    sent       TEXT,
    failures   BIGINT NOT NULL DEFAULT 0,
    cause      TEXT,
    due_at     BIGINT NOT NULL,
    PRIMARY KEY (source, row_id)
);
CREATE INDEX unstuck_write_backs_due ON unstuck_write_backs (source, due_at);
