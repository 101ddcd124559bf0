CREATE TABLE unstuck_bulks (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    state      TEXT NOT NULL DEFAULT 'previewed',
    version    BIGINT NOT NULL DEFAULT 1,
    verb       TEXT NOT NULL,
    kind       TEXT NOT NULL,
    plan       TEXT NOT NULL,
    next_step  BIGINT NOT NULL DEFAULT 0,
    applied    BIGINT NOT NULL DEFAULT 0,
    skipped    TEXT NOT NULL DEFAULT '[]',
    command_id BIGINT,
    actor      TEXT,
    reason     TEXT,
    created_at BIGINT NOT NULL,
    moved_at   BIGINT NOT NULL
);
CREATE INDEX unstuck_bulks_state ON unstuck_bulks (state, moved_at);

-- What a bulk has yet to do.
CREATE TABLE unstuck_bulk_steps (
    bulk_id BIGINT NOT NULL,
    number  BIGINT NOT NULL,
    step    TEXT NOT NULL,
    PRIMARY KEY (bulk_id, number)
);

-- Items that one command changed together. Part of the audit log.
CREATE TABLE unstuck_command_targets (
    kind         TEXT NOT NULL,
    target       TEXT NOT NULL,
    seen_version BIGINT NOT NULL,
    command_id   BIGINT NOT NULL,
    PRIMARY KEY (target, kind, seen_version)
) WITHOUT ROWID;
CREATE INDEX unstuck_commands_parts ON unstuck_commands (part_of) WHERE part_of IS NOT NULL;

-- A whole key could be too long for an index, which would fail the application's insert.
CREATE INDEX unstuck_outbox_key ON unstuck_outbox (substr(ordering_key, 1, 100)) WHERE ordering_key IS NOT NULL;
CREATE INDEX unstuck_deliveries_cause ON unstuck_deliveries (state, cause, message_id) WHERE cause IS NOT NULL;
CREATE INDEX unstuck_unrouted_state ON unstuck_unrouted (state, message_id);
CREATE INDEX unstuck_orders_cause ON unstuck_orders (state, cause, created_at, id) WHERE cause IS NOT NULL;
CREATE INDEX unstuck_payments_name ON unstuck_payments (name);

-- Counts. Place and cause are empty unless the rows are in trouble.
-- Pending deliveries are counted on their destination.
CREATE TABLE unstuck_tallies (
    kind  TEXT NOT NULL,
    state TEXT NOT NULL,
    place TEXT NOT NULL,
    cause TEXT NOT NULL,
    count BIGINT NOT NULL,
    PRIMARY KEY (kind, state, place, cause)
) WITHOUT ROWID;

-- Inserting here adds a change to its tally.
CREATE VIEW unstuck_changes (kind, state, place, cause, change) AS SELECT 0, 0, 0, 0, 0;
CREATE TRIGGER unstuck_tally INSTEAD OF INSERT ON unstuck_changes
WHEN NOT (NEW.kind = 'message' AND NEW.state = 'pending')
BEGIN
    INSERT INTO unstuck_tallies
    SELECT NEW.kind, NEW.state, iif(troubled, coalesce(NEW.place, ''), ''), iif(troubled, coalesce(NEW.cause, ''), ''), NEW.change
    FROM (SELECT CASE NEW.kind
        WHEN 'message' THEN NEW.state IN ('stuck', 'retrying', 'unrouted')
        WHEN 'run' THEN NEW.state IN ('failed', 'interrupted', 'missed', 'retrying')
        WHEN 'order' THEN NEW.state IN ('stuck', 'undo_stuck') OR NEW.state IN ('open', 'compensating') AND NEW.cause IS NOT NULL
        WHEN 'finding' THEN NEW.state = 'open'
    END AS troubled) WHERE true
    ON CONFLICT (kind, state, place, cause) DO UPDATE SET count = count + excluded.count;
END;

CREATE TRIGGER unstuck_deliveries_added AFTER INSERT ON unstuck_deliveries WHEN NEW.state <> 'pending'
BEGIN INSERT INTO unstuck_changes VALUES ('message', NEW.state, NEW.destination, NEW.cause, 1); END;
CREATE TRIGGER unstuck_deliveries_removed AFTER DELETE ON unstuck_deliveries WHEN OLD.state <> 'pending'
BEGIN INSERT INTO unstuck_changes VALUES ('message', OLD.state, OLD.destination, OLD.cause, -1); END;
CREATE TRIGGER unstuck_deliveries_changed AFTER UPDATE ON unstuck_deliveries WHEN OLD.state <> NEW.state OR OLD.cause IS NOT NEW.cause
BEGIN INSERT INTO unstuck_changes VALUES ('message', OLD.state, OLD.destination, OLD.cause, -1), ('message', NEW.state, NEW.destination, NEW.cause, 1); END;

CREATE TRIGGER unstuck_unrouted_added AFTER INSERT ON unstuck_unrouted
BEGIN INSERT INTO unstuck_changes VALUES ('message', NEW.state, NEW.topic, NULL, 1); END;
CREATE TRIGGER unstuck_unrouted_removed AFTER DELETE ON unstuck_unrouted
BEGIN INSERT INTO unstuck_changes VALUES ('message', OLD.state, OLD.topic, NULL, -1); END;
CREATE TRIGGER unstuck_unrouted_changed AFTER UPDATE ON unstuck_unrouted WHEN OLD.state <> NEW.state
BEGIN INSERT INTO unstuck_changes VALUES ('message', OLD.state, OLD.topic, NULL, -1), ('message', NEW.state, NEW.topic, NULL, 1); END;

CREATE TRIGGER unstuck_runs_added AFTER INSERT ON unstuck_runs
BEGIN INSERT INTO unstuck_changes VALUES ('run', NEW.state, NEW.activity, NEW.cause, 1); END;
CREATE TRIGGER unstuck_runs_removed AFTER DELETE ON unstuck_runs
BEGIN INSERT INTO unstuck_changes VALUES ('run', OLD.state, OLD.activity, OLD.cause, -1); END;
CREATE TRIGGER unstuck_runs_changed AFTER UPDATE ON unstuck_runs WHEN OLD.state <> NEW.state OR OLD.cause IS NOT NEW.cause OR OLD.activity <> NEW.activity
BEGIN INSERT INTO unstuck_changes VALUES ('run', OLD.state, OLD.activity, OLD.cause, -1), ('run', NEW.state, NEW.activity, NEW.cause, 1); END;

CREATE TRIGGER unstuck_orders_added AFTER INSERT ON unstuck_orders
BEGIN INSERT INTO unstuck_changes VALUES ('order', NEW.state, NEW.source, NEW.cause, 1); END;
CREATE TRIGGER unstuck_orders_removed AFTER DELETE ON unstuck_orders
BEGIN INSERT INTO unstuck_changes VALUES ('order', OLD.state, OLD.source, OLD.cause, -1); END;
CREATE TRIGGER unstuck_orders_changed AFTER UPDATE ON unstuck_orders WHEN OLD.state <> NEW.state OR OLD.cause IS NOT NEW.cause
BEGIN INSERT INTO unstuck_changes VALUES ('order', OLD.state, OLD.source, OLD.cause, -1), ('order', NEW.state, NEW.source, NEW.cause, 1); END;

CREATE TRIGGER unstuck_payments_added AFTER INSERT ON unstuck_payments
BEGIN INSERT INTO unstuck_changes VALUES ('payment', NEW.state, NULL, NULL, 1); END;
CREATE TRIGGER unstuck_payments_removed AFTER DELETE ON unstuck_payments
BEGIN INSERT INTO unstuck_changes VALUES ('payment', OLD.state, NULL, NULL, -1); END;
CREATE TRIGGER unstuck_payments_changed AFTER UPDATE ON unstuck_payments WHEN OLD.state <> NEW.state
BEGIN INSERT INTO unstuck_changes VALUES ('payment', OLD.state, NULL, NULL, -1), ('payment', NEW.state, NULL, NULL, 1); END;

CREATE TRIGGER unstuck_findings_added AFTER INSERT ON unstuck_findings
BEGIN INSERT INTO unstuck_changes VALUES ('finding', NEW.state, NULL, replace(NEW.kind, '_', ' '), 1); END;
CREATE TRIGGER unstuck_findings_removed AFTER DELETE ON unstuck_findings
BEGIN INSERT INTO unstuck_changes VALUES ('finding', OLD.state, NULL, replace(OLD.kind, '_', ' '), -1); END;
CREATE TRIGGER unstuck_findings_changed AFTER UPDATE ON unstuck_findings WHEN OLD.state <> NEW.state
BEGIN INSERT INTO unstuck_changes VALUES ('finding', OLD.state, NULL, replace(OLD.kind, '_', ' '), -1), ('finding', NEW.state, NULL, replace(NEW.kind, '_', ' '), 1); END;

-- An application's INSERT OR REPLACE removes a row without its trigger, so the row in its way is noted first.
CREATE TABLE unstuck_order_in_the_way (id TEXT, state TEXT, source TEXT, cause TEXT);
CREATE TRIGGER unstuck_orders_colliding BEFORE INSERT ON unstuck_orders
WHEN EXISTS (SELECT 1 FROM unstuck_orders WHERE id = NEW.id)
BEGIN
    DELETE FROM unstuck_order_in_the_way;
    INSERT INTO unstuck_order_in_the_way SELECT id, state, source, cause FROM unstuck_orders WHERE id = NEW.id;
END;
CREATE TRIGGER unstuck_orders_replaced AFTER INSERT ON unstuck_orders WHEN NEW.id IN (SELECT id FROM unstuck_order_in_the_way)
BEGIN
    INSERT INTO unstuck_changes SELECT 'order', state, source, cause, -1 FROM unstuck_order_in_the_way;
    DELETE FROM unstuck_order_in_the_way;
END;
CREATE TRIGGER unstuck_orders_out_of_the_way AFTER DELETE ON unstuck_orders
BEGIN DELETE FROM unstuck_order_in_the_way WHERE id = OLD.id; END;
