//! Ready mappings for job queues. Each query names its columns after the fields that they stand for.

use super::source_sql::quoted;
use super::{Field, Source, SourceKind, Stage, WriteBack};
use crate::store::text_enum;

text_enum! {
    pub enum Preset {
        PgBoss = "pg-boss",
        GraphileWorker = "graphile-worker",
        Procrastinate = "procrastinate",
    }
}

/// In its SQL, `{schema}` stands for the schema and its dot.
struct Recipe {
    schema: Option<&'static str>,
    signature: (&'static str, &'static [&'static str]),
    query: &'static str,
    /// Beyond `COMMON`.
    fields: &'static [Field],
    states: &'static [(Stage, &'static [&'static str])],
    deletes_when_done: bool,
    retry: &'static str,
    fail: &'static str,
}

const COMMON: [Field; 7] = [
    Field::Id,
    Field::CreatedAt,
    Field::Status,
    Field::Topic,
    Field::Error,
    Field::Attempts,
    Field::NextAttemptAt,
];

/// Versions 10 to 12. Every index of `job` starts with the queue's name, which the join supplies.
/// Only version 12 has `blocked`, for a job that waits for others.
const PG_BOSS: Recipe = Recipe {
    schema: Some("pgboss"),
    signature: ("job", &["name", "state", "retry_limit", "retry_count", "start_after", "keep_until", "output"]),
    query: "SELECT j.id, j.name AS topic, j.state AS status, j.created_on AS created_at,
          CASE WHEN j.state = 'completed' THEN j.completed_on END AS done_at,
          j.retry_count + CAST(j.started_on IS NOT NULL AS integer) AS attempts,
          CASE WHEN j.state = 'created' AND to_jsonb(j) ->> 'blocked' = 'true' THEN j.keep_until
            ELSE j.start_after END AS next_attempt_at,
          CASE WHEN j.state <> 'completed' THEN coalesce(j.output ->> 'message', j.output #>> '{value,message}',
            j.output ->> 'value', j.output #>> '{}') END AS error
        FROM {schema}queue q JOIN {schema}job j ON j.name = q.name WHERE left(q.name, 10) <> '__pgboss__'",
    fields: &[Field::DoneAt],
    states: &[
        (Stage::Open, &["created", "retry"]),
        (Stage::Running, &["active"]),
        (Stage::Done, &["completed"]),
        (Stage::Failed, &["failed"]),
        (Stage::Cancelled, &["cancelled"]),
    ],
    deletes_when_done: false,
    retry: "UPDATE {schema}job SET state = 'retry', retry_limit = greatest(retry_limit, retry_count + 1),
          start_after = now(), completed_on = NULL, keep_until = greatest(keep_until, now() + interval '14 days')
        WHERE name = :topic AND id = :id AND state = :status
          AND retry_count + CAST(started_on IS NOT NULL AS integer) = :attempts",
    fail: "UPDATE {schema}job SET state = 'cancelled', completed_on = now()
        WHERE name = :topic AND id = :id AND state = :status
          AND retry_count + CAST(started_on IS NOT NULL AS integer) = :attempts",
};

/// It goes through the public view and functions. A job has no cancelled state, so its error marks one.
const GRAPHILE_WORKER: Recipe = Recipe {
    schema: Some("graphile_worker"),
    signature: ("jobs", &["task_identifier", "run_at", "attempts", "max_attempts", "last_error", "locked_at"]),
    query: "SELECT id, task_identifier AS topic, created_at, attempts, run_at AS next_attempt_at, last_error AS error,
          CASE WHEN locked_at IS NOT NULL THEN 'locked' WHEN attempts < max_attempts THEN 'queued'
            WHEN last_error = 'Given up in Unstuck' THEN 'given up' ELSE 'failed' END AS status
        FROM {schema}jobs",
    fields: &[],
    states: &[
        (Stage::Open, &["queued"]),
        (Stage::Running, &["locked"]),
        (Stage::Failed, &["failed"]),
        (Stage::Cancelled, &["given up"]),
    ],
    deletes_when_done: true,
    retry: "SELECT 1 FROM {schema}jobs j,
          {schema}reschedule_jobs(ARRAY[j.id], run_at := now(), max_attempts := greatest(j.max_attempts, j.attempts + 1))
        WHERE j.id = :id AND j.attempts = :attempts AND j.locked_at IS NULL",
    fail: "SELECT 1 FROM {schema}jobs j, {schema}permanently_fail_jobs(ARRAY[j.id], 'Given up in Unstuck')
        WHERE j.id = :id AND j.attempts = :attempts AND j.locked_at IS NULL",
};

/// It stores no exception, and a job's times are in its events.
const PROCRASTINATE: Recipe = Recipe {
    schema: None,
    signature: ("procrastinate_jobs", &["queue_name", "task_name", "status", "scheduled_at", "attempts"]),
    query: "SELECT id, task_name AS topic, status, attempts, scheduled_at AS next_attempt_at,
          coalesce((SELECT min(at) FROM {schema}procrastinate_events WHERE job_id = j.id AND type <> 'scheduled'),
            scheduled_at, now()) AS created_at,
          CASE WHEN status = 'failed' OR status = 'todo' AND attempts > 0
            THEN 'The task raised an exception, which Procrastinate writes only to its worker''s log' END AS error
        FROM {schema}procrastinate_jobs j",
    fields: &[],
    states: &[
        (Stage::Open, &["todo"]),
        (Stage::Running, &["doing", "aborting"]),
        (Stage::Done, &["succeeded"]),
        (Stage::Failed, &["failed"]),
        (Stage::Cancelled, &["cancelled", "aborted"]),
    ],
    deletes_when_done: true,
    retry: "UPDATE {schema}procrastinate_jobs SET status = 'todo', scheduled_at = now(), abort_requested = false
        WHERE id = :id AND status = :status AND attempts = :attempts",
    fail: "UPDATE {schema}procrastinate_jobs SET status = 'cancelled'
        WHERE id = :id AND status = :status AND attempts = :attempts",
};

impl Preset {
    /// A table or view, and columns of it, by which the queue is recognised in any schema.
    pub fn signature(self) -> (&'static str, &'static [&'static str]) {
        self.recipe().signature
    }

    /// `None`: the login's search path.
    pub fn default_schema(self) -> Option<&'static str> {
        self.recipe().schema
    }

    fn recipe(self) -> Recipe {
        match self {
            Self::PgBoss => PG_BOSS,
            Self::GraphileWorker => GRAPHILE_WORKER,
            Self::Procrastinate => PROCRASTINATE,
        }
    }

    pub(super) fn spell_out(self, written: &Source) -> Source {
        let (recipe, mut source) = (self.recipe(), written.clone());
        let schema = written.schema.as_deref().or(recipe.schema).map(|schema| quoted(schema.trim()) + ".");
        let in_schema = |sql: &str| sql.replace("{schema}", schema.as_deref().unwrap_or_default());
        source.kind = Some(SourceKind::Runs);
        source.query = Some(in_schema(recipe.query));
        source.columns =
            COMMON.iter().chain(recipe.fields).map(|field| (*field, field.to_string())).collect();
        let words = |values: &[&str]| values.iter().map(|value| (*value).to_owned()).collect();
        source.states = recipe.states.iter().map(|(stage, values)| (*stage, words(values))).collect();
        source.deletes_when_done.get_or_insert(recipe.deletes_when_done);
        let own = &mut source.write_back;
        for (write_back, statement) in [(&mut own.retry, recipe.retry), (&mut own.fail, recipe.fail)] {
            if matches!(write_back, Some(WriteBack::Preset)) {
                *write_back = Some(WriteBack::Sql(vec![in_schema(statement)]));
            }
        }
        source
    }
}
