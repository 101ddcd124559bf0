//! What needs a person, and how much money hangs on it.

use super::findings::{FindingKind, FindingState};
use super::order::{Order, OrderState};
use super::plan::Plans;
use super::table;
use crate::Result;
use crate::cause::{count_of, readable};
use crate::item::{Category, Kind, Problem, Severity, tally};
use crate::money::Money;
use crate::payments::{self};
use crate::store::{Db, sql};

/// An order that has just gone quiet is most often an abandoned cart, which its first check will show.
const AWAITS_FIRST_CHECK: &str = "check_at IS NOT NULL AND check_at BETWEEN @now - 30000 AND @now";
const MOST_FLOWS: usize = 100;

pub async fn problems(db: &mut Db) -> Result<Vec<Problem>> {
    let mut problems = Vec::from_iter(Category::Payments.of(payments::problems(db).await?));
    problems.extend(Category::Orders.of(stuck(db, OrderState::Stuck).await?));
    problems.extend(Category::Orders.of(stuck(db, OrderState::UndoStuck).await?));
    problems.extend(Category::Payments.of(findings(db).await?));
    problems.extend(Category::Orders.of(unknown_flows(db).await?));
    Ok(problems)
}

/// Captured money that is owed back or unfulfilled, each charge counted once.
pub async fn money_at_risk(db: &mut Db) -> Result<Vec<Money>> {
    let sums = sql("SELECT CAST(sum(amount) AS BIGINT), currency FROM (
           SELECT max(amount) AS amount, currency FROM (
             SELECT payment_id AS id, at_risk AS amount, currency FROM unstuck_findings
               WHERE state IN ('open', 'fixing') AND payment_id IS NOT NULL
             UNION ALL
             SELECT p.id, p.kept, p.currency FROM unstuck_orders o JOIN unstuck_payments p ON p.order_id = o.id
               WHERE o.state IN ('stuck', 'compensating', 'undo_stuck')
           ) AS claims GROUP BY id, currency
         ) AS charges GROUP BY currency");
    let sums: Vec<(i64, String)> = sums.all(db).await?;
    Ok(Money::totals(sums.iter().map(|(amount, currency)| (*amount, &**currency))))
}

/// The open findings of one `cause`: what to call that many, and their money at risk.
pub async fn open_findings(db: &mut Db, cause: &str, count: i64) -> Result<(String, Vec<Money>)> {
    let kind: FindingKind = cause.replace(' ', "_").parse()?;
    let sums = sql("SELECT CAST(sum(at_risk) AS BIGINT), currency FROM unstuck_findings
                    WHERE state = 'open' AND kind = $1 GROUP BY currency");
    let sums: Vec<(i64, String)> = sums.bind(kind).all(db).await?;
    Ok((kind.counted(count), Money::totals(sums.iter().map(|(amount, currency)| (*amount, &**currency)))))
}

async fn stuck(db: &mut Db, state: OrderState) -> Result<Option<Problem>> {
    let condition = format!("state = $1 AND NOT ({AWAITS_FIRST_CHECK})");
    let oldest = table::matching(&format!("{condition} ORDER BY created_at, id LIMIT 1")).bind(state);
    let Some(oldest) = oldest.optional::<Order>(db).await? else { return Ok(None) };
    let all = tally::by_state::<OrderState>(db, Kind::Order).await?.into_iter().find(|row| row.0 == state);
    let unchecked = sql(format!("SELECT state FROM unstuck_orders WHERE {AWAITS_FIRST_CHECK}"))
        .values::<OrderState>(db)
        .await?;
    let count =
        (all.map_or(0, |row| row.1) - unchecked.iter().filter(|each| **each == state).count() as i64).max(1);
    let (orders, verb) = (count_of(count, "order"), if count == 1 { "is" } else { "are" });
    let (severity, title) = match state {
        OrderState::Stuck => (Severity::Warning, format!("{orders} {verb} stuck")),
        _ => (Severity::Critical, format!("{orders} cannot be undone without a person")),
    };
    let detail = format!("Order {}: {}", readable(&oldest.id), oldest.progress.why.unwrap_or_default());
    Ok(Some(
        Problem::new(format!("orders:{state}"), severity, title, detail)
            .affecting(count)
            .about_state(Kind::Order, state),
    ))
}

async fn findings(db: &mut Db) -> Result<Vec<Problem>> {
    let open = sql("SELECT f.kind, kinds.count, f.id, f.sentence, f.advice FROM unstuck_findings f JOIN
           (SELECT max(id) AS id, count(*) AS count FROM unstuck_findings WHERE state = 'open' GROUP BY kind) AS kinds
           ON kinds.id = f.id");
    let problem = |(kind, count, id, sentence, advice): (FindingKind, i64, i64, String, String)| {
        let title = kind.counted(count);
        let severity = if kind.is_certain() { Severity::Critical } else { Severity::Warning };
        let problem =
            Problem::new(format!("findings:{kind}"), severity, title, format!("{sentence} {advice}"))
                .on_occasion(id);
        if count == 1 {
            problem.about_item(Kind::Finding, id.to_string())
        } else {
            problem.about_state(Kind::Finding, FindingState::Open)
        }
    };
    Ok(open.all(db).await?.into_iter().map(problem).collect())
}

/// Hops through the index from flow to flow, since a backlog can be long.
async fn unknown_flows(db: &mut Db) -> Result<Vec<Problem>> {
    let next = |comparison| {
        format!(
            "SELECT flow FROM unstuck_orders WHERE due_at IS NOT NULL AND flow {comparison} $1 ORDER BY flow LIMIT 1"
        )
    };
    let mut flows: Vec<String> = sql(next(">=")).bind("").values(db).await?;
    while let Some(last) = flows.last().filter(|_| flows.len() < MOST_FLOWS) {
        let Some(flow) = sql(next(">")).bind(last).optional_value(db).await? else { break };
        flows.push(flow);
    }
    if flows.is_empty() {
        return Ok(Vec::new());
    }
    let plans = Plans::load(db).await?;
    let problem = |flow: &String| {
        let (title, detail) = (
            format!("Orders name the flow `{}`, which no config has", readable(flow)),
            "They wait. Add a [[flow]] of exactly that name, or correct their `flow` column.",
        );
        Problem::new(format!("unknown-flow:{}", readable(flow)), Severity::Critical, title, detail)
            .about_state(Kind::Order, OrderState::Open)
    };
    Ok(flows.iter().filter(|flow| plans.of(flow).steps.is_empty()).map(problem).collect())
}
