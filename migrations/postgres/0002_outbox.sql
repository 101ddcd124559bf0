-- Applications insert here. Agents never rewrite a row: progress is kept in the narrow tables below.
CREATE TABLE unstuck_outbox (
    id           BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Random, because row numbers repeat after a restore and receivers drop repeats by id.
    public_id    TEXT NOT NULL UNIQUE DEFAULT 'msg_' || replace(gen_random_uuid()::text, '-', ''),
    topic        TEXT NOT NULL,
    ordering_key TEXT,
    payload      TEXT NOT NULL,
    created_at   BIGINT NOT NULL DEFAULT (date_part('epoch', statement_timestamp()) * 1000)::bigint,
    source       TEXT NOT NULL DEFAULT 'local',
    version      BIGINT NOT NULL DEFAULT 1
);

-- Committed, and not yet routed.
CREATE TABLE unstuck_arrivals (
    message_id   BIGINT PRIMARY KEY,
    topic        TEXT NOT NULL,
    ordering_key TEXT,
    size         BIGINT NOT NULL
);

-- The function runs as its owner, so an application needs only INSERT on unstuck_outbox.
-- Its search path is pinned to this schema, so that the caller cannot redirect it.
DO $$ BEGIN PERFORM set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true); END $$;
CREATE FUNCTION unstuck_note_arrivals() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO unstuck_arrivals (message_id, topic, ordering_key, size)
    SELECT id, topic, ordering_key, octet_length(payload) FROM inserted WHERE source = 'local';
    PERFORM pg_notify('unstuck', 'outbox');
    RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION unstuck_note_arrivals() FROM PUBLIC;
CREATE TRIGGER unstuck_note_arrivals AFTER INSERT ON unstuck_outbox
REFERENCING NEW TABLE AS inserted FOR EACH STATEMENT EXECUTE FUNCTION unstuck_note_arrivals();

-- Matched no destination.
CREATE TABLE unstuck_unrouted (
    message_id BIGINT PRIMARY KEY,
    topic      TEXT NOT NULL,
    state      TEXT NOT NULL
);

-- One row. Whoever routes holds its lock, so positions become visible in order.
-- The generation rises whenever a destination is registered or forgotten.
CREATE TABLE unstuck_routing (routes TEXT NOT NULL, generation BIGINT NOT NULL DEFAULT 0);
INSERT INTO unstuck_routing (routes) VALUES ('');

CREATE TABLE unstuck_destinations (
    name            TEXT PRIMARY KEY,
    -- A destination's positions are a range of their own, so one index serves every queue.
    first_position  BIGINT NOT NULL UNIQUE,
    next_position   BIGINT NOT NULL,
    backlog         BIGINT NOT NULL DEFAULT 0,
    sent            BIGINT NOT NULL DEFAULT 0,
    pruned          BIGINT NOT NULL DEFAULT 0,
    paused_because  TEXT,
    down_since      BIGINT,
    -- The last failure lay with the destination for certain, not with a message.
    unreachable     BIGINT NOT NULL DEFAULT 0,
    -- The length of all its past outages.
    downtime        BIGINT NOT NULL DEFAULT 0,
    last_error      TEXT,
    -- Rises when a person changes one of its messages, so that relays look again.
    revision        BIGINT NOT NULL DEFAULT 0,
    version         BIGINT NOT NULL DEFAULT 1,
    created_at      BIGINT NOT NULL,
    -- Two earlier readings of next_position and sent, for the rates.
    newer_at        BIGINT NOT NULL,
    newer_position  BIGINT NOT NULL,
    newer_sent      BIGINT NOT NULL DEFAULT 0,
    older_at        BIGINT NOT NULL,
    older_position  BIGINT NOT NULL,
    older_sent      BIGINT NOT NULL DEFAULT 0
);

-- Wakes the destination's relays, with no round trip of its own on a message's way out.
CREATE FUNCTION unstuck_wake_relays() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('unstuck', 'outbox:' || NEW.name);
    RETURN NULL;
END $$;
CREATE TRIGGER unstuck_wake_relays AFTER UPDATE OF next_position, revision ON unstuck_destinations
FOR EACH ROW EXECUTE FUNCTION unstuck_wake_relays();

-- One row for each message and destination, until it is acknowledged there.
CREATE TABLE unstuck_deliveries (
    position        BIGINT PRIMARY KEY,
    message_id      BIGINT NOT NULL,
    destination     TEXT NOT NULL,
    key_hash        BIGINT NOT NULL,
    size            BIGINT NOT NULL,
    state           TEXT NOT NULL DEFAULT 'pending',
    -- The position again, while held, retrying or stuck. No other index can stand in for one on this.
    parked_position BIGINT,
    next_attempt_at BIGINT,
    attempts        BIGINT NOT NULL DEFAULT 0,
    -- Less the destination's downtime until then, so that no outage counts against the retry window.
    failing_since   BIGINT,
    last_error      TEXT,
    cause           TEXT
);
CREATE INDEX unstuck_deliveries_message ON unstuck_deliveries (message_id);
CREATE INDEX unstuck_deliveries_parked ON unstuck_deliveries (key_hash, parked_position) WHERE parked_position IS NOT NULL;
CREATE INDEX unstuck_deliveries_due ON unstuck_deliveries (destination, next_attempt_at) WHERE next_attempt_at IS NOT NULL;
CREATE INDEX unstuck_deliveries_troubled ON unstuck_deliveries (state, message_id, destination) WHERE state <> 'pending';

CREATE TABLE unstuck_receipts (
    message_id  BIGINT NOT NULL,
    destination TEXT NOT NULL,
    sent_at     BIGINT NOT NULL,
    attempts    BIGINT NOT NULL,
    PRIMARY KEY (message_id, destination)
);

-- A delivery's latest failed attempts, in a ring of slots.
CREATE TABLE unstuck_delivery_failures (
    message_id  BIGINT NOT NULL,
    destination TEXT NOT NULL,
    slot        BIGINT NOT NULL,
    attempt     BIGINT NOT NULL,
    error       TEXT NOT NULL,
    at          BIGINT NOT NULL,
    PRIMARY KEY (message_id, destination, slot)
);

-- Deleting an unsent message by hand would leave its key waiting for nothing.
CREATE FUNCTION unstuck_keep_unsent() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET enable_seqscan = off AS $$
BEGIN
    IF EXISTS (SELECT 1 FROM unstuck_arrivals WHERE message_id = OLD.id)
        OR EXISTS (SELECT 1 FROM unstuck_unrouted WHERE message_id = OLD.id)
        OR EXISTS (SELECT 1 FROM unstuck_deliveries WHERE message_id = OLD.id) THEN
        RAISE EXCEPTION 'This message is unsent and cannot be deleted.';
    END IF;
    RETURN OLD;
END $$;
REVOKE ALL ON FUNCTION unstuck_keep_unsent() FROM PUBLIC;
CREATE TRIGGER unstuck_keep_unsent BEFORE DELETE ON unstuck_outbox FOR EACH ROW EXECUTE FUNCTION unstuck_keep_unsent();
