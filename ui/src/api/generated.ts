// Generated from the Rust API by `make types`. Do not edit.

/**
 * A command as it stands for one item. The window shows these and holds no state rules of its own.
 */
export type Action = { verb: Verb,
/**
 * The button's text.
 */
label: string, allowed: boolean,
/**
 * If allowed, exactly what will happen. If not, why not.
 */
explanation: string, recommended: boolean,
/**
 * It cannot be taken back, or it moves money, so the command line asks first too.
 */
dangerous: boolean, needs_reason: boolean,
/**
 * The most that it gives back to customers.
 */
refunds: Array<Money>, };

export type ActivityFacts = {
/**
 * The cron pattern.
 */
schedule: string, timezone: string,
/**
 * "At 06:00 (Europe/Paris)".
 */
schedule_in_words: string,
/**
 * Someone else's cron starts it.
 */
watched: boolean, max_run_ms: number,
/**
 * Absent while it is paused.
 */
next: ComingTime | null,
/**
 * The run that is going, or else the one that ended last.
 */
latest_run: Item<RunFacts> | null, };

export type ActivityMore = {
/**
 * Its settings, each as a label and a few words.
 */
settings: Array<[string, string]>, coming: Array<ComingTime>,
/**
 * Those that are going, then the latest 20.
 */
runs: Array<Item<RunFacts>>, };

export type Agent = { id: string, name: string, host: string, pid: number, state: AgentState, started_at: Timestamp, seen_at: Timestamp, crash_cause: string | null,
/**
 * What it has claimed, in words.
 */
doing: Array<string>, };

export type AgentState = "alive"
  | "gone"
  | "stopped"
  | "crashed";

export type AlertFacts = {
/**
 * How often it has happened, reopenings included.
 */
occurrences: number,
/**
 * When it last called for attention: it opened, happened again, or its snooze ran out.
 */
raised_at: Timestamp, seen_at: Timestamp, acknowledged_at: Timestamp | null, snoozed_until: Timestamp | null, resolved_at: Timestamp | null,
/**
 * The same for as long as it is the same problem: `trouble:what`. Many items with one cause are
 * one problem.
 */
key: string, category: Category, severity: Severity, title: string,
/**
 * The cause, and what to do about it.
 */
detail: string,
/**
 * Where to look: a list, narrowed to a state or to one item.
 */
look_at: Kind | null, look_at_state: string | null, look_at_id: string | null,
/**
 * Rises when the problem happens anew while it lasts, so that people are told again.
 */
occasion: number, };

/**
 * A real amount, and what it comes to in either unit.
 */
export type AmountExample = { stored: string,
/**
 * Absent if it has a fraction.
 */
as_minor: string | null, as_major: string, };

export type AmountUnit = "minor"
  | "major";

export type AnyDetail = { "kind": "run" } & Detail<RunFacts, RunMore>
  | { "kind": "activity" } & Detail<ActivityFacts, ActivityMore>
  | { "kind": "message" } & Detail<MessageFacts, MessageMore>
  | { "kind": "destination" } & Detail<DestinationFacts, null>
  | { "kind": "order" } & Detail<OrderFacts, OrderMore>
  | { "kind": "payment" } & Detail<PaymentFacts, PaymentMore>
  | { "kind": "finding" } & Detail<FindingFacts, FindingMore>
  | { "kind": "pair" } & Detail<PairFacts, null>
  | { "kind": "source" } & Detail<SourceFacts, SourceMore>
  | { "kind": "alert" } & Detail<AlertFacts, null>
  | { "kind": "bulk" } & Detail<BulkFacts, BulkMore>
  | { "kind": "system" } & Detail<null, null>
  | { "kind": "approval" } & Detail<ApprovalFacts, null>;

export type AnyItem = { "kind": "run" } & Item<RunFacts>
  | { "kind": "activity" } & Item<ActivityFacts>
  | { "kind": "message" } & Item<MessageFacts>
  | { "kind": "destination" } & Item<DestinationFacts>
  | { "kind": "order" } & Item<OrderFacts>
  | { "kind": "payment" } & Item<PaymentFacts>
  | { "kind": "finding" } & Item<FindingFacts>
  | { "kind": "pair" } & Item<PairFacts>
  | { "kind": "source" } & Item<SourceFacts>
  | { "kind": "alert" } & Item<AlertFacts>
  | { "kind": "bulk" } & Item<BulkFacts>
  | { "kind": "system" } & Item<null>
  | { "kind": "approval" } & Item<ApprovalFacts>;

/**
 * `message` is a sentence for a person, and names the cause.
 */
export type ApiError = { code: ErrorCode, message: string, };

export type ApprovalFacts = {
/**
 * What is asked for, which the approver must have the right to do.
 */
verb: Verb, kind: Kind, items: number, money: Array<Money>,
/**
 * The item that the command was sent to, its title then, and what the requester was told would happen.
 */
target_kind: Kind, target: string, subject: string, effect: string, asked_by: string, reason: string, expires_at: Timestamp, decided_by: string | null, decided_at: Timestamp | null, };

export type Attention = { groups: Array<Group>,
/**
 * Items in lesser groups, beyond the 40 that are given.
 */
more: number,
/**
 * Open alerts about something that no group holds.
 */
alerts: Array<Item<AlertFacts>>, };

export type BulkExample = { id: string, effect: string, };

export type BulkFacts = { verb: Verb, kind: Kind,
/**
 * The selection, in words.
 */
scope: string,
/**
 * A digest of the preview's `tag`.
 */
tag: string | null,
/**
 * The items that the preview fixed.
 */
total: number,
/**
 * The most that it gives back.
 */
refunds: Array<Money>,
/**
 * Selected, but not among the total, because the command does not apply to them.
 */
left_out: Array<Skipped>,
/**
 * More items matched than one bulk takes. Preview again afterwards for the rest.
 */
cut: boolean,
/**
 * Of the total, those that have had the command so far.
 */
applied: number,
/**
 * Of the total, those that had moved on when their turn came.
 */
skipped: Array<Skipped>, skipped_count: number, moved_at: Timestamp, };

export type BulkMore = {
/**
 * A few of its items, each with exactly what the command does to it.
 */
examples: Array<BulkExample>,
/**
 * Of the applied, those whose outside effect an agent has yet to carry out.
 */
under_way: number,
/**
 * Of the applied, those whose outside effect did not succeed.
 */
failed: number, };

/**
 * What an alert is about. People and channels choose theirs by it.
 */
export type Category = "agents"
  | "database"
  | "schedule"
  | "outbox"
  | "orders"
  | "payments"
  | "sources";

export type ChargePair = { stays: Item<PaymentFacts>, extra: Item<PaymentFacts>, };

export type Check = {
/**
 * Such as "Database" or "Destination invoicing".
 */
subject: string, result: CheckResult, finding: string,
/**
 * What to do. Only a check that passed has none.
 */
fix: string | null,
/**
 * Statements that do it, for the database in question.
 */
sql: string | null, };

export type CheckResult = "passed"
  | "warning"
  | "failed";

/**
 * Whatever is left unset is proposed, or asked about. An empty text says "none".
 */
export type Choices = { table: string, kind?: SourceKind, name?: string, columns: { [key in Field]?: string }, statuses: { [key in string]: Stage }, amount_unit?: AmountUnit, currency?: string, filter?: string, timezone?: string, link?: string,
/**
 * Lets Retry change a preset's table.
 */
allow_retry: boolean, };

export type ComingTime = { at: Timestamp,
/**
 * "tomorrow at 06:00 CET, in 15 hours".
 */
in_words: string, };

export type Command = { id: string, key: string, verb: Verb, kind: Kind, target: string, seen_version: number, reason: string, actor: string,
/**
 * The second person, if it needed one and got one.
 */
approved_by: string | null, at: Timestamp, state: CommandState, detail: string, outcome_at: Timestamp, };

/**
 * Narrows the audit log beyond what a `ListQuery` can say.
 */
export type CommandFilter = {
/**
 * Any part of the name, in any letter case.
 */
actor?: string | null, verb?: Verb | null, kind?: Kind | null, };

export type CommandReply = {
/**
 * The key had been used before, and nothing was done now.
 */
replayed: boolean,
/**
 * It was accepted, but no agent is running to carry it out.
 */
waits_for_agent: boolean, id: string, key: string, verb: Verb, kind: Kind, target: string, seen_version: number, reason: string, actor: string,
/**
 * The second person, if it needed one and got one.
 */
approved_by: string | null, at: Timestamp, state: CommandState, detail: string, outcome_at: Timestamp, };

export type CommandRequest = {
/**
 * Chosen by the caller, once for each decision. Sending it again has no further effect.
 */
key: string, verb: Verb, kind: Kind, id: string,
/**
 * The version that the operator saw. Without it, the command applies to the item as it is now.
 */
if_version: number | null, reason: string, };

export type CommandState = "awaiting_approval"
  | "accepted"
  | "done"
  | "refused"
  | "failed";

export type CsvPage = {
/**
 * The first page starts with the header.
 */
csv: string, rows: number, next: string | null, };

export type Delivery = { destination: string, state: MessageState, attempts: number, next_attempt_at: Timestamp | null, sent_at: Timestamp | null, last_error: string | null,
/**
 * The id of the message that holds its ordering key.
 */
waits_behind: string | null, };

/**
 * What the window has open, and what else it could open. With neither a profile nor the demo, it shows
 * the first-launch screen.
 */
export type Desk = {
/**
 * As it was when it was opened, whatever has happened to its file since.
 */
open: Profile | null,
/**
 * False until its database or server has been opened.
 */
started: boolean,
/**
 * Rises whenever another database or server takes the place of the last.
 */
opening: number, demo: boolean, profiles: Array<Profile>, };

export type DestinationFacts = { target: string, topics: Array<string>, max_per_second: number | null,
/**
 * Neither sent nor given up on.
 */
backlog: number,
/**
 * When the first message of the backlog was written.
 */
oldest_at: Timestamp | null,
/**
 * Over the last 5 to 10 seconds.
 */
in_per_second: number, out_per_second: number,
/**
 * At these rates. Absent when the backlog is not draining.
 */
drains_in_seconds: number | null, down_since: Timestamp | null,
/**
 * It is down for certain. Otherwise its messages may be the cause.
 */
unreachable: boolean, last_error: string | null, };

export type Detail<Facts, More> = { more: More,
/**
 * Oldest first, as are the commands.
 */
timeline: Array<Event>, commands: Array<Command>, id: string, state: string, tone: Tone,
/**
 * What it is.
 */
title: string,
/**
 * Why it is in this state, as a plain sentence.
 */
why: string | null,
/**
 * Its failure with ids and numbers normalised away, for grouping.
 */
cause: string | null, source: string,
/**
 * Rises with every change that could alter an operator's decision.
 */
version: number,
/**
 * When it was created or scheduled.
 */
at: Timestamp, actions: Array<Action>, facts: Facts, };

/**
 * The choice that settles a question.
 */
export type Doubt = "column"
  | "statuses"
  | "amount_unit"
  | "currency"
  | "filter"
  | "timezone";

/**
 * A form's contents. A secret that is left empty stays as it is.
 */
export type Draft = { name: string, production: boolean,
/**
 * Whether `address` is a team server's and `secret` its token, or a database's and its password.
 */
on_server: boolean,
/**
 * Empty, in a new profile: an embedded database of its own.
 */
address: string, secret: TypedSecret, stripe_key: TypedSecret, forget_stripe: boolean,
/**
 * Empty: the default. So for the other two, and for each threshold.
 */
stripe_address: string, order_metadata_key: string, thresholds: { [key in string]: string }, };

export type Engine = "sqlite"
  | "postgres";

export type Erasure = { orders: number, payments: number, messages: number,
/**
 * Reasons, errors, output and other text that mentioned the customer.
 */
mentions: number, };

/**
 * What a caller can act on. A refusal is an answer, not a fault.
 */
export type ErrorCode = "config"
  | "invalid"
  | "not_found"
  | "refused"
  | "signed_out"
  | "forbidden"
  | "limited"
  | "unreachable"
  | "schema"
  | "superseded"
  | "fault";

/**
 * One line of an item's timeline.
 */
export type Event = { at: Timestamp, tone: Tone, text: string, };

export type Exported = { "items": Kind }
  | { "commands": CommandFilter };

/**
 * A fault that the demo can switch on.
 */
export type Fault = { name: string, label: string,
/**
 * What happens, and where to watch it.
 */
description: string, on: boolean, };

/**
 * What a source's column can stand for.
 */
export type Field = "id"
  | "created_at"
  | "updated_at"
  | "status"
  | "done_at"
  | "error"
  | "attempts"
  | "next_attempt_at"
  | "topic"
  | "ordering_key"
  | "payload"
  | "amount"
  | "currency"
  | "email"
  | "payment_id";

export type FindingFacts = { finding: FindingKind, at_risk: Money | null,
/**
 * The charge that it is about: of a pair, the extra one.
 */
payment_id: string | null,
/**
 * Of a pair, the charge that stays.
 */
twin_id: string | null, order_id: string | null, };

export type FindingKind = "charged_twice"
  | "refund_failed"
  | "order_failed"
  | "no_order"
  | "unpaid"
  | "amount_differs"
  | "suspected_duplicate"
  | "few_match";

/**
 * The evidence.
 */
export type FindingMore = {
/**
 * Of a pair, the one that stays comes first.
 */
payments: Array<Item<PaymentFacts>>, orders: Array<Item<OrderFacts>>, };

export type Fixes = { actor: string, verb: Verb, kind: Kind,
/**
 * How many items it changed.
 */
count: number, last_at: Timestamp, };

export type FoundTable = { table: string,
/**
 * What it seems to hold, if that is anything that Unstuck watches.
 */
kind: SourceKind | null, preset: Preset | null,
/**
 * Recognised, not attached yet, and with no rival for being the table of orders.
 */
proposed: boolean, attached: boolean, };

/**
 * Items of one kind, in one state and place, with one cause.
 */
export type Group = {
/**
 * The same for as long as it is the same trouble.
 */
id: string, kind: Kind, state: string, tone: Tone, count: number,
/**
 * Such as "1,204 messages to invoicing are stuck".
 */
title: string,
/**
 * The cause, as it reads on the newest item.
 */
why: string, newest_id: string, newest_version: number, newest_at: Timestamp, at_risk: Array<Money>,
/**
 * As it stands on the newest item. For the whole group, preview its verb with `query`.
 */
recommended: Action | null, query: ListQuery, };

export type HealthReport = { from: Timestamp,
/**
 * Read afresh, so it is right even while no agent runs.
 */
now: Reading, trend: Trend | null,
/**
 * The length of a rollup, and of a slot of marks or resolutions.
 */
step_ms: number, slot_ms: number,
/**
 * Oldest first. Where one is missing, nobody watched.
 */
rollups: Array<Rollup>, resolutions: Array<Resolutions>, alerts: Array<Mark>, commands: Array<Mark>, fixes: Array<Fixes>, };

export type Identity = { name: string, role: TeamRole,
/**
 * They came to a server with a token, and not to the database itself.
 */
signed_in: boolean, };

export type Item<Facts> = { id: string, state: string, tone: Tone,
/**
 * What it is.
 */
title: string,
/**
 * Why it is in this state, as a plain sentence.
 */
why: string | null,
/**
 * Its failure with ids and numbers normalised away, for grouping.
 */
cause: string | null, source: string,
/**
 * Rises with every change that could alter an operator's decision.
 */
version: number,
/**
 * When it was created or scheduled.
 */
at: Timestamp, actions: Array<Action>, facts: Facts, };

export type Kind = "run"
  | "activity"
  | "message"
  | "destination"
  | "order"
  | "payment"
  | "finding"
  | "pair"
  | "alert"
  | "source"
  | "bulk"
  | "system"
  | "approval";

export type KindCounts = { kind: Kind, states: Array<StateCount>, };

export type Levels = {
/**
 * Messages that are neither sent nor given up on.
 */
backlog: number, oldest_seconds: number, failing_messages: number, failed_runs: number, stuck_orders: number, money_at_risk: Array<Money>, };

export type ListQuery = { state?: string | null,
/**
 * An item's `cause`, exactly. Empty asks for items that have none.
 */
cause?: string | null,
/**
 * A message's destination, a run's activity or an order's source.
 */
place?: string | null,
/**
 * An id, ordering key or email gives just what it names. Other text is looked for in any letter case.
 */
search?: string | null,
/**
 * Of the item's `at`. `from` is included, and `to` is not.
 */
from?: Timestamp | null, to?: Timestamp | null, limit?: number | null,
/**
 * The `next` of the page before.
 */
after?: string | null, };

export type Lookup = { state: LookupState,
/**
 * What that means for the answer, unless Stripe has answered.
 */
note: string | null, };

export type LookupState = "not_asked"
  | "asking"
  | "answered"
  | "failed"
  | "unavailable";

/**
 * The states that each count adds up, without the empty ones. Each is a list that a screen can open.
 */
export type Makeup = { backlog: Array<StateCount>, failing_messages: Array<StateCount>, failed_runs: Array<StateCount>, stuck_orders: Array<StateCount>, };

/**
 * The alerts that opened, or the commands that were sent, in one slot.
 */
export type Mark = { first_at: Timestamp, last_at: Timestamp, count: number,
/**
 * One of them, in words, and the item that it is about.
 */
label: string, kind: Kind, id: string, };

/**
 * Of the newest orders that are marked paid.
 */
export type Matching = { paid: number, matched: number, };

export type MessageFacts = { topic: string, ordering_key: string | null, deliveries: Array<Delivery>, origin: Origin | null, };

export type MessageMore = {
/**
 * As stored, up to 256 KiB.
 */
payload: string, payload_bytes: number, payload_cut: boolean, };

/**
 * Worst first. A message is in the worst state of its deliveries.
 */
export type MessageState = "stuck"
  | "unrouted"
  | "retrying"
  | "held"
  | "pending"
  | "failed"
  | "sent";

export type Money = {
/**
 * In Stripe's minor units. Show `text` instead.
 */
amount: number,
/**
 * In lower case.
 */
currency: string,
/**
 * Such as "$42.00", "¥4,200" or "KWD 4.200".
 */
text: string, };

export type OrderFacts = { amount: Money, email: string | null, flow: string,
/**
 * The step being done or undone.
 */
step: string | null, moved_at: Timestamp,
/**
 * Of the current step or undo.
 */
failed_attempts: number, next_attempt_at: Timestamp | null,
/**
 * The session, intent or charge that the shop recorded.
 */
payment_id: string | null, origin: Origin | null, };

export type OrderMore = { steps: Array<OrderStep>, payments: Array<Item<PaymentFacts>>, findings: Array<Item<FindingFacts>>, };

export type OrderStep = { name: string, state: StepState, };

/**
 * Where a mirrored item comes from.
 */
export type Origin = {
/**
 * The source's own id for it.
 */
id: string,
/**
 * As the source words it.
 */
status: string | null,
/**
 * Its page in the shop's own admin.
 */
link: string | null, handed_back: boolean,
/**
 * When its source was last read, if that is too long ago.
 */
stale_since: Timestamp | null, };

export type Overview = {
/**
 * The database's clock. Ages on screen are measured against it.
 */
now: Timestamp, counts: Array<KindCounts>, destinations: Array<Item<DestinationFacts>>,
/**
 * Captured money that is owed back or unfulfilled, one sum for each currency.
 */
money_at_risk: Array<Money>,
/**
 * Absent when no config has a `[stripe]` section.
 */
stripe: ProviderStatus | null,
/**
 * The live ones.
 */
agents: Array<Agent>, };

export type Page<T> = { items: Array<T>,
/**
 * Present when there may be more. A filtered page may be short, or empty, and still have it.
 */
next: string | null, };

export type PairFacts = { earlier: Item<PaymentFacts>, later: Item<PaymentFacts>, };

export type PaymentFacts = { amount: Money,
/**
 * Absent if nothing has been refunded.
 */
refunded: Money | null, email: string | null, name: string | null,
/**
 * Such as "Visa ending 4242".
 */
card: string | null,
/**
 * The order that it was matched to.
 */
order_id: string | null,
/**
 * The order that it names, which may not exist.
 */
order_ref: string | null, intent_id: string | null, role: Role,
/**
 * The charge that it repeats.
 */
twin_id: string | null, live: boolean, read_at: Timestamp, };

export type PaymentMore = { session_id: string | null, customer_id: string | null,
/**
 * The charges that its role rests on.
 */
related: Array<Item<PaymentFacts>>, };

export type Period = "hour"
  | "day"
  | "week"
  | "month"
  | "quarter";

export type Preset = "pg-boss"
  | "graphile-worker"
  | "procrastinate";

export type PreviewRow = { id: string, created_at: Timestamp | null, status: string | null,
/**
 * Absent while its status is not sorted.
 */
stage: Stage | null,
/**
 * An order's amount, or else the topic.
 */
what: string | null,
/**
 * An order's email address, or else the error.
 */
detail: string | null,
/**
 * Whether Stripe has its money. Absent if that is not known.
 */
has_payment: boolean | null, };

/**
 * Something that is wrong. Modules expose theirs, and `alerts` turns them into rows.
 */
export type Problem = {
/**
 * The same for as long as it is the same problem: `trouble:what`. Many items with one cause are
 * one problem.
 */
key: string, category: Category, severity: Severity, title: string,
/**
 * The cause, and what to do about it.
 */
detail: string,
/**
 * Where to look: a list, narrowed to a state or to one item.
 */
look_at: Kind | null, look_at_state: string | null, look_at_id: string | null,
/**
 * Rises when the problem happens anew while it lasts, so that people are told again.
 */
occasion: number, };

export type Profile = { file: string, name: string, production: boolean,
/**
 * Its database or its server, without the password. For a config with a mistake, the mistake.
 */
place: string, on_server: boolean, };

export type ProviderStatus = {
/**
 * Whether the money is real. Unknown until Stripe has been reached.
 */
live: boolean | null, account: string | null,
/**
 * Payments are up to date as of this time.
 */
swept_at: Timestamp | null,
/**
 * Every charge made since then is known.
 */
listed_from: Timestamp | null,
/**
 * From 0 to 100, while charges are being listed.
 */
listing_percent: number | null,
/**
 * Since the first one.
 */
reads: number, reads_per_month: number, trouble: string | null, };

/**
 * Something that a wrong guess would turn into wrong money or false alarms.
 */
export type Question = { about: Doubt,
/**
 * For a column, which.
 */
field: Field | null, text: string,
/**
 * The likeliest answer, for a person to confirm.
 */
suggestion: string | null, };

export type Reading = { at: Timestamp, levels: Levels, makeup: Makeup,
/**
 * Absent too where only its age is known.
 */
oldest_message: string | null, };

/**
 * The one command that the verdict calls for. Send it with the ticket's reference as its reason.
 */
export type Remedy = { kind: Kind, id: string, version: number, action: Action, };

export type Request = { "type": "whoami" }
  | { "type": "situation" }
  | { "type": "overview" }
  | { "type": "attention" }
  | { "type": "search", text: string, }
  | { "type": "preview", verb: Verb, kind: Kind, selection: Selection,
/**
 * For a caller that has to recognise the bulk later.
 */
tag?: string | null, }
  | { "type": "export", what: Exported, query: ListQuery, }
  | { "type": "list", kind: Kind, query: ListQuery, }
  | { "type": "counts", kind: Kind, }
  | { "type": "find", kind: Kind, ids: Array<string>, }
  | { "type": "show", kind: Kind, id: string, }
  | { "type": "command" } & CommandRequest
  | { "type": "find_command", key: string, }
  | { "type": "commands", query: ListQuery, filter?: CommandFilter | null, }
  | { "type": "agents" }
  | { "type": "health", period: Period, }
  | { "type": "timeline" } & TimelineQuery
  | { "type": "trigger", activity: string, time: string | null, }
  | { "type": "support" } & SupportQuery
  | { "type": "erase", email: string, reason: string, }
  | { "type": "start_agent" }
  | { "type": "set_fault", name: string, on: boolean, };

/**
 * The alerts that resolved in one slot.
 */
export type Resolutions = { at: Timestamp, count: number,
/**
 * How long their problems lasted, all together.
 */
total_ms: number, };

/**
 * Each variant answers the request of the same name.
 */
export type Response = { "type": "whoami", "data": Identity }
  | { "type": "situation", "data": Situation }
  | { "type": "overview", "data": Overview }
  | { "type": "attention", "data": Attention }
  | { "type": "search", "data": Array<AnyItem> }
  | { "type": "preview", "data": AnyDetail }
  | { "type": "export", "data": CsvPage }
  | { "type": "list", "data": Page<AnyItem> }
  | { "type": "counts", "data": Array<StateCount> }
  | { "type": "find", "data": Array<AnyItem> }
  | { "type": "show", "data": AnyDetail }
  | { "type": "command", "data": CommandReply }
  | { "type": "find_command", "data": Command | null }
  | { "type": "commands", "data": Page<Command> }
  | { "type": "agents", "data": Array<Agent> }
  | { "type": "health", "data": HealthReport }
  | { "type": "timeline", "data": Timeline }
  | { "type": "trigger", "data": TriggerReply }
  | { "type": "support", "data": SupportAnswer }
  | { "type": "erase", "data": Erasure }
  | { "type": "start_agent", "data": null }
  | { "type": "set_fault", "data": null };

export type Role = "unreviewed"
  | "unmatched"
  | "pays"
  | "keeper"
  | "extra"
  | "owed";

export type Rollup = { at: Timestamp,
/**
 * For how much of it an agent was running.
 */
watched_ms: number, delivered: number, peaks: Levels,
/**
 * Its last reading.
 */
last_at: Timestamp, last_backlog: number, };

export type RunBar = { id: string, state: RunState, tone: Tone, scheduled_at: Timestamp,
/**
 * Of the latest attempt. Absent if there has been none.
 */
started_at: Timestamp | null,
/**
 * Where that attempt's `max_run_time` falls.
 */
limit_at: Timestamp | null, ended_at: Timestamp | null, attempts: number, };

export type RunFacts = { activity: string, scheduled_at: Timestamp,
/**
 * It was started outside the schedule, and uses up no scheduled time.
 */
extra: boolean, attempts: number,
/**
 * The step that is under way, comes next, or came last.
 */
step: Step,
/**
 * Of the latest attempt, as is `limit_at`, its `max_run_time`.
 */
started_at: Timestamp | null, limit_at: Timestamp | null, ended_at: Timestamp | null, next_attempt_at: Timestamp | null, origin: Origin | null, };

export type RunMore = {
/**
 * The latest 50, oldest first.
 */
steps: Array<StepRecord>, };

export type RunState = "waiting"
  | "running"
  | "stopping"
  | "retrying"
  | "failed"
  | "interrupted"
  | "missed"
  | "stale"
  | "succeeded"
  | "skipped"
  | "given_up"
  | "compensated";

/**
 * All that the window learns of a secret.
 */
export type SecretState = { "is": "unset" }
  | { "is": "in_keychain" }
  | { "is": "in_environment", variable: string, }
  | { "is": "in_config" }
  | { "is": "missing", why: string, };

export type Seen = { id: string,
/**
 * The version that the operator saw. Without it, the item is taken as it is now.
 */
version: number | null, };

export type Selection = { "query": ListQuery }
  | { "items": Array<Seen> };

export type Settings = { profile: Profile, address: string, secret: SecretState,
/**
 * Absent when the profile does not use Stripe.
 */
stripe: StripeShown | null, thresholds: Array<Threshold>,
/**
 * Each by its name, with what it reads.
 */
sources: Array<[string, string]>, };

/**
 * In each, `new` says whether the draft is of a new profile or of the open one.
 */
export type SetupRequest = { "type": "desk" }
  | { "type": "open_demo" }
  | { "type": "open", file: string, }
  | { "type": "remove" }
  | { "type": "settings" }
  | { "type": "test", draft: Draft, new: boolean, }
  | { "type": "save", draft: Draft, new: boolean, }
  | { "type": "look", address: string, password: TypedSecret, profile: Draft | null, }
  | { "type": "study", choices: Choices, }
  | { "type": "attach", tables: Array<Choices>, }
  | { "type": "detach", source: string, }
  | { "type": "doctor" }
  | { "type": "needs_migration" }
  | { "type": "migrate", database: string, }
  | { "type": "pick_file" };

/**
 * Each variant answers the request of the same name.
 */
export type SetupResponse = { "type": "desk", "data": Desk }
  | { "type": "open_demo", "data": null }
  | { "type": "open", "data": null }
  | { "type": "remove", "data": null }
  | { "type": "settings", "data": Settings }
  | { "type": "test", "data": Array<Check> }
  | { "type": "save", "data": null }
  | { "type": "look", "data": Array<FoundTable> }
  | { "type": "study", "data": Study }
  | { "type": "attach", "data": null }
  | { "type": "detach", "data": null }
  | { "type": "doctor", "data": Array<Check> }
  | { "type": "needs_migration", "data": boolean }
  | { "type": "migrate", "data": null }
  | { "type": "pick_file", "data": string | null };

export type Severity = "warning"
  | "critical";

export type Situation = {
/**
 * Its address, without the password.
 */
database: string, engine: Engine,
/**
 * Problems that this process sees for itself. They last as long as their cause.
 */
local_alerts: Array<Problem>,
/**
 * The open alerts, newest first. Absent when the database cannot be read.
 */
alerts: Array<Item<AlertFacts>> | null,
/**
 * Whether everything is paused. Absent when the database cannot be read.
 */
system: Item<null> | null, agent_alive: boolean, can_start_agent: boolean,
/**
 * Present in the demo.
 */
faults: Array<Fault> | null, };

/**
 * Items that were passed over for one reason.
 */
export type Skipped = {
/**
 * As it was said of the first.
 */
why: string, count: number,
/**
 * The first 100.
 */
ids: Array<string>, };

export type SourceFacts = { holds: SourceKind, database: string,
/**
 * The table, the preset or "a query".
 */
reads: string, write_backs: Array<Verb>, read_at: Timestamp | null, stale_since: Timestamp | null, full_pass_at: Timestamp | null, unfinished: number,
/**
 * Of its unsent messages.
 */
oldest_at: Timestamp | null,
/**
 * Unfinished messages or runs from before `watch_from`, which are not mirrored. Null while unknown.
 */
older: number | null, unreadable: number, };

export type SourceKind = "orders"
  | "messages"
  | "runs";

export type SourceMore = {
/**
 * The first 50.
 */
unreadable: Array<Unreadable>, };

/**
 * What a source's status can mean.
 */
export type Stage = "open"
  | "running"
  | "paid"
  | "done"
  | "failed"
  | "cancelled";

export type StateCount = { state: string, tone: Tone, count: number, };

export type Status = {
/**
 * Empty for NULL.
 */
value: string,
/**
 * Among the newest.
 */
rows: number, stage: Stage | null, };

export type Step = "action"
  | "check"
  | "recheck"
  | "reconcile"
  | "fallback"
  | "undo";

export type StepOutcome = "done"
  | "failed"
  | "not_started"
  | "turned_away"
  | "interrupted"
  | "stalled"
  | "superseded";

export type StepRecord = { step: Step, attempt: number,
/**
 * An agent, or `unstuck wrap` on a host.
 */
runner: string, started_at: Timestamp,
/**
 * Absent while it runs, as is the outcome.
 */
ended_at: Timestamp | null, outcome: StepOutcome | null, detail: string,
/**
 * The start and the end of what it printed, or of the reply's body.
 */
output: string, refused_at: Timestamp | null,
/**
 * What it reported after it had been superseded.
 */
refused_result: string | null, };

export type StepState = "done"
  | "current"
  | "undoing"
  | "not_done";

export type StripeShown = { key: SecretState, live: boolean, address: string, order_metadata_key: string, };

export type Study = { table: string, name: string, kind: SourceKind, preset: Preset | null,
/**
 * Every column of the table.
 */
available: Array<string>,
/**
 * Every field that this kind has, with its column. None for a preset.
 */
columns: Array<[Field, string | null]>,
/**
 * What a status of this kind can mean.
 */
stages: Array<Stage>, statuses: Array<Status>, amount_unit: AmountUnit | null, amount_example: AmountExample | null, currency: string | null, filter: string | null,
/**
 * It cannot be attached while any is open.
 */
questions: Array<Question>,
/**
 * What was assumed, and why.
 */
notes: Array<string>, rows: Array<PreviewRow>, unreadable: Array<Unreadable>,
/**
 * Present for orders, when Stripe could be read.
 */
matching: Matching | null, };

export type SupportAnswer = {
/**
 * The only case's verdict, or that there are several customers or none.
 */
verdict: Verdict,
/**
 * What was searched, as a sentence.
 */
searched: string, stripe: Lookup,
/**
 * One for each customer, the most pressing first.
 */
cases: Array<SupportCase>,
/**
 * More customers match than are shown.
 */
more: boolean, };

export type SupportCase = { name: string | null, email: string | null, verdict: Verdict, remedy: Remedy | null, pair: ChargePair | null,
/**
 * Oldest first, as are the orders and the timeline.
 */
payments: Array<Item<PaymentFacts>>, orders: Array<Item<OrderFacts>>, findings: Array<Item<FindingFacts>>,
/**
 * Orders, charges, refunds and commands.
 */
timeline: Array<Event>, };

export type SupportQuery = {
/**
 * An email, a name, an order id, a payment id, a card's last four digits or an amount, or several.
 */
text: string,
/**
 * Also has an agent ask Stripe. Send the query again until `stripe.state` is no longer `asking`.
 * Leave it off while someone is still typing: it costs reads.
 */
ask_stripe: boolean, };

export type TeamRole = "viewer"
  | "support"
  | "on-call"
  | "admin"
  | "service";

export type Threshold = { key: string, label: string,
/**
 * Empty when the config leaves it at the default.
 */
value: string, default: string, };

export type Timeline = { now: Timestamp, from: Timestamp, until: Timestamp, rows: Array<TimelineRow>,
/**
 * The `after` for the next page of activities.
 */
next: string | null, };

export type TimelineQuery = {
/**
 * How far it reaches to either side of the database's now.
 */
seconds_back: number, seconds_ahead: number,
/**
 * Which activities: they come by name.
 */
activities: ListQuery, };

export type TimelineRow = { activity: Item<ActivityFacts>,
/**
 * Oldest first.
 */
runs: Array<RunBar>,
/**
 * Scheduled times that have no run yet. Those before now are overdue.
 */
coming: Array<Timestamp>,
/**
 * Set if there were too many to send: the runs before this, or the times after that, are left out.
 */
cut_before: Timestamp | null, cut_after: Timestamp | null, };

/**
 * A moment on the database's clock: milliseconds since 1970 in a column, RFC 3339 in JSON.
 */
export type Timestamp = string;

/**
 * What a state means for the operator. Screens take their colours from it.
 */
export type Tone = "good"
  | "busy"
  | "warn"
  | "bad"
  | "quiet";

export type Trend = {
/**
 * Negative while it drains, and zero while it holds steady.
 */
per_minute: number,
/**
 * At that pace. Absent unless it is draining.
 */
drains_in_seconds: number | null, };

export type TriggerReply = {
/**
 * That scheduled time had its run already.
 */
joined: boolean,
/**
 * What happened, as a sentence.
 */
detail: string,
/**
 * The run is to start, but no agent that has the activity is running.
 */
waits_for_agent: boolean, id: string, state: string, tone: Tone,
/**
 * What it is.
 */
title: string,
/**
 * Why it is in this state, as a plain sentence.
 */
why: string | null,
/**
 * Its failure with ids and numbers normalised away, for grouping.
 */
cause: string | null, source: string,
/**
 * Rises with every change that could alter an operator's decision.
 */
version: number,
/**
 * When it was created or scheduled.
 */
at: Timestamp, actions: Array<Action>, facts: RunFacts, };

/**
 * A secret that a person typed.
 */
export type TypedSecret = string;

export type Unreadable = { id: string, why: string, };

export type Verb = "retry"
  | "fail"
  | "compensate"
  | "reconcile"
  | "run"
  | "pause"
  | "resume"
  | "forget"
  | "acknowledge"
  | "snooze"
  | "finish"
  | "dismiss"
  | "pair"
  | "confirm"
  | "stop"
  | "note"
  | "approve"
  | "decline"
  | "erase";

export type Verdict = { kind: VerdictKind, tone: Tone,
/**
 * For support.
 */
headline: string,
/**
 * For the customer: plain text, to paste into the ticket.
 */
reply: string, };

/**
 * The most pressing first.
 */
export type VerdictKind = "charged_twice"
  | "refund_owed"
  | "two_orders"
  | "disputed"
  | "refunding"
  | "hold"
  | "already_refunded"
  | "charged_once"
  | "not_charged"
  | "unconfirmed"
  | "several_customers"
  | "nothing_found";
