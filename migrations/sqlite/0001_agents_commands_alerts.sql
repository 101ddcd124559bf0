-- Times are milliseconds since 1970 on the database's clock. Flags are 0 or 1.

CREATE TABLE unstuck_agents (
    id          TEXT PRIMARY KEY,
    name        TEXT NOT NULL,
    host        TEXT NOT NULL,
    pid         BIGINT NOT NULL,
    started_at  BIGINT NOT NULL,
    seen_at     BIGINT NOT NULL,
    lease_until BIGINT NOT NULL,
    stopped     BIGINT NOT NULL DEFAULT 0,
    crash_cause TEXT,
    -- The version of unstuck_pause that it obeys.
    pause_version BIGINT NOT NULL DEFAULT 0
);

-- One row: the pause of everything.
CREATE TABLE unstuck_pause (
    paused     BIGINT NOT NULL DEFAULT 0,
    version    BIGINT NOT NULL DEFAULT 1,
    actor      TEXT,
    reason     TEXT NOT NULL DEFAULT '',
    paused_at  BIGINT NOT NULL,
    resumed_at BIGINT NOT NULL DEFAULT 0,
    command_id BIGINT,
    -- Differs from unstuck_home in a restored copy.
    home       TEXT NOT NULL
);
-- A file cannot tell where it is, so `unstuck backup` marks its copies.
CREATE VIEW unstuck_home AS SELECT 'here' AS home;
INSERT INTO unstuck_pause (paused_at, home) SELECT unixepoch() * 1000, home FROM unstuck_home;

CREATE TABLE unstuck_claims (
    resource TEXT PRIMARY KEY,
    purpose  TEXT NOT NULL,
    agent_id TEXT,
    fence    BIGINT NOT NULL
);
CREATE INDEX unstuck_claims_held ON unstuck_claims (agent_id) WHERE agent_id IS NOT NULL;

CREATE TABLE unstuck_definitions (
    kind        TEXT NOT NULL,
    name        TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    summary     TEXT NOT NULL,
    PRIMARY KEY (kind, name)
);

-- The version of each definition that an agent's own config holds.
CREATE TABLE unstuck_offers (
    kind        TEXT NOT NULL,
    name        TEXT NOT NULL,
    agent_id    TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    summary     TEXT NOT NULL,
    PRIMARY KEY (kind, name, agent_id)
);

CREATE TABLE unstuck_commands (
    id           INTEGER PRIMARY KEY,
    key          TEXT NOT NULL UNIQUE,
    verb         TEXT NOT NULL,
    kind         TEXT NOT NULL,
    target       TEXT NOT NULL,
    seen_version BIGINT,
    reason       TEXT NOT NULL,
    actor        TEXT NOT NULL,
    -- The bulk command that sent it.
    part_of      BIGINT,
    at           BIGINT NOT NULL
);
CREATE INDEX unstuck_commands_target ON unstuck_commands (kind, target, id);

CREATE TABLE unstuck_command_outcomes (
    id         INTEGER PRIMARY KEY,
    command_id BIGINT NOT NULL,
    state      TEXT NOT NULL,
    detail     TEXT NOT NULL,
    at         BIGINT NOT NULL
);
CREATE INDEX unstuck_command_outcomes_command ON unstuck_command_outcomes (command_id, id);

CREATE TABLE unstuck_alerts (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    key             TEXT NOT NULL UNIQUE,
    -- Names it to outside services, which several databases may share.
    public_id       TEXT NOT NULL,
    incident        BIGINT NOT NULL,
    category        TEXT NOT NULL,
    severity        TEXT NOT NULL,
    title           TEXT NOT NULL,
    detail          TEXT NOT NULL,
    look_at         TEXT,
    look_at_state   TEXT,
    look_at_id      TEXT,
    occasion        BIGINT NOT NULL,
    occurrences     BIGINT NOT NULL DEFAULT 1,
    version         BIGINT NOT NULL DEFAULT 1,
    -- Its latest opening, and for how long it had been resolved before that.
    opened_at       BIGINT NOT NULL,
    quiet_before    BIGINT,
    raised_at       BIGINT NOT NULL,
    seen_at         BIGINT NOT NULL,
    acknowledged_at BIGINT,
    snoozed_until   BIGINT,
    -- When its problem went away.
    cleared_at      BIGINT,
    resolved_at     BIGINT
);
CREATE INDEX unstuck_alerts_newest ON unstuck_alerts (opened_at, id);
CREATE INDEX unstuck_alerts_unresolved ON unstuck_alerts (opened_at, id) WHERE resolved_at IS NULL;

CREATE TABLE unstuck_alert_events (
    alert_id BIGINT NOT NULL,
    change   TEXT NOT NULL,
    at       BIGINT NOT NULL,
    -- For a resolution: how long the problem lasted.
    lasted   BIGINT
);
CREATE INDEX unstuck_alert_events_alert ON unstuck_alert_events (alert_id, at);
CREATE INDEX unstuck_alert_events_age ON unstuck_alert_events (at);
