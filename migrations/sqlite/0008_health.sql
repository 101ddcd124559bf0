-- Each period has rollups of its own size, as JSON, and keeps only as many as it shows.
CREATE TABLE unstuck_health (
    period TEXT NOT NULL,
    at     BIGINT NOT NULL,
    rollup TEXT NOT NULL,
    PRIMARY KEY (period, at)
) WITHOUT ROWID;

-- One row. The agent that moves it on is the one that records a reading.
CREATE TABLE unstuck_last_reading (at BIGINT NOT NULL, delivered BIGINT NOT NULL);
INSERT INTO unstuck_last_reading (at, delivered) VALUES (0, 0);

CREATE INDEX unstuck_commands_age ON unstuck_commands (at);
CREATE INDEX unstuck_commands_whole ON unstuck_commands (at) WHERE part_of IS NULL;

-- What a channel, such as Slack, last heard of an alert. The row goes once it has heard the resolution.
CREATE TABLE unstuck_alert_posts (
    channel        TEXT NOT NULL,
    alert_id       BIGINT NOT NULL,
    told_state     TEXT,
    told_raised_at BIGINT,
    failing_since  BIGINT,
    error          TEXT,
    PRIMARY KEY (channel, alert_id)
);
