CREATE TABLE unstuck_bulks (
    id         BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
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
    target       TEXT COLLATE "C" NOT NULL,
    seen_version BIGINT NOT NULL,
    command_id   BIGINT NOT NULL,
    PRIMARY KEY (target, kind, seen_version)
);
CREATE INDEX unstuck_commands_parts ON unstuck_commands (part_of) WHERE part_of IS NOT NULL;

-- A whole key could be too long for an index, which would fail the application's insert.
CREATE INDEX unstuck_outbox_key ON unstuck_outbox (substr(ordering_key, 1, 100)) WHERE ordering_key IS NOT NULL;
CREATE INDEX unstuck_deliveries_cause ON unstuck_deliveries (state, cause, message_id) WHERE cause IS NOT NULL;
CREATE INDEX unstuck_unrouted_state ON unstuck_unrouted (state, message_id);
CREATE INDEX unstuck_orders_cause ON unstuck_orders (state, cause, created_at, id) WHERE cause IS NOT NULL;
CREATE INDEX unstuck_payments_name ON unstuck_payments (name);

-- Differences, whose sums are counts. Place and cause are empty unless the rows are in trouble.
-- Pending deliveries are counted on their destination.
CREATE TABLE unstuck_tallies (
    kind  TEXT NOT NULL,
    state TEXT NOT NULL,
    place TEXT NOT NULL,
    cause TEXT NOT NULL,
    count BIGINT NOT NULL
);

-- The functions run as their owner, so an application needs no right to the tallies.
DO $$
DECLARE
    one record;
    changes text;
    adding text;
BEGIN
    PERFORM set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true);
    FOR one IN SELECT * FROM (VALUES
        ('unstuck_deliveries', 'message', $x$state <> 'pending'$x$,
            $x$CASE WHEN state IN ('stuck', 'retrying') THEN destination END$x$,
            $x$CASE WHEN state IN ('stuck', 'retrying') THEN cause END$x$),
        ('unstuck_unrouted', 'message', $x$true$x$,
            $x$CASE state WHEN 'unrouted' THEN topic END$x$,
            $x$NULL$x$),
        ('unstuck_runs', 'run', $x$true$x$,
            $x$CASE WHEN state IN ('failed', 'interrupted', 'missed', 'retrying') THEN activity END$x$,
            $x$CASE WHEN state IN ('failed', 'interrupted', 'missed', 'retrying') THEN cause END$x$),
        ('unstuck_orders', 'order', $x$true$x$,
            $x$CASE WHEN state IN ('stuck', 'undo_stuck') OR state IN ('open', 'compensating') AND cause IS NOT NULL THEN source END$x$,
            $x$CASE WHEN state IN ('stuck', 'undo_stuck', 'open', 'compensating') THEN cause END$x$),
        ('unstuck_payments', 'payment', $x$true$x$,
            $x$NULL$x$,
            $x$NULL$x$),
        ('unstuck_findings', 'finding', $x$true$x$,
            $x$NULL$x$,
            $x$CASE state WHEN 'open' THEN replace(kind, '_', ' ') END$x$)
    ) AS tallied (name, kind, counted, place, cause) LOOP
        changes := format($x$SELECT state, coalesce(%s, '') AS place, coalesce(%s, '') AS cause, %%s AS change
            FROM %%s WHERE %s$x$, one.place, one.cause, one.counted);
        adding := format($x$INSERT INTO unstuck_tallies SELECT %L, state, place, cause, sum(change) FROM (%%s) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0$x$, one.kind);
        EXECUTE format($x$CREATE FUNCTION %s_tally() RETURNS trigger
            LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $body$
            BEGIN
                IF TG_LEVEL = 'ROW' THEN %s;
                ELSIF TG_OP = 'INSERT' THEN %s;
                ELSIF TG_OP = 'DELETE' THEN %s;
                ELSIF TG_OP = 'UPDATE' THEN %s;
                ELSE %s;
                END IF;
                RETURN NULL;
            END $body$ $x$,
            one.name,
            format(adding, format(changes, 1, '(SELECT (NEW).*) AS added')),
            format(adding, format(changes, 1, 'added')),
            format(adding, format(changes, -1, 'removed')),
            format(adding, format(changes, 1, 'added') || ' UNION ALL ' || format(changes, -1, 'removed')),
            format(adding, format(changes, -1, one.name)));
        EXECUTE format('REVOKE ALL ON FUNCTION %s_tally() FROM PUBLIC', one.name);
        EXECUTE format($x$
            CREATE TRIGGER tally_inserts AFTER INSERT ON %1$s %2$s EXECUTE FUNCTION %1$s_tally();
            CREATE TRIGGER tally_updates AFTER UPDATE ON %1$s REFERENCING OLD TABLE AS removed NEW TABLE AS added
                EXECUTE FUNCTION %1$s_tally();
            CREATE TRIGGER tally_deletes AFTER DELETE ON %1$s REFERENCING OLD TABLE AS removed EXECUTE FUNCTION %1$s_tally();
            CREATE TRIGGER tally_truncates BEFORE TRUNCATE ON %1$s EXECUTE FUNCTION %1$s_tally()$x$,
            one.name,
            -- A new message's way out calls no function.
            CASE one.counted WHEN 'true' THEN 'REFERENCING NEW TABLE AS added' ELSE 'FOR EACH ROW WHEN (NEW.' || one.counted || ')' END);
    END LOOP;
END $$;
