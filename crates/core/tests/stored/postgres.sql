-- Written by `make stored-databases`.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.unstuck_deliveries_tally() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
            BEGIN
                IF TG_LEVEL = 'ROW' THEN INSERT INTO unstuck_tallies SELECT 'message', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE WHEN state IN ('stuck', 'retrying') THEN destination END, '') AS place, coalesce(CASE WHEN state IN ('stuck', 'retrying') THEN cause END, '') AS cause, 1 AS change
            FROM (SELECT (NEW).*) AS added WHERE state <> 'pending') AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'INSERT' THEN INSERT INTO unstuck_tallies SELECT 'message', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE WHEN state IN ('stuck', 'retrying') THEN destination END, '') AS place, coalesce(CASE WHEN state IN ('stuck', 'retrying') THEN cause END, '') AS cause, 1 AS change
            FROM added WHERE state <> 'pending') AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'DELETE' THEN INSERT INTO unstuck_tallies SELECT 'message', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE WHEN state IN ('stuck', 'retrying') THEN destination END, '') AS place, coalesce(CASE WHEN state IN ('stuck', 'retrying') THEN cause END, '') AS cause, -1 AS change
            FROM removed WHERE state <> 'pending') AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'UPDATE' THEN INSERT INTO unstuck_tallies SELECT 'message', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE WHEN state IN ('stuck', 'retrying') THEN destination END, '') AS place, coalesce(CASE WHEN state IN ('stuck', 'retrying') THEN cause END, '') AS cause, 1 AS change
            FROM added WHERE state <> 'pending' UNION ALL SELECT state, coalesce(CASE WHEN state IN ('stuck', 'retrying') THEN destination END, '') AS place, coalesce(CASE WHEN state IN ('stuck', 'retrying') THEN cause END, '') AS cause, -1 AS change
            FROM removed WHERE state <> 'pending') AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSE INSERT INTO unstuck_tallies SELECT 'message', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE WHEN state IN ('stuck', 'retrying') THEN destination END, '') AS place, coalesce(CASE WHEN state IN ('stuck', 'retrying') THEN cause END, '') AS cause, -1 AS change
            FROM unstuck_deliveries WHERE state <> 'pending') AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                END IF;
                RETURN NULL;
            END $$;
CREATE FUNCTION public.unstuck_findings_tally() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
            BEGIN
                IF TG_LEVEL = 'ROW' THEN INSERT INTO unstuck_tallies SELECT 'finding', state, place, cause, sum(change) FROM (SELECT state, coalesce(NULL, '') AS place, coalesce(CASE state WHEN 'open' THEN replace(kind, '_', ' ') END, '') AS cause, 1 AS change
            FROM (SELECT (NEW).*) AS added WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'INSERT' THEN INSERT INTO unstuck_tallies SELECT 'finding', state, place, cause, sum(change) FROM (SELECT state, coalesce(NULL, '') AS place, coalesce(CASE state WHEN 'open' THEN replace(kind, '_', ' ') END, '') AS cause, 1 AS change
            FROM added WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'DELETE' THEN INSERT INTO unstuck_tallies SELECT 'finding', state, place, cause, sum(change) FROM (SELECT state, coalesce(NULL, '') AS place, coalesce(CASE state WHEN 'open' THEN replace(kind, '_', ' ') END, '') AS cause, -1 AS change
            FROM removed WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'UPDATE' THEN INSERT INTO unstuck_tallies SELECT 'finding', state, place, cause, sum(change) FROM (SELECT state, coalesce(NULL, '') AS place, coalesce(CASE state WHEN 'open' THEN replace(kind, '_', ' ') END, '') AS cause, 1 AS change
            FROM added WHERE true UNION ALL SELECT state, coalesce(NULL, '') AS place, coalesce(CASE state WHEN 'open' THEN replace(kind, '_', ' ') END, '') AS cause, -1 AS change
            FROM removed WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSE INSERT INTO unstuck_tallies SELECT 'finding', state, place, cause, sum(change) FROM (SELECT state, coalesce(NULL, '') AS place, coalesce(CASE state WHEN 'open' THEN replace(kind, '_', ' ') END, '') AS cause, -1 AS change
            FROM unstuck_findings WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                END IF;
                RETURN NULL;
            END $$;
CREATE FUNCTION public.unstuck_keep_unsent() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    IF EXISTS (SELECT 1 FROM unstuck_arrivals WHERE message_id = OLD.id)
        OR EXISTS (SELECT 1 FROM unstuck_unrouted WHERE message_id = OLD.id)
        OR EXISTS (SELECT 1 FROM unstuck_deliveries WHERE message_id = OLD.id) THEN
        RAISE EXCEPTION 'This message is unsent and cannot be deleted.';
    END IF;
    RETURN OLD;
END $$;
CREATE FUNCTION public.unstuck_note_arrivals() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
BEGIN
    INSERT INTO unstuck_arrivals (message_id, topic, ordering_key, size)
    SELECT id, topic, ordering_key, octet_length(payload) FROM inserted WHERE source = 'local';
    PERFORM pg_notify('unstuck', 'outbox');
    RETURN NULL;
END $$;
CREATE FUNCTION public.unstuck_orders_rematch() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE unstuck_orders SET review_at = 0, check_at = CASE WHEN progress LIKE '%"coverage":"%'
        THEN least(check_at, created_at) ELSE check_at END
    WHERE id = NEW.id;
    RETURN NULL;
END
$$;
CREATE FUNCTION public.unstuck_orders_tally() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
            BEGIN
                IF TG_LEVEL = 'ROW' THEN INSERT INTO unstuck_tallies SELECT 'order', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE WHEN state IN ('stuck', 'undo_stuck') OR state IN ('open', 'compensating') AND cause IS NOT NULL THEN source END, '') AS place, coalesce(CASE WHEN state IN ('stuck', 'undo_stuck', 'open', 'compensating') THEN cause END, '') AS cause, 1 AS change
            FROM (SELECT (NEW).*) AS added WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'INSERT' THEN INSERT INTO unstuck_tallies SELECT 'order', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE WHEN state IN ('stuck', 'undo_stuck') OR state IN ('open', 'compensating') AND cause IS NOT NULL THEN source END, '') AS place, coalesce(CASE WHEN state IN ('stuck', 'undo_stuck', 'open', 'compensating') THEN cause END, '') AS cause, 1 AS change
            FROM added WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'DELETE' THEN INSERT INTO unstuck_tallies SELECT 'order', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE WHEN state IN ('stuck', 'undo_stuck') OR state IN ('open', 'compensating') AND cause IS NOT NULL THEN source END, '') AS place, coalesce(CASE WHEN state IN ('stuck', 'undo_stuck', 'open', 'compensating') THEN cause END, '') AS cause, -1 AS change
            FROM removed WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'UPDATE' THEN INSERT INTO unstuck_tallies SELECT 'order', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE WHEN state IN ('stuck', 'undo_stuck') OR state IN ('open', 'compensating') AND cause IS NOT NULL THEN source END, '') AS place, coalesce(CASE WHEN state IN ('stuck', 'undo_stuck', 'open', 'compensating') THEN cause END, '') AS cause, 1 AS change
            FROM added WHERE true UNION ALL SELECT state, coalesce(CASE WHEN state IN ('stuck', 'undo_stuck') OR state IN ('open', 'compensating') AND cause IS NOT NULL THEN source END, '') AS place, coalesce(CASE WHEN state IN ('stuck', 'undo_stuck', 'open', 'compensating') THEN cause END, '') AS cause, -1 AS change
            FROM removed WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSE INSERT INTO unstuck_tallies SELECT 'order', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE WHEN state IN ('stuck', 'undo_stuck') OR state IN ('open', 'compensating') AND cause IS NOT NULL THEN source END, '') AS place, coalesce(CASE WHEN state IN ('stuck', 'undo_stuck', 'open', 'compensating') THEN cause END, '') AS cause, -1 AS change
            FROM unstuck_orders WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                END IF;
                RETURN NULL;
            END $$;
CREATE FUNCTION public.unstuck_orders_wake() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_notify('unstuck', 'orders');
    RETURN NULL;
END
$$;
CREATE FUNCTION public.unstuck_payments_tally() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
            BEGIN
                IF TG_LEVEL = 'ROW' THEN INSERT INTO unstuck_tallies SELECT 'payment', state, place, cause, sum(change) FROM (SELECT state, coalesce(NULL, '') AS place, coalesce(NULL, '') AS cause, 1 AS change
            FROM (SELECT (NEW).*) AS added WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'INSERT' THEN INSERT INTO unstuck_tallies SELECT 'payment', state, place, cause, sum(change) FROM (SELECT state, coalesce(NULL, '') AS place, coalesce(NULL, '') AS cause, 1 AS change
            FROM added WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'DELETE' THEN INSERT INTO unstuck_tallies SELECT 'payment', state, place, cause, sum(change) FROM (SELECT state, coalesce(NULL, '') AS place, coalesce(NULL, '') AS cause, -1 AS change
            FROM removed WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'UPDATE' THEN INSERT INTO unstuck_tallies SELECT 'payment', state, place, cause, sum(change) FROM (SELECT state, coalesce(NULL, '') AS place, coalesce(NULL, '') AS cause, 1 AS change
            FROM added WHERE true UNION ALL SELECT state, coalesce(NULL, '') AS place, coalesce(NULL, '') AS cause, -1 AS change
            FROM removed WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSE INSERT INTO unstuck_tallies SELECT 'payment', state, place, cause, sum(change) FROM (SELECT state, coalesce(NULL, '') AS place, coalesce(NULL, '') AS cause, -1 AS change
            FROM unstuck_payments WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                END IF;
                RETURN NULL;
            END $$;
CREATE FUNCTION public.unstuck_runs_tally() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
            BEGIN
                IF TG_LEVEL = 'ROW' THEN INSERT INTO unstuck_tallies SELECT 'run', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE WHEN state IN ('failed', 'interrupted', 'missed', 'retrying') THEN activity END, '') AS place, coalesce(CASE WHEN state IN ('failed', 'interrupted', 'missed', 'retrying') THEN cause END, '') AS cause, 1 AS change
            FROM (SELECT (NEW).*) AS added WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'INSERT' THEN INSERT INTO unstuck_tallies SELECT 'run', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE WHEN state IN ('failed', 'interrupted', 'missed', 'retrying') THEN activity END, '') AS place, coalesce(CASE WHEN state IN ('failed', 'interrupted', 'missed', 'retrying') THEN cause END, '') AS cause, 1 AS change
            FROM added WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'DELETE' THEN INSERT INTO unstuck_tallies SELECT 'run', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE WHEN state IN ('failed', 'interrupted', 'missed', 'retrying') THEN activity END, '') AS place, coalesce(CASE WHEN state IN ('failed', 'interrupted', 'missed', 'retrying') THEN cause END, '') AS cause, -1 AS change
            FROM removed WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'UPDATE' THEN INSERT INTO unstuck_tallies SELECT 'run', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE WHEN state IN ('failed', 'interrupted', 'missed', 'retrying') THEN activity END, '') AS place, coalesce(CASE WHEN state IN ('failed', 'interrupted', 'missed', 'retrying') THEN cause END, '') AS cause, 1 AS change
            FROM added WHERE true UNION ALL SELECT state, coalesce(CASE WHEN state IN ('failed', 'interrupted', 'missed', 'retrying') THEN activity END, '') AS place, coalesce(CASE WHEN state IN ('failed', 'interrupted', 'missed', 'retrying') THEN cause END, '') AS cause, -1 AS change
            FROM removed WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSE INSERT INTO unstuck_tallies SELECT 'run', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE WHEN state IN ('failed', 'interrupted', 'missed', 'retrying') THEN activity END, '') AS place, coalesce(CASE WHEN state IN ('failed', 'interrupted', 'missed', 'retrying') THEN cause END, '') AS cause, -1 AS change
            FROM unstuck_runs WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                END IF;
                RETURN NULL;
            END $$;
CREATE FUNCTION public.unstuck_unrouted_tally() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
            BEGIN
                IF TG_LEVEL = 'ROW' THEN INSERT INTO unstuck_tallies SELECT 'message', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE state WHEN 'unrouted' THEN topic END, '') AS place, coalesce(NULL, '') AS cause, 1 AS change
            FROM (SELECT (NEW).*) AS added WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'INSERT' THEN INSERT INTO unstuck_tallies SELECT 'message', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE state WHEN 'unrouted' THEN topic END, '') AS place, coalesce(NULL, '') AS cause, 1 AS change
            FROM added WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'DELETE' THEN INSERT INTO unstuck_tallies SELECT 'message', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE state WHEN 'unrouted' THEN topic END, '') AS place, coalesce(NULL, '') AS cause, -1 AS change
            FROM removed WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSIF TG_OP = 'UPDATE' THEN INSERT INTO unstuck_tallies SELECT 'message', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE state WHEN 'unrouted' THEN topic END, '') AS place, coalesce(NULL, '') AS cause, 1 AS change
            FROM added WHERE true UNION ALL SELECT state, coalesce(CASE state WHEN 'unrouted' THEN topic END, '') AS place, coalesce(NULL, '') AS cause, -1 AS change
            FROM removed WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                ELSE INSERT INTO unstuck_tallies SELECT 'message', state, place, cause, sum(change) FROM (SELECT state, coalesce(CASE state WHEN 'unrouted' THEN topic END, '') AS place, coalesce(NULL, '') AS cause, -1 AS change
            FROM unstuck_unrouted WHERE true) AS changes
            GROUP BY state, place, cause HAVING sum(change) <> 0;
                END IF;
                RETURN NULL;
            END $$;
CREATE FUNCTION public.unstuck_wake_relays() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_notify('unstuck', 'outbox:' || NEW.name);
    RETURN NULL;
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.unstuck_activities (
    name text NOT NULL,
    version bigint DEFAULT 1 NOT NULL,
    paused bigint DEFAULT 0 NOT NULL,
    timing text NOT NULL,
    next_at bigint NOT NULL,
    wake_at bigint,
    pruned_until bigint
);
CREATE TABLE public.unstuck_agents (
    id text NOT NULL,
    name text NOT NULL,
    host text NOT NULL,
    pid bigint NOT NULL,
    started_at bigint NOT NULL,
    seen_at bigint NOT NULL,
    lease_until bigint NOT NULL,
    stopped bigint DEFAULT 0 NOT NULL,
    crash_cause text,
    pause_version bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.unstuck_alert_events (
    alert_id bigint NOT NULL,
    change text NOT NULL,
    at bigint NOT NULL,
    lasted bigint
);
CREATE TABLE public.unstuck_alert_posts (
    channel text NOT NULL,
    alert_id bigint NOT NULL,
    told_state text,
    told_raised_at bigint,
    failing_since bigint,
    error text
);
CREATE TABLE public.unstuck_alerts (
    id bigint NOT NULL,
    key text NOT NULL,
    public_id text NOT NULL,
    incident bigint NOT NULL,
    category text NOT NULL,
    severity text NOT NULL,
    title text NOT NULL,
    detail text NOT NULL,
    look_at text,
    look_at_state text,
    look_at_id text,
    occasion bigint NOT NULL,
    occurrences bigint DEFAULT 1 NOT NULL,
    version bigint DEFAULT 1 NOT NULL,
    opened_at bigint NOT NULL,
    quiet_before bigint,
    raised_at bigint NOT NULL,
    seen_at bigint NOT NULL,
    acknowledged_at bigint,
    snoozed_until bigint,
    cleared_at bigint,
    resolved_at bigint
);
ALTER TABLE public.unstuck_alerts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.unstuck_alerts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.unstuck_approvals (
    command_id bigint NOT NULL,
    state text NOT NULL,
    stake text NOT NULL,
    title text NOT NULL,
    effect text NOT NULL,
    rule text NOT NULL,
    expires_at bigint NOT NULL,
    decided_at bigint,
    decided_by text
);
CREATE TABLE public.unstuck_arrivals (
    message_id bigint NOT NULL,
    topic text NOT NULL,
    ordering_key text,
    size bigint NOT NULL
);
CREATE TABLE public.unstuck_bulk_steps (
    bulk_id bigint NOT NULL,
    number bigint NOT NULL,
    step text NOT NULL
);
CREATE TABLE public.unstuck_bulks (
    id bigint NOT NULL,
    state text DEFAULT 'previewed'::text NOT NULL,
    version bigint DEFAULT 1 NOT NULL,
    verb text NOT NULL,
    kind text NOT NULL,
    plan text NOT NULL,
    next_step bigint DEFAULT 0 NOT NULL,
    applied bigint DEFAULT 0 NOT NULL,
    skipped text DEFAULT '[]'::text NOT NULL,
    command_id bigint,
    actor text,
    reason text,
    created_at bigint NOT NULL,
    moved_at bigint NOT NULL
);
ALTER TABLE public.unstuck_bulks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.unstuck_bulks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.unstuck_checkouts (
    intent text NOT NULL,
    session text NOT NULL,
    order_ref text,
    client_ref text
);
CREATE TABLE public.unstuck_claims (
    resource text NOT NULL,
    purpose text NOT NULL,
    agent_id text,
    fence bigint NOT NULL
);
CREATE TABLE public.unstuck_command_outcomes (
    id bigint NOT NULL,
    command_id bigint NOT NULL,
    state text NOT NULL,
    detail text NOT NULL,
    at bigint NOT NULL
);
ALTER TABLE public.unstuck_command_outcomes ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.unstuck_command_outcomes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.unstuck_command_targets (
    kind text NOT NULL,
    target text NOT NULL COLLATE pg_catalog."C",
    seen_version bigint NOT NULL,
    command_id bigint NOT NULL
);
CREATE TABLE public.unstuck_commands (
    id bigint NOT NULL,
    key text NOT NULL,
    verb text NOT NULL,
    kind text NOT NULL,
    target text NOT NULL,
    seen_version bigint,
    reason text NOT NULL,
    actor text NOT NULL,
    part_of bigint,
    at bigint NOT NULL
);
ALTER TABLE public.unstuck_commands ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.unstuck_commands_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.unstuck_definitions (
    kind text NOT NULL,
    name text NOT NULL,
    fingerprint text NOT NULL,
    summary text NOT NULL
);
CREATE TABLE public.unstuck_deliveries (
    "position" bigint NOT NULL,
    message_id bigint NOT NULL,
    destination text NOT NULL,
    key_hash bigint NOT NULL,
    size bigint NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    parked_position bigint,
    next_attempt_at bigint,
    attempts bigint DEFAULT 0 NOT NULL,
    failing_since bigint,
    last_error text,
    cause text
);
CREATE TABLE public.unstuck_delivery_failures (
    message_id bigint NOT NULL,
    destination text NOT NULL,
    slot bigint NOT NULL,
    attempt bigint NOT NULL,
    error text NOT NULL,
    at bigint NOT NULL
);
CREATE TABLE public.unstuck_destinations (
    name text NOT NULL,
    first_position bigint NOT NULL,
    next_position bigint NOT NULL,
    backlog bigint DEFAULT 0 NOT NULL,
    sent bigint DEFAULT 0 NOT NULL,
    pruned bigint DEFAULT 0 NOT NULL,
    paused_because text,
    down_since bigint,
    unreachable bigint DEFAULT 0 NOT NULL,
    downtime bigint DEFAULT 0 NOT NULL,
    last_error text,
    revision bigint DEFAULT 0 NOT NULL,
    version bigint DEFAULT 1 NOT NULL,
    created_at bigint NOT NULL,
    newer_at bigint NOT NULL,
    newer_position bigint NOT NULL,
    newer_sent bigint DEFAULT 0 NOT NULL,
    older_at bigint NOT NULL,
    older_position bigint NOT NULL,
    older_sent bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.unstuck_erased (
    digest text NOT NULL,
    at bigint NOT NULL
);
CREATE TABLE public.unstuck_findings (
    id bigint NOT NULL,
    key text NOT NULL,
    kind text NOT NULL,
    state text NOT NULL,
    version bigint DEFAULT 1 NOT NULL,
    sentence text NOT NULL,
    advice text NOT NULL,
    payment_id text,
    twin_id text,
    order_id text,
    at_risk bigint NOT NULL,
    currency text NOT NULL,
    found_at bigint NOT NULL,
    closed_at bigint
);
ALTER TABLE public.unstuck_findings ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.unstuck_findings_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.unstuck_health (
    period text NOT NULL,
    at bigint NOT NULL,
    rollup text NOT NULL
);
CREATE TABLE public.unstuck_pause (
    paused bigint DEFAULT 0 NOT NULL,
    version bigint DEFAULT 1 NOT NULL,
    actor text,
    reason text DEFAULT ''::text NOT NULL,
    paused_at bigint NOT NULL,
    resumed_at bigint DEFAULT 0 NOT NULL,
    command_id bigint,
    home text NOT NULL
);
CREATE VIEW public.unstuck_home AS
 SELECT concat_ws('/'::text, pg_control_system.system_identifier, d.oid, ('public.unstuck_pause'::regclass)::oid) AS home
   FROM pg_control_system() pg_control_system(pg_control_version, catalog_version_no, system_identifier, pg_control_last_modified),
    pg_database d
  WHERE (d.datname = current_database());
CREATE TABLE public.unstuck_idempotency (
    holder text NOT NULL,
    key_digest text NOT NULL,
    fingerprint text NOT NULL,
    reply text,
    at bigint NOT NULL
);
CREATE TABLE public.unstuck_last_reading (
    at bigint NOT NULL,
    delivered bigint NOT NULL
);
CREATE TABLE public.unstuck_ledger (
    id bigint NOT NULL,
    state text NOT NULL
);
CREATE TABLE public.unstuck_lookups (
    text text NOT NULL,
    asked_at bigint NOT NULL,
    answered_at bigint,
    failure text
);
CREATE TABLE public.unstuck_migrations (
    version bigint NOT NULL,
    name text NOT NULL,
    applied_at bigint NOT NULL
);
CREATE TABLE public.unstuck_offers (
    kind text NOT NULL,
    name text NOT NULL,
    agent_id text NOT NULL,
    fingerprint text NOT NULL,
    summary text NOT NULL
);
CREATE TABLE public.unstuck_orders (
    id text NOT NULL,
    customer_email text,
    amount bigint NOT NULL,
    currency text NOT NULL,
    flow text DEFAULT 'default'::text NOT NULL,
    payment_id text,
    created_at bigint DEFAULT ((date_part('epoch'::text, statement_timestamp()) * (1000)::double precision))::bigint NOT NULL,
    source text DEFAULT 'local'::text NOT NULL,
    external_id text,
    state text DEFAULT 'open'::text NOT NULL,
    version bigint DEFAULT 1 NOT NULL,
    cause text,
    lane bigint DEFAULT floor((random() * (16)::double precision)) NOT NULL,
    due_at bigint DEFAULT 0,
    check_at bigint,
    review_at bigint,
    progress text DEFAULT '{}'::text NOT NULL,
    CONSTRAINT amount_is_not_negative CHECK ((amount >= 0)),
    CONSTRAINT currency_has_three_letters CHECK ((length(TRIM(BOTH FROM currency)) = 3)),
    CONSTRAINT order_id_has_1_to_200_characters CHECK (((length(id) >= 1) AND (length(id) <= 200))),
    CONSTRAINT order_state_is_known CHECK ((state = ANY (ARRAY['open'::text, 'stuck'::text, 'compensating'::text, 'undo_stuck'::text, 'paid'::text, 'completed'::text, 'abandoned'::text, 'failed'::text, 'compensated'::text])))
)
WITH (fillfactor='20');
CREATE TABLE public.unstuck_outbox (
    id bigint NOT NULL,
    public_id text DEFAULT ('msg_'::text || replace((gen_random_uuid())::text, '-'::text, ''::text)) NOT NULL,
    topic text NOT NULL,
    ordering_key text,
    payload text NOT NULL,
    created_at bigint DEFAULT ((date_part('epoch'::text, statement_timestamp()) * (1000)::double precision))::bigint NOT NULL,
    source text DEFAULT 'local'::text NOT NULL,
    version bigint DEFAULT 1 NOT NULL,
    mirror text
);
ALTER TABLE public.unstuck_outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.unstuck_outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.unstuck_pairs (
    first text NOT NULL,
    second text NOT NULL,
    same bigint NOT NULL,
    version bigint NOT NULL,
    judged_at bigint NOT NULL
);
CREATE TABLE public.unstuck_payment_traces (
    payment_id text NOT NULL,
    source text NOT NULL,
    clues text NOT NULL,
    found bigint NOT NULL
);
CREATE TABLE public.unstuck_payment_words (
    word text NOT NULL COLLATE pg_catalog."C",
    payment_id text NOT NULL
);
CREATE TABLE public.unstuck_payments (
    id text NOT NULL,
    source text NOT NULL,
    state text NOT NULL,
    version bigint NOT NULL,
    cause text,
    created_at bigint NOT NULL,
    amount bigint NOT NULL,
    kept bigint NOT NULL,
    currency text NOT NULL,
    intent_id text,
    session_id text,
    order_ref text,
    client_ref text,
    order_id text,
    matched bigint,
    email text,
    name text,
    customer_id text,
    fingerprint text,
    last4 text,
    wallet_last4 text,
    review_at bigint,
    refund_due_at bigint,
    record text NOT NULL
);
CREATE TABLE public.unstuck_provider_events (
    id text NOT NULL,
    seen_at bigint NOT NULL
);
CREATE TABLE public.unstuck_receipts (
    message_id bigint NOT NULL,
    destination text NOT NULL,
    sent_at bigint NOT NULL,
    attempts bigint NOT NULL
);
CREATE TABLE public.unstuck_rereads (
    reference text NOT NULL,
    asked_at bigint NOT NULL,
    command_id bigint
);
CREATE TABLE public.unstuck_routing (
    routes text NOT NULL,
    generation bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.unstuck_run_steps (
    run_id bigint NOT NULL,
    number bigint NOT NULL,
    step text NOT NULL,
    attempt bigint NOT NULL,
    runner text NOT NULL,
    started_at bigint NOT NULL,
    ended_at bigint,
    outcome text,
    detail text DEFAULT ''::text NOT NULL,
    output text DEFAULT ''::text NOT NULL,
    refused_at bigint,
    refused_result text,
    job text
);
CREATE TABLE public.unstuck_runs (
    id bigint NOT NULL,
    source text DEFAULT 'local'::text NOT NULL,
    external_id text,
    activity text NOT NULL,
    scheduled_at bigint NOT NULL,
    extra bigint DEFAULT 0 NOT NULL,
    first_missed bigint,
    state text NOT NULL,
    version bigint DEFAULT 1 NOT NULL,
    error text,
    cause text,
    step text DEFAULT 'action'::text NOT NULL,
    steps bigint DEFAULT 0 NOT NULL,
    attempts bigint DEFAULT 0 NOT NULL,
    failures bigint DEFAULT 0 NOT NULL,
    lost_checks bigint DEFAULT 0 NOT NULL,
    failing_since bigint,
    due_at bigint,
    agent_id text,
    heard_at bigint,
    command_id bigint,
    prior_state text,
    triggered_at bigint,
    triggered_by text,
    created_at bigint NOT NULL,
    started_at bigint,
    limit_at bigint,
    ended_at bigint,
    mirror text
);
ALTER TABLE public.unstuck_runs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.unstuck_runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.unstuck_sources (
    name text NOT NULL,
    kind text NOT NULL,
    identity text NOT NULL,
    created_at bigint NOT NULL,
    read_at bigint,
    read_from_id bigint,
    fresh_until bigint NOT NULL,
    error text,
    failing_since bigint,
    trace_error text,
    full_pass_at bigint,
    older bigint,
    without_id bigint DEFAULT 0 NOT NULL,
    unfinished bigint DEFAULT 0 NOT NULL,
    waiting_since bigint,
    left_at bigint NOT NULL,
    departures bigint DEFAULT 0 NOT NULL,
    stalled bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.unstuck_tallies (
    kind text NOT NULL,
    state text NOT NULL,
    place text NOT NULL,
    cause text NOT NULL,
    count bigint NOT NULL
);
CREATE TABLE public.unstuck_tokens (
    id bigint NOT NULL,
    digest text NOT NULL,
    holder text NOT NULL,
    role text NOT NULL,
    created_at bigint NOT NULL,
    created_by text NOT NULL,
    revoked_at bigint,
    revoked_by text,
    wrote_at bigint DEFAULT 0 NOT NULL
);
ALTER TABLE public.unstuck_tokens ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.unstuck_tokens_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.unstuck_unreadable_rows (
    source text NOT NULL,
    id text NOT NULL,
    why text NOT NULL
);
CREATE TABLE public.unstuck_unrouted (
    message_id bigint NOT NULL,
    topic text NOT NULL,
    state text NOT NULL
);
CREATE TABLE public.unstuck_write_backs (
    source text NOT NULL,
    row_id text NOT NULL,
    verb text NOT NULL,
    command_id bigint NOT NULL,
    key text NOT NULL,
    seen text NOT NULL,
    sent text,
    failures bigint DEFAULT 0 NOT NULL,
    cause text,
    due_at bigint NOT NULL
);
COPY public.unstuck_activities (name, version, paused, timing, next_at, wake_at, pruned_until) FROM stdin;
rates	2	0	0 6 29 2 * UTC false	1835416800000	1835416800000	\N
books	2	0	0 6 29 2 * UTC false	1835416800000	1835416800000	\N
\.
COPY public.unstuck_agents (id, name, host, pid, started_at, seen_at, lease_until, stopped, crash_cause, pause_version) FROM stdin;
2d50b0c19c2f47949b96121ef180aafb	test	shop-1	8396	1799099676953	1799099681500	1799099682614	1	\N	1
\.
COPY public.unstuck_alert_events (alert_id, change, at, lasted) FROM stdin;
1	opened	1799099677189	\N
2	opened	1799099679232	\N
3	opened	1799099679233	\N
4	opened	1799099679234	\N
5	opened	1799099679234	\N
6	opened	1799099679234	\N
7	opened	1799099679235	\N
\.
COPY public.unstuck_alert_posts (channel, alert_id, told_state, told_raised_at, failing_since, error) FROM stdin;
Slack	1	open	1799099682695	\N	\N
\.
COPY public.unstuck_alerts (id, key, public_id, incident, category, severity, title, detail, look_at, look_at_state, look_at_id, occasion, occurrences, version, opened_at, quiet_before, raised_at, seen_at, acknowledged_at, snoozed_until, cleared_at, resolved_at) FROM stdin;
3	messages-stuck:jobs (attached)	69b4206729f24aae84c0aeaa87ad5a41	0	outbox	critical	1 message to jobs (attached) needs a person	Its source gives no error. Fix the cause and retry, or fail to let later messages go ahead.	message	stuck	\N	0	1	1	1799099679233	\N	1799099679233	1799099681285	\N	\N	\N	\N
5	messages-unrouted	b42b77c8b116420193c61ae19583887c	0	outbox	warning	No destination for 1 message	No [[destination]] takes the topic nobody.listens. Add one, and they are sent by themselves.	message	unrouted	\N	0	1	1	1799099679234	\N	1799099679234	1799099681285	\N	\N	\N	\N
4	messages-stuck:mailer	7ce3b169a5b84f34b25e0a76d8dd3e9f	0	outbox	critical	1 message to mailer needs a person	HTTP 422 Unprocessable Entity. Fix the cause and retry, or fail to let later messages go ahead.	message	stuck	\N	0	1	1	1799099679234	\N	1799099679234	1799099681285	\N	\N	\N	\N
2	findings:charged_twice	e09634fd25324db3aa5e8ffa5801b24b	0	payments	critical	1 double charge	ben@example.com was charged a second time, $300.00, for one purchase, as support has confirmed. Refund the extra $300.00.	finding	\N	3	3	1	1	1799099679232	\N	1799099679232	1799099681285	\N	\N	\N	\N
7	source-unreadable:jobs	7d3282afc6db40158c73b99d152c619e	0	sources	warning	1 row of jobs cannot be read	Row b: `many` in tries is not a count. Mend the row, or the source's mapping.	source	\N	jobs	0	1	1	1799099679235	\N	1799099679235	1799099681285	\N	\N	\N	\N
6	run-failed:books	471756ef6f6f43e480a76d0ef2c74b7f	0	schedule	critical	books failed	Attempt 1 failed: HTTP 422 Unprocessable Entity. Retry it or give it up.	run	\N	2	0	1	1	1799099679234	\N	1799099679234	1799099681285	\N	\N	\N	\N
1	stripe-key:test	fa23476950bd4fdebaaef51c0a3fe65f	0	payments	critical	Agent test has no Stripe key	Set the environment variable UNSTUCK_UNSET, which holds the Stripe API key. Then restart it. Until then it checks no payments and sends no refunds.	\N	\N	\N	0	1	1	1799099677189	\N	1799099677189	1799099681285	\N	\N	\N	\N
\.
COPY public.unstuck_approvals (command_id, state, stake, title, effect, rule, expires_at, decided_at, decided_by) FROM stdin;
6	waiting	{"verb":"compensate","kind":"payment","items":1,"money":[{"amount":30000,"currency":"usd","text":"$300.00"}]}	$300.00 · ben@example.com	Refunds $300.00 to Visa ending 4242 (ben@example.com). The other charge, ch_FHeQRvFz27pafseDWDMWUCyB, stays.	It can refund $300.00, and one person may refund $200.00.	1799103282610	\N	\N
\.
COPY public.unstuck_arrivals (message_id, topic, ordering_key, size) FROM stdin;
8	order.noted	ord_2	7
\.
COPY public.unstuck_bulk_steps (bulk_id, number, step) FROM stdin;
2	0	{"together":[[5,["msg_84317f99448e42ab9dbda3d1d1a63e4f",1,"e474ad26"]]]}
\.
COPY public.unstuck_bulks (id, state, version, verb, kind, plan, next_step, applied, skipped, command_id, actor, reason, created_at, moved_at) FROM stdin;
1	done	3	fail	message	{"scope":"state stuck, at mailer","tag":null,"total":1,"steps":1,"dangerous":1,"refunds":[],"left_out":[],"cut":false,"examples":[["msg_7a6601f5be2c47acbe9c7fd810b70bf8","Gives up on delivering it to mailer, and keeps it here. Later messages with its key go ahead."]]}	1	1	[]	5	tester	test	1799099678315	1799099678352
2	previewed	1	fail	message	{"scope":"state stuck, at mailer","tag":null,"total":1,"steps":1,"dangerous":1,"refunds":[],"left_out":[],"cut":false,"examples":[["msg_84317f99448e42ab9dbda3d1d1a63e4f","Gives up on delivering it to mailer, and keeps it here. Later messages with its key go ahead."]]}	0	0	[]	\N	\N	\N	1799099678411	1799099678411
\.
COPY public.unstuck_checkouts (intent, session, order_ref, client_ref) FROM stdin;
pi_b8MmyydE62v79ykoqDsmoS9x	cs_test_RggfQyvE1lMNQW1f1ye8cLTQ	ord_2	\N
\.
COPY public.unstuck_claims (resource, purpose, agent_id, fence) FROM stdin;
destination:invoicing:0	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
destination:invoicing:1	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
destination:invoicing:10	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
destination:invoicing:11	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
destination:invoicing:12	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
destination:invoicing:13	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
destination:invoicing:14	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
destination:invoicing:15	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
destination:invoicing:2	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
destination:invoicing:3	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
destination:invoicing:4	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
destination:invoicing:5	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
destination:invoicing:6	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
destination:invoicing:7	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
destination:invoicing:8	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
destination:invoicing:9	Delivering to invoicing	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:0	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:1	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:10	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:11	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:12	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:13	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:14	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:15	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:2	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:3	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:4	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:5	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:6	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:7	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:8	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
flow:default:9	running flow default	2d50b0c19c2f47949b96121ef180aafb	1
destination:mailer:0	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
destination:mailer:1	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
destination:mailer:10	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
destination:mailer:11	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
destination:mailer:12	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
destination:mailer:13	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
destination:mailer:14	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
destination:mailer:15	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
destination:mailer:2	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
destination:mailer:3	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
destination:mailer:4	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
destination:mailer:5	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
destination:mailer:6	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
destination:mailer:7	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
source:shop	reading source shop	2d50b0c19c2f47949b96121ef180aafb	1
source:jobs	reading source jobs	2d50b0c19c2f47949b96121ef180aafb	1
provider	reading Stripe and sending refunds	2d50b0c19c2f47949b96121ef180aafb	1
activity:books	Running books	\N	2
destination:mailer:8	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
destination:mailer:9	Delivering to mailer	2d50b0c19c2f47949b96121ef180aafb	1
activity:rates	Running rates	\N	2
\.
COPY public.unstuck_command_outcomes (id, command_id, state, detail, at) FROM stdin;
1	1	accepted	Refunds $42.00 to Visa ending 4242 (ana@example.com). The other charge, ch_ePi05747lesxpau9tz4OZwqR, stays.	1799099677749
2	1	done	Refunded $42.00.	1799099677893
3	2	done	The two charges count as one purchase. Nothing has been refunded.	1799099678019
4	3	accepted	Run 1 starts as soon as the activity is free.	1799099678085
5	3	done	Attempt 1 ended well.	1799099678139
6	4	accepted	Run 2 starts as soon as the activity is free.	1799099678194
7	4	failed	Attempt 1 failed: HTTP 422 Unprocessable Entity. The run is now failed.	1799099678236
8	5	accepted	Fail 1 message: under way.	1799099678333
9	5	done	Fail 1 message: applied to 1.	1799099678352
10	6	awaiting_approval	It waits for a second person, who has 60 minutes to approve it. It can refund $300.00, and one person may refund $200.00.	1799099682610
11	7	accepted	An agent is passing it on to jobs.	1799099682660
12	8	accepted	It will be read again from Stripe.	1799099682688
\.
COPY public.unstuck_command_targets (kind, target, seen_version, command_id) FROM stdin;
message	msg_7a6601f5be2c47acbe9c7fd810b70bf8	1	5
\.
COPY public.unstuck_commands (id, key, verb, kind, target, seen_version, reason, actor, part_of, at) FROM stdin;
1	431d77c9-25e7-4ed8-a9f4-f1c1ae91b78e	compensate	payment	ch_A99B2JNDAidwL0ShMOBf3Mpr	1	test	tester	\N	1799099677735
2	9af6e825-1a98-4b52-9c5b-e9e557c08316	pair	pair	ch_FHeQRvFz27pafseDWDMWUCyB+ch_Iwba4D1zaZtsol25FI0yBjsu	1	test	tester	\N	1799099677949
3	efb26b03-a33c-4322-818b-61a2c1d0bc69	run	activity	rates	1	test	tester	\N	1799099678064
4	6390add2-c829-45e7-9b01-3a678036d30c	run	activity	books	1	test	tester	\N	1799099678165
5	4ee5969e-83f8-4d48-a93b-4f5146dc2df1	confirm	bulk	1	1	test	tester	\N	1799099678331
6	large	compensate	payment	ch_Iwba4D1zaZtsol25FI0yBjsu	2	Ticket 7	sam	\N	1799099682600
7	7937224f-90f4-4918-9140-b13b99993160	retry	message	jobs:a	1	test	tester	\N	1799099682642
8	6938af62-6648-4009-a3c7-eb87090f4c4e	reconcile	payment	ch_FHeQRvFz27pafseDWDMWUCyB	2	test	tester	\N	1799099682679
\.
COPY public.unstuck_definitions (kind, name, fingerprint, summary) FROM stdin;
activity	books	e7ed4e5d3d421e1425cf1210001d2794	{"rules":{"timing":{"pattern":"0 6 29 2 *","zone":"UTC"},"watched":false,"missed":"latest","grace":null,"max_run_time":"1h","stall_after":null,"retry":null,"max_stale":null},"action":"POST http://127.0.0.1:38023","check":null,"undo":null,"fallback":null}
activity	rates	6628011e6090ddb1641916b1719464b5	{"rules":{"timing":{"pattern":"0 6 29 2 *","zone":"UTC"},"watched":false,"missed":"latest","grace":null,"max_run_time":"1h","stall_after":null,"retry":null,"max_stale":null},"action":"POST http://127.0.0.1:38023","check":null,"undo":null,"fallback":null}
destination	invoicing	9ea8f2a27d81c7ebf33adc383b268ec8	{"topics":["order.*"],"target":"http://127.0.0.1:38023","max_per_second":null}
destination	mailer	0cca58e93b7dd7f5fa1018031ca21fb2	{"topics":["email"],"target":"http://127.0.0.1:38023","max_per_second":null}
flow	default	81d9c5bc236dcde1637fdf09811f4f02	{"steps":[["payment",{"Payment":{"refund":false}}]],"retry":{"base":"100ms","max":"5m","period":null,"window":"1day"},"stuck_after":{"secs":900,"nanos":0}}
outbox	keep_sent	04aa76605e383ef9e5c7904a5e62d469	"7days"
provider	Stripe	292c273ad56238580a6a7740ec6c397f	{"lacks_key":"Set the environment variable UNSTUCK_UNSET, which holds the Stripe API key."}
source	jobs	f3adc050f8b1676ce33d2a5ed13f214e	{"database":"/srv/shop/test.db","reads":"jobs","link":null,"write_backs":["retry"]}
source	shop	105ab665ee3deee1a7cca1ee7bcf611b	{"database":"/srv/shop/test.db","reads":"orders","link":null,"write_backs":[]}
\.
COPY public.unstuck_deliveries ("position", message_id, destination, key_hash, size, state, parked_position, next_attempt_at, attempts, failing_since, last_error, cause) FROM stdin;
35184372088832	4	mailer	1184849456836932301	10	failed	\N	\N	1	1799099678270	HTTP 422 Unprocessable Entity	HTTP 422 Unprocessable Entity
35184372088833	5	mailer	2428199872574608910	7	stuck	35184372088833	\N	1	1799099678376	HTTP 422 Unprocessable Entity	HTTP 422 Unprocessable Entity
35184372088834	6	mailer	2428199872574608910	7	held	35184372088834	\N	0	\N	\N	\N
52776558133248	1	jobs (attached)	0	0	stuck	\N	\N	5	\N	Its source gives no error	Its source gives no error
\.
COPY public.unstuck_delivery_failures (message_id, destination, slot, attempt, error, at) FROM stdin;
4	mailer	1	1	HTTP 422 Unprocessable Entity	1799099678279
5	mailer	1	1	HTTP 422 Unprocessable Entity	1799099678378
\.
COPY public.unstuck_destinations (name, first_position, next_position, backlog, sent, pruned, paused_because, down_since, unreachable, downtime, last_error, revision, version, created_at, newer_at, newer_position, newer_sent, older_at, older_position, older_sent) FROM stdin;
invoicing	17592186044416	17592186044418	0	2	0	\N	\N	0	0	\N	0	1	1799099676960	1799099682114	17592186044418	2	1799099676960	17592186044416	0
mailer	35184372088832	35184372088835	2	0	0	\N	\N	0	0	\N	1	1	1799099676960	1799099682114	35184372088835	0	1799099676960	35184372088832	0
jobs (attached)	52776558133248	52776558133249	1	0	0	\N	\N	0	0	\N	0	1	1799099676972	1799099682114	52776558133249	0	1799099676972	52776558133248	0
\.
COPY public.unstuck_erased (digest, at) FROM stdin;
0c	1799099682694
\.
COPY public.unstuck_findings (id, key, kind, state, version, sentence, advice, payment_id, twin_id, order_id, at_risk, currency, found_at, closed_at) FROM stdin;
1	charged_twice:ch_A99B2JNDAidwL0ShMOBf3Mpr	charged_twice	resolved	3	ana@example.com was charged $42.00 twice for order ord_1, 2 minutes apart.	Refund the extra $42.00.	ch_A99B2JNDAidwL0ShMOBf3Mpr	ch_ePi05747lesxpau9tz4OZwqR	ord_1	4200	usd	1799099677324	1799099677910
3	charged_twice:ch_Iwba4D1zaZtsol25FI0yBjsu	charged_twice	open	1	ben@example.com was charged a second time, $300.00, for one purchase, as support has confirmed.	Refund the extra $300.00.	ch_Iwba4D1zaZtsol25FI0yBjsu	ch_FHeQRvFz27pafseDWDMWUCyB	\N	30000	usd	1799099678007	\N
\.
COPY public.unstuck_health (period, at, rollup) FROM stdin;
hour	1799099670000	{"at":"2027-01-04T21:54:30Z","watched_ms":10000,"delivered":0,"peaks":{"backlog":0,"oldest_seconds":0,"failing_messages":0,"failed_runs":0,"stuck_orders":0,"money_at_risk":[]},"last_at":"2027-01-04T21:54:37.051Z","last_backlog":0}
day	1799099400000	{"at":"2027-01-04T21:50:00Z","watched_ms":10000,"delivered":0,"peaks":{"backlog":0,"oldest_seconds":0,"failing_messages":0,"failed_runs":0,"stuck_orders":0,"money_at_risk":[]},"last_at":"2027-01-04T21:54:37.051Z","last_backlog":0}
week	1799098200000	{"at":"2027-01-04T21:30:00Z","watched_ms":10000,"delivered":0,"peaks":{"backlog":0,"oldest_seconds":0,"failing_messages":0,"failed_runs":0,"stuck_orders":0,"money_at_risk":[]},"last_at":"2027-01-04T21:54:37.051Z","last_backlog":0}
month	1799092800000	{"at":"2027-01-04T20:00:00Z","watched_ms":10000,"delivered":0,"peaks":{"backlog":0,"oldest_seconds":0,"failing_messages":0,"failed_runs":0,"stuck_orders":0,"money_at_risk":[]},"last_at":"2027-01-04T21:54:37.051Z","last_backlog":0}
quarter	1799085600000	{"at":"2027-01-04T18:00:00Z","watched_ms":10000,"delivered":0,"peaks":{"backlog":0,"oldest_seconds":0,"failing_messages":0,"failed_runs":0,"stuck_orders":0,"money_at_risk":[]},"last_at":"2027-01-04T21:54:37.051Z","last_backlog":0}
\.
COPY public.unstuck_idempotency (holder, key_digest, fingerprint, reply, at) FROM stdin;
shop	0a	0b	{}	1799099682692
\.
COPY public.unstuck_last_reading (at, delivered) FROM stdin;
1799099677051	0
\.
COPY public.unstuck_ledger (id, state) FROM stdin;
1	{"account":"acct_44j2eXFD6zU11fOnkk1hmJEn","live":false,"metadata_key":"order_id","listing":null,"listed_from":"2026-12-05T21:54:37.118Z","newest_event":"2027-01-04T21:54:37Z","feed_pass":null,"swept_at":"2027-01-04T21:54:42.484Z","budget":{"per_month":10000000,"total_reads":38,"owed":17.89956481481481,"owed_at":"2027-01-04T21:54:42.487Z"},"trouble":null,"foreign_key":null,"deaf_agent":null,"sent_live_refund":false,"matching_is_broken":false,"unmatched_before":null}
\.
COPY public.unstuck_lookups (text, asked_at, answered_at, failure) FROM stdin;
ana@example.com	1799099682692	\N	\N
\.
COPY public.unstuck_migrations (version, name, applied_at) FROM stdin;
1	0001_agents_commands_alerts	1799099676715
2	0002_outbox	1799099676723
3	0003_schedule	1799099676735
4	0004_payments	1799099676744
5	0005_orders	1799099676753
6	0006_sources	1799099676760
7	0007_triage	1799099676767
8	0008_health	1799099676771
9	0009_team	1799099676774
\.
COPY public.unstuck_offers (kind, name, agent_id, fingerprint, summary) FROM stdin;
destination	invoicing	2d50b0c19c2f47949b96121ef180aafb	9ea8f2a27d81c7ebf33adc383b268ec8	{"topics":["order.*"],"target":"http://127.0.0.1:38023","max_per_second":null}
destination	mailer	2d50b0c19c2f47949b96121ef180aafb	0cca58e93b7dd7f5fa1018031ca21fb2	{"topics":["email"],"target":"http://127.0.0.1:38023","max_per_second":null}
outbox	keep_sent	2d50b0c19c2f47949b96121ef180aafb	04aa76605e383ef9e5c7904a5e62d469	"7days"
activity	rates	2d50b0c19c2f47949b96121ef180aafb	6628011e6090ddb1641916b1719464b5	{"rules":{"timing":{"pattern":"0 6 29 2 *","zone":"UTC"},"watched":false,"missed":"latest","grace":null,"max_run_time":"1h","stall_after":null,"retry":null,"max_stale":null},"action":"POST http://127.0.0.1:38023","check":null,"undo":null,"fallback":null}
activity	books	2d50b0c19c2f47949b96121ef180aafb	e7ed4e5d3d421e1425cf1210001d2794	{"rules":{"timing":{"pattern":"0 6 29 2 *","zone":"UTC"},"watched":false,"missed":"latest","grace":null,"max_run_time":"1h","stall_after":null,"retry":null,"max_stale":null},"action":"POST http://127.0.0.1:38023","check":null,"undo":null,"fallback":null}
flow	default	2d50b0c19c2f47949b96121ef180aafb	81d9c5bc236dcde1637fdf09811f4f02	{"steps":[["payment",{"Payment":{"refund":false}}]],"retry":{"base":"100ms","max":"5m","period":null,"window":"1day"},"stuck_after":{"secs":900,"nanos":0}}
provider	Stripe	2d50b0c19c2f47949b96121ef180aafb	292c273ad56238580a6a7740ec6c397f	{"lacks_key":"Set the environment variable UNSTUCK_UNSET, which holds the Stripe API key."}
source	jobs	2d50b0c19c2f47949b96121ef180aafb	f3adc050f8b1676ce33d2a5ed13f214e	{"database":"/srv/shop/test.db","reads":"jobs","link":null,"write_backs":["retry"]}
source	shop	2d50b0c19c2f47949b96121ef180aafb	105ab665ee3deee1a7cca1ee7bcf611b	{"database":"/srv/shop/test.db","reads":"orders","link":null,"write_backs":[]}
\.
COPY public.unstuck_orders (id, customer_email, amount, currency, flow, payment_id, created_at, source, external_id, state, version, cause, lane, due_at, check_at, review_at, progress) FROM stdin;
shop:1	\N	100	usd	(shop)	\N	1799099676896	shop	1	open	1	\N	2	\N	1799100576896	\N	{"waits_for":"Nothing","step":"","done":[],"moved_at":null,"why":"It waits for the customer to pay.","check":{"round":1,"asked_at":"2027-01-04T21:54:37.266Z","repeats":0,"command_id":null,"closing":null,"coverage":null},"mirror":{"row":{"id":"1","stage":"open","status":"pending","created_at":"2027-01-04T21:54:36.896Z","done_at":null,"next_attempt_at":null,"attempts":0,"error":null,"topic":null,"ordering_key":null,"amount":100,"currency":"usd","payment_id":null},"since":"2027-01-04T21:54:36.896Z","deleted":false,"unreadable":null,"sending":null,"handed_back":false},"history":[[1799099677223,"busy","In shop, it is pending."]]}
ord_2	ana@example.com	4200	usd	default	\N	1799099677386	local	\N	paid	2	\N	14	\N	\N	\N	{"waits_for":"Nothing","step":"","done":["payment"],"moved_at":"2027-01-04T21:54:37.592Z","money":{"outstanding":"$42.00","amounts":[[4200,"usd"]],"processing":false,"ever_captured":true},"counted_as_paid":true,"history":[[1799099677592,"good","Paid: Stripe has $42.00."]]}
ord_1	ana@example.com	4200	usd	default	\N	1799099676902	local	\N	paid	3	\N	3	\N	\N	\N	{"waits_for":"Nothing","step":"","done":["payment"],"moved_at":"2027-01-04T21:54:37.315Z","money":{"outstanding":"$42.00","amounts":[[4200,"usd"]],"processing":false,"ever_captured":true},"counted_as_paid":true,"history":[[1799099677315,"good","Paid: Stripe has $42.00."]]}
\.
COPY public.unstuck_outbox (id, public_id, topic, ordering_key, payload, created_at, source, version, mirror) FROM stdin;
2	msg_131a69ed6081444db4d8ad0063e46ac9	order.paid	ord_1	{"order_id":"ord_1","flow":"default","customer_email":"ana@example.com","amount":4200,"currency":"usd"}	1799099677320	local	1	\N
3	msg_b5ddd666836d425588c49b5df7e22591	order.paid	ord_2	{"order_id":"ord_2","flow":"default","customer_email":"ana@example.com","amount":4200,"currency":"usd"}	1799099677593	local	1	\N
4	msg_7a6601f5be2c47acbe9c7fd810b70bf8	email	given up	given up:1	1799099678257	local	1	\N
5	msg_84317f99448e42ab9dbda3d1d1a63e4f	email	ord_1	ord_1:1	1799099678368	local	1	\N
6	msg_f258b7a3109d43f39a559d8e6de39c4c	email	ord_1	ord_1:2	1799099678368	local	1	\N
7	msg_3696cabc7fec4c6780be7d72514a74df	nobody.listens	k	k:1	1799099678416	local	1	\N
8	msg_c189917542e5464f9680b8d067275c54	order.noted	ord_2	ord_2:1	1799099682623	local	1	\N
1	jobs:a	jobs	\N		1799099677114	jobs	2	{"row":{"id":"a","stage":"failed","status":"dead","created_at":null,"done_at":null,"next_attempt_at":null,"attempts":5,"error":null,"topic":null,"ordering_key":null,"amount":null,"currency":null,"payment_id":null},"since":"2027-01-04T21:54:37.114Z","deleted":false,"unreadable":null,"sending":"retry","handed_back":false}
\.
COPY public.unstuck_pairs (first, second, same, version, judged_at) FROM stdin;
ch_FHeQRvFz27pafseDWDMWUCyB	ch_Iwba4D1zaZtsol25FI0yBjsu	1	2	1799099677965
\.
COPY public.unstuck_pause (paused, version, actor, reason, paused_at, resumed_at, command_id, home) FROM stdin;
0	1	\N		1799099676689	0	\N	7727074269228347960/16384/16401
\.
COPY public.unstuck_payment_traces (payment_id, source, clues, found) FROM stdin;
ch_FHeQRvFz27pafseDWDMWUCyB	shop		0
ch_Iwba4D1zaZtsol25FI0yBjsu	shop		0
\.
COPY public.unstuck_payment_words (word, payment_id) FROM stdin;
ana	ch_NELiG8lV7PY54aGTHBlCSdhI
com	ch_NELiG8lV7PY54aGTHBlCSdhI
cy	ch_NELiG8lV7PY54aGTHBlCSdhI
example	ch_NELiG8lV7PY54aGTHBlCSdhI
ruiz	ch_NELiG8lV7PY54aGTHBlCSdhI
ana	ch_ePi05747lesxpau9tz4OZwqR
com	ch_ePi05747lesxpau9tz4OZwqR
example	ch_ePi05747lesxpau9tz4OZwqR
ruiz	ch_ePi05747lesxpau9tz4OZwqR
ben	ch_Iwba4D1zaZtsol25FI0yBjsu
com	ch_Iwba4D1zaZtsol25FI0yBjsu
example	ch_Iwba4D1zaZtsol25FI0yBjsu
ana	ch_A99B2JNDAidwL0ShMOBf3Mpr
com	ch_A99B2JNDAidwL0ShMOBf3Mpr
example	ch_A99B2JNDAidwL0ShMOBf3Mpr
ruiz	ch_A99B2JNDAidwL0ShMOBf3Mpr
ben	ch_FHeQRvFz27pafseDWDMWUCyB
com	ch_FHeQRvFz27pafseDWDMWUCyB
example	ch_FHeQRvFz27pafseDWDMWUCyB
\.
COPY public.unstuck_payments (id, source, state, version, cause, created_at, amount, kept, currency, intent_id, session_id, order_ref, client_ref, order_id, matched, email, name, customer_id, fingerprint, last4, wallet_last4, review_at, refund_due_at, record) FROM stdin;
ch_FHeQRvFz27pafseDWDMWUCyB	stripe	captured	3	\N	1799099376000	30000	30000	usd	pi_ARUrRRuGWgCyz7TqS5KxqzKN	\N	\N	\N	\N	0	ben@example.com	\N	\N	0f0647246e73b483	4242	\N	1799100276000	\N	{"charge":{"id":"ch_FHeQRvFz27pafseDWDMWUCyB","intent":"pi_ARUrRRuGWgCyz7TqS5KxqzKN","session":null,"order_ref":null,"client_ref":null,"status":"Captured","amount":30000,"captured":30000,"refunded":0,"currency":"usd","disputed":false,"renewal":false,"live":false,"created":"2027-01-04T21:49:36Z","email":"ben@example.com","name":null,"customer":null,"fingerprint":"0f0647246e73b483","brand":"visa","last4":"4242","wallet_last4":null,"decline":null,"refunds":[]},"standing":{"order_id":null,"role":"keeper","twin":null,"related":["ch_Iwba4D1zaZtsol25FI0yBjsu"],"obstacle":null,"order_is_short":false},"refund":null,"history":[],"version":3,"read_at":"2027-01-04T21:54:37.252Z"}
ch_NELiG8lV7PY54aGTHBlCSdhI	stripe	captured	1	\N	1799099677000	4200	4200	usd	pi_b8MmyydE62v79ykoqDsmoS9x	cs_test_RggfQyvE1lMNQW1f1ye8cLTQ	ord_2	\N	ord_2	1	cy@example.com	ana ruiz	\N	850eabf172a99649	4242	\N	\N	\N	{"charge":{"id":"ch_NELiG8lV7PY54aGTHBlCSdhI","intent":"pi_b8MmyydE62v79ykoqDsmoS9x","session":"cs_test_RggfQyvE1lMNQW1f1ye8cLTQ","order_ref":"ord_2","client_ref":null,"status":"Captured","amount":4200,"captured":4200,"refunded":0,"currency":"usd","disputed":false,"renewal":false,"live":false,"created":"2027-01-04T21:54:37Z","email":"cy@example.com","name":"Ana Ruiz","customer":null,"fingerprint":"850eabf172a99649","brand":"visa","last4":"4242","wallet_last4":null,"decline":null,"refunds":[]},"standing":{"order_id":"ord_2","role":"pays","twin":null,"related":[],"obstacle":null,"order_is_short":false},"refund":null,"history":[],"version":1,"read_at":"2027-01-04T21:54:37.604Z"}
ch_ePi05747lesxpau9tz4OZwqR	stripe	captured	1	\N	1799099496000	4200	4200	usd	pi_sWPpqWFlKI7Ur2Kym52VK53S	\N	ord_1	\N	ord_1	1	ana@example.com	ana ruiz	\N	cc635fc620f40c46	4242	\N	\N	\N	{"charge":{"id":"ch_ePi05747lesxpau9tz4OZwqR","intent":"pi_sWPpqWFlKI7Ur2Kym52VK53S","session":null,"order_ref":"ord_1","client_ref":null,"status":"Captured","amount":4200,"captured":4200,"refunded":0,"currency":"usd","disputed":false,"renewal":false,"live":false,"created":"2027-01-04T21:51:36Z","email":"ana@example.com","name":"Ana Ruiz","customer":null,"fingerprint":"cc635fc620f40c46","brand":"visa","last4":"4242","wallet_last4":null,"decline":null,"refunds":[]},"standing":{"order_id":"ord_1","role":"keeper","twin":null,"related":["ch_A99B2JNDAidwL0ShMOBf3Mpr"],"obstacle":null,"order_is_short":false},"refund":null,"history":[],"version":1,"read_at":"2027-01-04T21:54:37.814Z"}
ch_A99B2JNDAidwL0ShMOBf3Mpr	stripe	refunded	4	\N	1799099616000	4200	0	usd	pi_BhJXNGW2qqsAOzgQQVa2BFEb	\N	ord_1	\N	ord_1	1	ana@example.com	ana ruiz	\N	cc635fc620f40c46	4242	\N	\N	\N	{"charge":{"id":"ch_A99B2JNDAidwL0ShMOBf3Mpr","intent":"pi_BhJXNGW2qqsAOzgQQVa2BFEb","session":null,"order_ref":"ord_1","client_ref":null,"status":"Captured","amount":4200,"captured":4200,"refunded":4200,"currency":"usd","disputed":false,"renewal":false,"live":false,"created":"2027-01-04T21:53:36Z","email":"ana@example.com","name":"Ana Ruiz","customer":null,"fingerprint":"cc635fc620f40c46","brand":"visa","last4":"4242","wallet_last4":null,"decline":null,"refunds":[{"id":"re_HubQUIAT1dyhDKtac2j77sUG","amount":4200,"status":"succeeded","created":"2027-01-04T21:54:37Z","reason":null,"asked_by":"e773ad7727294805a64c9f6a8aa74b1e"}]},"standing":{"order_id":"ord_1","role":"extra","twin":{"id":"ch_ePi05747lesxpau9tz4OZwqR","basis":"same_order"},"related":["ch_ePi05747lesxpau9tz4OZwqR"],"obstacle":null,"order_is_short":false},"refund":{"id":"e773ad7727294805a64c9f6a8aa74b1e","purpose":"Duplicate","stage":"Succeeded","amount":4200,"command_id":1,"asked_at":"2027-01-04T21:54:37.736Z","due_at":"2027-01-04T21:54:37.872Z","attempts":1,"refusals":0,"sending":{"key":"unstuck-pair-1af8c233db71c86d633855d1eb4c215caf7bf4ec77390e1b7606ba12cceeb68d-0-0","as_duplicate":true,"since":"2027-01-04T21:54:37.837Z"},"provider_id":"re_HubQUIAT1dyhDKtac2j77sUG","note":"Refunded $42.00"},"history":[],"version":4,"read_at":"2027-01-04T21:54:38.047Z"}
ch_Iwba4D1zaZtsol25FI0yBjsu	stripe	captured	2	\N	1799099436000	30000	30000	usd	pi_d11d86p69k0ofwwNOfOGIY0B	\N	\N	\N	\N	0	ben@example.com	\N	\N	0f0647246e73b483	4242	\N	\N	\N	{"charge":{"id":"ch_Iwba4D1zaZtsol25FI0yBjsu","intent":"pi_d11d86p69k0ofwwNOfOGIY0B","session":null,"order_ref":null,"client_ref":null,"status":"Captured","amount":30000,"captured":30000,"refunded":0,"currency":"usd","disputed":false,"renewal":false,"live":false,"created":"2027-01-04T21:50:36Z","email":"ben@example.com","name":null,"customer":null,"fingerprint":"0f0647246e73b483","brand":"visa","last4":"4242","wallet_last4":null,"decline":null,"refunds":[]},"standing":{"order_id":null,"role":"extra","twin":{"id":"ch_FHeQRvFz27pafseDWDMWUCyB","basis":"paired_by_hand"},"related":["ch_FHeQRvFz27pafseDWDMWUCyB"],"obstacle":null,"order_is_short":false},"refund":null,"history":[],"version":2,"read_at":"2027-01-04T21:54:37.252Z"}
\.
COPY public.unstuck_provider_events (id, seen_at) FROM stdin;
evt_cxHZ572B8ttUHHGiEMn4DujX	1799099677346
evt_cS45wvUlTWrY6aB21f8jDrOZ	1799099677346
evt_9haS2MqRu0PTuNvOYn7Wo0tF	1799099677346
evt_NfKx9vZeZrVKYql8DqKM7ZFP	1799099677346
evt_d975B8Lzx3Rci9PTps0woZ7W	1799099677548
evt_TXT6mnPfbfkEQ62NaEfR1OZ4	1799099677548
evt_o6oPP5gqFELCqAroQDDpUGE7	1799099677548
evt_HJULDeSTTCpw8S5Bm1MfwQDW	1799099678027
evt_c2cxch24kYjECOoLUQTRsR2o	1799099678027
\.
COPY public.unstuck_receipts (message_id, destination, sent_at, attempts) FROM stdin;
2	invoicing	1799099677352	1
3	invoicing	1799099677619	1
\.
COPY public.unstuck_rereads (reference, asked_at, command_id) FROM stdin;
ch_FHeQRvFz27pafseDWDMWUCyB	1799099682685	8
\.
COPY public.unstuck_routing (routes, generation) FROM stdin;
["email","order.*"]	1
\.
COPY public.unstuck_run_steps (run_id, number, step, attempt, runner, started_at, ended_at, outcome, detail, output, refused_at, refused_result, job) FROM stdin;
1	1	action	1	agent test	1799099678100	1799099678136	done			\N	\N	\N
2	1	action	1	agent test	1799099678210	1799099678235	failed	HTTP 422 Unprocessable Entity		\N	\N	\N
\.
COPY public.unstuck_runs (id, source, external_id, activity, scheduled_at, extra, first_missed, state, version, error, cause, step, steps, attempts, failures, lost_checks, failing_since, due_at, agent_id, heard_at, command_id, prior_state, triggered_at, triggered_by, created_at, started_at, limit_at, ended_at, mirror) FROM stdin;
1	local	\N	rates	1799099678076	1	\N	succeeded	3	\N	\N	action	1	1	0	0	\N	\N	\N	\N	\N	\N	\N	\N	1799099678076	1799099678100	1799103278100	1799099678136	\N
2	local	\N	books	1799099678178	1	\N	failed	3	Attempt 1 failed: HTTP 422 Unprocessable Entity	Attempt # failed: HTTP 422 Unprocessable Entity	action	1	1	1	0	1799099678235	\N	\N	\N	\N	\N	\N	\N	1799099678178	1799099678210	1799103278210	1799099678235	\N
\.
COPY public.unstuck_sources (name, kind, identity, created_at, read_at, read_from_id, fresh_until, error, failing_since, trace_error, full_pass_at, older, without_id, unfinished, waiting_since, left_at, departures, stalled) FROM stdin;
jobs	messages	63b74c35a8f293129a43f5e715129f7e	1799099676972	1799099682195	\N	1799099732201	\N	\N	\N	1799099677172	0	0	1	\N	1799099676972	0	0
shop	orders	ea882f617b53fdc29bcdfd76fa0e689d	1799099676972	1799099682269	\N	1799099732307	\N	\N	\N	1799099677236	0	0	1	\N	1799099676972	0	0
\.
COPY public.unstuck_tallies (kind, state, place, cause, count) FROM stdin;
order	open			1
message	stuck	jobs (attached)	Its source gives no error	1
order	open			1
payment	captured			4
order	paid			1
order	open			-1
finding	open		charged twice	1
order	open			1
payment	captured			1
order	paid			1
order	open			-1
payment	captured			-1
payment	refunding			1
finding	open		charged twice	-1
finding	fixing			1
payment	refunding			-1
payment	refunded			1
finding	fixing			-1
finding	resolved			1
finding	open		charged twice	1
run	waiting			1
run	waiting			-1
run	running			1
run	running			-1
run	succeeded			1
run	waiting			1
run	waiting			-1
run	running			1
run	running			-1
run	failed	books	Attempt # failed: HTTP 422 Unprocessable Entity	1
message	stuck	mailer	HTTP 422 Unprocessable Entity	1
message	stuck	mailer	HTTP 422 Unprocessable Entity	-1
message	failed			1
message	stuck	mailer	HTTP 422 Unprocessable Entity	1
message	held			1
message	unrouted	nobody.listens		1
\.
COPY public.unstuck_tokens (id, digest, holder, role, created_at, created_by, revoked_at, revoked_by, wrote_at) FROM stdin;
1	327c55757e2a3ecb23f496b131ff7ab9ae0ec077b731d23d308a49cdf29402e6	sam	support	1799099682583	tester	\N	\N	0
\.
COPY public.unstuck_unreadable_rows (source, id, why) FROM stdin;
jobs	b	`many` in tries is not a count
\.
COPY public.unstuck_unrouted (message_id, topic, state) FROM stdin;
7	nobody.listens	unrouted
\.
COPY public.unstuck_write_backs (source, row_id, verb, command_id, key, seen, sent, failures, cause, due_at) FROM stdin;
jobs	a	retry	7	7eb218e8-8140-4298-a295-3103e3f484f5	5be42baa90807e8cf42f722c38df1255	\N	0	\N	1799099682647
\.
SELECT pg_catalog.setval('public.unstuck_alerts_id_seq', 7, true);
SELECT pg_catalog.setval('public.unstuck_bulks_id_seq', 2, true);
SELECT pg_catalog.setval('public.unstuck_command_outcomes_id_seq', 12, true);
SELECT pg_catalog.setval('public.unstuck_commands_id_seq', 8, true);
SELECT pg_catalog.setval('public.unstuck_findings_id_seq', 3, true);
SELECT pg_catalog.setval('public.unstuck_outbox_id_seq', 9, true);
SELECT pg_catalog.setval('public.unstuck_runs_id_seq', 2, true);
SELECT pg_catalog.setval('public.unstuck_tokens_id_seq', 1, true);
ALTER TABLE ONLY public.unstuck_activities
    ADD CONSTRAINT unstuck_activities_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.unstuck_agents
    ADD CONSTRAINT unstuck_agents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.unstuck_alert_posts
    ADD CONSTRAINT unstuck_alert_posts_pkey PRIMARY KEY (channel, alert_id);
ALTER TABLE ONLY public.unstuck_alerts
    ADD CONSTRAINT unstuck_alerts_key_key UNIQUE (key);
ALTER TABLE ONLY public.unstuck_alerts
    ADD CONSTRAINT unstuck_alerts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.unstuck_approvals
    ADD CONSTRAINT unstuck_approvals_pkey PRIMARY KEY (command_id);
ALTER TABLE ONLY public.unstuck_arrivals
    ADD CONSTRAINT unstuck_arrivals_pkey PRIMARY KEY (message_id);
ALTER TABLE ONLY public.unstuck_bulk_steps
    ADD CONSTRAINT unstuck_bulk_steps_pkey PRIMARY KEY (bulk_id, number);
ALTER TABLE ONLY public.unstuck_bulks
    ADD CONSTRAINT unstuck_bulks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.unstuck_checkouts
    ADD CONSTRAINT unstuck_checkouts_pkey PRIMARY KEY (intent);
ALTER TABLE ONLY public.unstuck_claims
    ADD CONSTRAINT unstuck_claims_pkey PRIMARY KEY (resource);
ALTER TABLE ONLY public.unstuck_command_outcomes
    ADD CONSTRAINT unstuck_command_outcomes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.unstuck_command_targets
    ADD CONSTRAINT unstuck_command_targets_pkey PRIMARY KEY (target, kind, seen_version);
ALTER TABLE ONLY public.unstuck_commands
    ADD CONSTRAINT unstuck_commands_key_key UNIQUE (key);
ALTER TABLE ONLY public.unstuck_commands
    ADD CONSTRAINT unstuck_commands_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.unstuck_definitions
    ADD CONSTRAINT unstuck_definitions_pkey PRIMARY KEY (kind, name);
ALTER TABLE ONLY public.unstuck_deliveries
    ADD CONSTRAINT unstuck_deliveries_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY public.unstuck_delivery_failures
    ADD CONSTRAINT unstuck_delivery_failures_pkey PRIMARY KEY (message_id, destination, slot);
ALTER TABLE ONLY public.unstuck_destinations
    ADD CONSTRAINT unstuck_destinations_first_position_key UNIQUE (first_position);
ALTER TABLE ONLY public.unstuck_destinations
    ADD CONSTRAINT unstuck_destinations_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.unstuck_erased
    ADD CONSTRAINT unstuck_erased_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.unstuck_findings
    ADD CONSTRAINT unstuck_findings_key_key UNIQUE (key);
ALTER TABLE ONLY public.unstuck_findings
    ADD CONSTRAINT unstuck_findings_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.unstuck_health
    ADD CONSTRAINT unstuck_health_pkey PRIMARY KEY (period, at);
ALTER TABLE ONLY public.unstuck_idempotency
    ADD CONSTRAINT unstuck_idempotency_pkey PRIMARY KEY (holder, key_digest);
ALTER TABLE ONLY public.unstuck_ledger
    ADD CONSTRAINT unstuck_ledger_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.unstuck_lookups
    ADD CONSTRAINT unstuck_lookups_pkey PRIMARY KEY (text);
ALTER TABLE ONLY public.unstuck_migrations
    ADD CONSTRAINT unstuck_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.unstuck_offers
    ADD CONSTRAINT unstuck_offers_pkey PRIMARY KEY (kind, name, agent_id);
ALTER TABLE ONLY public.unstuck_orders
    ADD CONSTRAINT unstuck_orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.unstuck_outbox
    ADD CONSTRAINT unstuck_outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.unstuck_outbox
    ADD CONSTRAINT unstuck_outbox_public_id_key UNIQUE (public_id);
ALTER TABLE ONLY public.unstuck_pairs
    ADD CONSTRAINT unstuck_pairs_pkey PRIMARY KEY (first, second);
ALTER TABLE ONLY public.unstuck_payment_traces
    ADD CONSTRAINT unstuck_payment_traces_pkey PRIMARY KEY (payment_id, source);
ALTER TABLE ONLY public.unstuck_payment_words
    ADD CONSTRAINT unstuck_payment_words_pkey PRIMARY KEY (word, payment_id);
ALTER TABLE ONLY public.unstuck_payments
    ADD CONSTRAINT unstuck_payments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.unstuck_provider_events
    ADD CONSTRAINT unstuck_provider_events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.unstuck_receipts
    ADD CONSTRAINT unstuck_receipts_pkey PRIMARY KEY (message_id, destination);
ALTER TABLE ONLY public.unstuck_rereads
    ADD CONSTRAINT unstuck_rereads_pkey PRIMARY KEY (reference);
ALTER TABLE ONLY public.unstuck_run_steps
    ADD CONSTRAINT unstuck_run_steps_pkey PRIMARY KEY (run_id, number);
ALTER TABLE ONLY public.unstuck_runs
    ADD CONSTRAINT unstuck_runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.unstuck_sources
    ADD CONSTRAINT unstuck_sources_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.unstuck_tokens
    ADD CONSTRAINT unstuck_tokens_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.unstuck_tokens
    ADD CONSTRAINT unstuck_tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.unstuck_unreadable_rows
    ADD CONSTRAINT unstuck_unreadable_rows_pkey PRIMARY KEY (source, id);
ALTER TABLE ONLY public.unstuck_unrouted
    ADD CONSTRAINT unstuck_unrouted_pkey PRIMARY KEY (message_id);
ALTER TABLE ONLY public.unstuck_write_backs
    ADD CONSTRAINT unstuck_write_backs_pkey PRIMARY KEY (source, row_id);
CREATE INDEX unstuck_activities_wake ON public.unstuck_activities USING btree (wake_at);
CREATE INDEX unstuck_alert_events_age ON public.unstuck_alert_events USING btree (at);
CREATE INDEX unstuck_alert_events_alert ON public.unstuck_alert_events USING btree (alert_id, at);
CREATE INDEX unstuck_alerts_newest ON public.unstuck_alerts USING btree (opened_at, id);
CREATE INDEX unstuck_alerts_unresolved ON public.unstuck_alerts USING btree (opened_at, id) WHERE (resolved_at IS NULL);
CREATE INDEX unstuck_approvals_state ON public.unstuck_approvals USING btree (state, command_id);
CREATE INDEX unstuck_bulks_state ON public.unstuck_bulks USING btree (state, moved_at);
CREATE INDEX unstuck_claims_held ON public.unstuck_claims USING btree (agent_id) WHERE (agent_id IS NOT NULL);
CREATE INDEX unstuck_command_outcomes_command ON public.unstuck_command_outcomes USING btree (command_id, id);
CREATE INDEX unstuck_commands_age ON public.unstuck_commands USING btree (at);
CREATE INDEX unstuck_commands_parts ON public.unstuck_commands USING btree (part_of) WHERE (part_of IS NOT NULL);
CREATE INDEX unstuck_commands_target ON public.unstuck_commands USING btree (kind, target, id);
CREATE INDEX unstuck_commands_whole ON public.unstuck_commands USING btree (at) WHERE (part_of IS NULL);
CREATE INDEX unstuck_deliveries_cause ON public.unstuck_deliveries USING btree (state, cause, message_id) WHERE (cause IS NOT NULL);
CREATE INDEX unstuck_deliveries_due ON public.unstuck_deliveries USING btree (destination, next_attempt_at) WHERE (next_attempt_at IS NOT NULL);
CREATE INDEX unstuck_deliveries_message ON public.unstuck_deliveries USING btree (message_id);
CREATE INDEX unstuck_deliveries_parked ON public.unstuck_deliveries USING btree (key_hash, parked_position) WHERE (parked_position IS NOT NULL);
CREATE INDEX unstuck_deliveries_troubled ON public.unstuck_deliveries USING btree (state, message_id, destination) WHERE (state <> 'pending'::text);
CREATE INDEX unstuck_findings_order ON public.unstuck_findings USING btree (order_id);
CREATE INDEX unstuck_findings_payment ON public.unstuck_findings USING btree (payment_id);
CREATE INDEX unstuck_findings_state ON public.unstuck_findings USING btree (state, id);
CREATE INDEX unstuck_idempotency_age ON public.unstuck_idempotency USING btree (at);
CREATE INDEX unstuck_orders_cause ON public.unstuck_orders USING btree (state, cause, created_at, id) WHERE (cause IS NOT NULL);
CREATE INDEX unstuck_orders_check ON public.unstuck_orders USING btree (check_at) WHERE (check_at IS NOT NULL);
CREATE INDEX unstuck_orders_due ON public.unstuck_orders USING btree (flow, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX unstuck_orders_email ON public.unstuck_orders USING btree (lower(TRIM(BOTH FROM customer_email)));
CREATE UNIQUE INDEX unstuck_orders_external ON public.unstuck_orders USING btree (source, external_id) WHERE (external_id IS NOT NULL);
CREATE INDEX unstuck_orders_external_id ON public.unstuck_orders USING btree (external_id) WHERE (external_id IS NOT NULL);
CREATE INDEX unstuck_orders_lower_id ON public.unstuck_orders USING btree (lower(id));
CREATE INDEX unstuck_orders_payment ON public.unstuck_orders USING btree (payment_id) WHERE (payment_id IS NOT NULL);
CREATE INDEX unstuck_orders_personal ON public.unstuck_orders USING btree (created_at) WHERE (customer_email IS NOT NULL);
CREATE INDEX unstuck_orders_review ON public.unstuck_orders USING btree (review_at) WHERE (review_at IS NOT NULL);
CREATE INDEX unstuck_orders_state ON public.unstuck_orders USING btree (state, created_at, id);
CREATE INDEX unstuck_orders_typed_external_id ON public.unstuck_orders USING btree (lower(external_id)) WHERE (external_id IS NOT NULL);
CREATE INDEX unstuck_outbox_key ON public.unstuck_outbox USING btree (substr(ordering_key, 1, 100)) WHERE (ordering_key IS NOT NULL);
CREATE INDEX unstuck_pairs_second ON public.unstuck_pairs USING btree (second);
CREATE INDEX unstuck_payment_words_payment ON public.unstuck_payment_words USING btree (payment_id);
CREATE INDEX unstuck_payments_amount ON public.unstuck_payments USING btree (amount, created_at);
CREATE INDEX unstuck_payments_client_ref ON public.unstuck_payments USING btree (client_ref) WHERE (client_ref IS NOT NULL);
CREATE INDEX unstuck_payments_email ON public.unstuck_payments USING btree (email);
CREATE INDEX unstuck_payments_intent ON public.unstuck_payments USING btree (intent_id);
CREATE INDEX unstuck_payments_last4 ON public.unstuck_payments USING btree (last4);
CREATE INDEX unstuck_payments_name ON public.unstuck_payments USING btree (name);
CREATE INDEX unstuck_payments_newest ON public.unstuck_payments USING btree (created_at, id);
CREATE INDEX unstuck_payments_order ON public.unstuck_payments USING btree (order_id) WHERE (order_id IS NOT NULL);
CREATE INDEX unstuck_payments_order_ref ON public.unstuck_payments USING btree (order_ref) WHERE (order_ref IS NOT NULL);
CREATE INDEX unstuck_payments_personal ON public.unstuck_payments USING btree (created_at) WHERE (COALESCE(email, name, customer_id, fingerprint, last4, wallet_last4) IS NOT NULL);
CREATE INDEX unstuck_payments_refund ON public.unstuck_payments USING btree (refund_due_at) WHERE (refund_due_at IS NOT NULL);
CREATE INDEX unstuck_payments_review ON public.unstuck_payments USING btree (review_at) WHERE (review_at IS NOT NULL);
CREATE INDEX unstuck_payments_session ON public.unstuck_payments USING btree (session_id) WHERE (session_id IS NOT NULL);
CREATE INDEX unstuck_payments_state ON public.unstuck_payments USING btree (state, created_at, id);
CREATE INDEX unstuck_payments_typed_id ON public.unstuck_payments USING btree (lower(id));
CREATE INDEX unstuck_payments_typed_intent ON public.unstuck_payments USING btree (lower(intent_id));
CREATE INDEX unstuck_payments_typed_order ON public.unstuck_payments USING btree (lower(order_id));
CREATE INDEX unstuck_payments_typed_order_ref ON public.unstuck_payments USING btree (lower(order_ref));
CREATE INDEX unstuck_payments_typed_session ON public.unstuck_payments USING btree (lower(session_id));
CREATE INDEX unstuck_payments_unmatched ON public.unstuck_payments USING btree (created_at) WHERE (matched = 0);
CREATE INDEX unstuck_payments_wallet ON public.unstuck_payments USING btree (wallet_last4) WHERE (wallet_last4 IS NOT NULL);
CREATE INDEX unstuck_provider_events_age ON public.unstuck_provider_events USING btree (seen_at);
CREATE INDEX unstuck_rereads_age ON public.unstuck_rereads USING btree (asked_at);
CREATE UNIQUE INDEX unstuck_run_steps_job ON public.unstuck_run_steps USING btree (job) WHERE (job IS NOT NULL);
CREATE INDEX unstuck_run_steps_stalled ON public.unstuck_run_steps USING btree (ended_at) WHERE (outcome = 'stalled'::text);
CREATE INDEX unstuck_runs_activity_ended ON public.unstuck_runs USING btree (activity, ended_at);
CREATE INDEX unstuck_runs_activity_state ON public.unstuck_runs USING btree (activity, state, scheduled_at);
CREATE UNIQUE INDEX unstuck_runs_external ON public.unstuck_runs USING btree (source, external_id) WHERE (external_id IS NOT NULL);
CREATE UNIQUE INDEX unstuck_runs_once ON public.unstuck_runs USING btree (activity, scheduled_at) WHERE (extra = 0);
CREATE INDEX unstuck_runs_state ON public.unstuck_runs USING btree (state, id);
CREATE INDEX unstuck_unrouted_state ON public.unstuck_unrouted USING btree (state, message_id);
CREATE INDEX unstuck_write_backs_due ON public.unstuck_write_backs USING btree (source, due_at);
CREATE TRIGGER tally_deletes AFTER DELETE ON public.unstuck_deliveries REFERENCING OLD TABLE AS removed FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_deliveries_tally();
CREATE TRIGGER tally_deletes AFTER DELETE ON public.unstuck_findings REFERENCING OLD TABLE AS removed FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_findings_tally();
CREATE TRIGGER tally_deletes AFTER DELETE ON public.unstuck_orders REFERENCING OLD TABLE AS removed FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_orders_tally();
CREATE TRIGGER tally_deletes AFTER DELETE ON public.unstuck_payments REFERENCING OLD TABLE AS removed FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_payments_tally();
CREATE TRIGGER tally_deletes AFTER DELETE ON public.unstuck_runs REFERENCING OLD TABLE AS removed FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_runs_tally();
CREATE TRIGGER tally_deletes AFTER DELETE ON public.unstuck_unrouted REFERENCING OLD TABLE AS removed FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_unrouted_tally();
CREATE TRIGGER tally_inserts AFTER INSERT ON public.unstuck_deliveries FOR EACH ROW WHEN ((new.state <> 'pending'::text)) EXECUTE FUNCTION public.unstuck_deliveries_tally();
CREATE TRIGGER tally_inserts AFTER INSERT ON public.unstuck_findings REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_findings_tally();
CREATE TRIGGER tally_inserts AFTER INSERT ON public.unstuck_orders REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_orders_tally();
CREATE TRIGGER tally_inserts AFTER INSERT ON public.unstuck_payments REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_payments_tally();
CREATE TRIGGER tally_inserts AFTER INSERT ON public.unstuck_runs REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_runs_tally();
CREATE TRIGGER tally_inserts AFTER INSERT ON public.unstuck_unrouted REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_unrouted_tally();
CREATE TRIGGER tally_truncates BEFORE TRUNCATE ON public.unstuck_deliveries FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_deliveries_tally();
CREATE TRIGGER tally_truncates BEFORE TRUNCATE ON public.unstuck_findings FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_findings_tally();
CREATE TRIGGER tally_truncates BEFORE TRUNCATE ON public.unstuck_orders FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_orders_tally();
CREATE TRIGGER tally_truncates BEFORE TRUNCATE ON public.unstuck_payments FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_payments_tally();
CREATE TRIGGER tally_truncates BEFORE TRUNCATE ON public.unstuck_runs FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_runs_tally();
CREATE TRIGGER tally_truncates BEFORE TRUNCATE ON public.unstuck_unrouted FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_unrouted_tally();
CREATE TRIGGER tally_updates AFTER UPDATE ON public.unstuck_deliveries REFERENCING OLD TABLE AS removed NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_deliveries_tally();
CREATE TRIGGER tally_updates AFTER UPDATE ON public.unstuck_findings REFERENCING OLD TABLE AS removed NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_findings_tally();
CREATE TRIGGER tally_updates AFTER UPDATE ON public.unstuck_orders REFERENCING OLD TABLE AS removed NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_orders_tally();
CREATE TRIGGER tally_updates AFTER UPDATE ON public.unstuck_payments REFERENCING OLD TABLE AS removed NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_payments_tally();
CREATE TRIGGER tally_updates AFTER UPDATE ON public.unstuck_runs REFERENCING OLD TABLE AS removed NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_runs_tally();
CREATE TRIGGER tally_updates AFTER UPDATE ON public.unstuck_unrouted REFERENCING OLD TABLE AS removed NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_unrouted_tally();
CREATE TRIGGER unstuck_keep_unsent BEFORE DELETE ON public.unstuck_outbox FOR EACH ROW EXECUTE FUNCTION public.unstuck_keep_unsent();
CREATE TRIGGER unstuck_note_arrivals AFTER INSERT ON public.unstuck_outbox REFERENCING NEW TABLE AS inserted FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_note_arrivals();
CREATE TRIGGER unstuck_orders_rematch AFTER UPDATE OF payment_id ON public.unstuck_orders FOR EACH ROW WHEN ((old.payment_id IS DISTINCT FROM new.payment_id)) EXECUTE FUNCTION public.unstuck_orders_rematch();
CREATE TRIGGER unstuck_orders_wake AFTER INSERT ON public.unstuck_orders FOR EACH STATEMENT EXECUTE FUNCTION public.unstuck_orders_wake();
CREATE TRIGGER unstuck_wake_relays AFTER UPDATE OF next_position, revision ON public.unstuck_destinations FOR EACH ROW EXECUTE FUNCTION public.unstuck_wake_relays();
