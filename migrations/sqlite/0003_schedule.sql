-- An activity's row is also the lock on its runs.
CREATE TABLE unstuck_activities (
    name         TEXT PRIMARY KEY,
    version      BIGINT NOT NULL DEFAULT 1,
    paused       BIGINT NOT NULL DEFAULT 0,
    -- The schedule that next_at was worked out from.
    timing       TEXT NOT NULL,
    -- The first scheduled time that has not been dealt with.
    next_at      BIGINT NOT NULL,
    -- When an agent should look at it next. Too early is harmless.
    wake_at      BIGINT,
    -- Runs up to this scheduled time may have been pruned.
    pruned_until BIGINT
);
CREATE INDEX unstuck_activities_wake ON unstuck_activities (wake_at);

CREATE TABLE unstuck_runs (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    source        TEXT NOT NULL DEFAULT 'local',
    external_id   TEXT,
    activity      TEXT NOT NULL,
    scheduled_at  BIGINT NOT NULL,
    -- It uses up no scheduled time.
    extra         BIGINT NOT NULL DEFAULT 0,
    -- A skipped or missed run stands for every time from this one to its own.
    first_missed  BIGINT,
    state         TEXT NOT NULL,
    version       BIGINT NOT NULL DEFAULT 1,
    error         TEXT,
    cause         TEXT,
    -- The step that is under way, comes next, or came last.
    step          TEXT NOT NULL DEFAULT 'action',
    steps         BIGINT NOT NULL DEFAULT 0,
    attempts      BIGINT NOT NULL DEFAULT 0,
    failures      BIGINT NOT NULL DEFAULT 0,
    lost_checks   BIGINT NOT NULL DEFAULT 0,
    failing_since BIGINT,
    due_at        BIGINT,
    -- Null while it runs under `unstuck wrap`, which sets heard_at instead.
    agent_id      TEXT,
    heard_at      BIGINT,
    -- The command that waits for this run's outcome, and the state that it found.
    command_id    BIGINT,
    prior_state   TEXT,
    triggered_at  BIGINT,
    triggered_by  TEXT,
    created_at    BIGINT NOT NULL,
    started_at    BIGINT,
    limit_at      BIGINT,
    ended_at      BIGINT
);
CREATE UNIQUE INDEX unstuck_runs_once ON unstuck_runs (activity, scheduled_at) WHERE extra = 0;
CREATE UNIQUE INDEX unstuck_runs_external ON unstuck_runs (source, external_id) WHERE external_id IS NOT NULL;
CREATE INDEX unstuck_runs_state ON unstuck_runs (state, id);
CREATE INDEX unstuck_runs_activity_state ON unstuck_runs (activity, state, scheduled_at);
CREATE INDEX unstuck_runs_activity_ended ON unstuck_runs (activity, ended_at);

CREATE TABLE unstuck_run_steps (
    run_id         BIGINT NOT NULL,
    number         BIGINT NOT NULL,
    step           TEXT NOT NULL,
    attempt        BIGINT NOT NULL,
    runner         TEXT NOT NULL,
    started_at     BIGINT NOT NULL,
    ended_at       BIGINT,
    outcome        TEXT,
    detail         TEXT NOT NULL DEFAULT '',
    output         TEXT NOT NULL DEFAULT '',
    -- What a superseded step reported afterwards.
    refused_at     BIGINT,
    refused_result TEXT,
    -- For a watched job: a digest of who reports on it, and of their id for it.
    job            TEXT,
    PRIMARY KEY (run_id, number)
);
CREATE INDEX unstuck_run_steps_stalled ON unstuck_run_steps (ended_at) WHERE outcome = 'stalled';
CREATE UNIQUE INDEX unstuck_run_steps_job ON unstuck_run_steps (job) WHERE job IS NOT NULL;
