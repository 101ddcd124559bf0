import { Fragment, useMemo, useState } from "react";

import type { HealthReport, Levels, Rollup, StateCount } from "../../api/generated";
import { href, type Screen } from "../../app/route";
import { compact, count, countOf, label, span } from "../../parts/format";
import { Chart, Charts } from "./Chart";
import { type Figure, stretchAt, stretches } from "./series";

const counted = (value: number): Figure => ({ value, text: count(value) });
const lasting = (millis: number): Figure => ({ value: millis, text: span(millis) });

function perMinute({ delivered, watched_ms }: Pick<Rollup, "delivered" | "watched_ms">): Figure {
  const value = watched_ms > 0 ? (delivered * 60_000) / watched_ms : 0;
  return { value, text: `${compact(value < 10 ? Math.round(value * 10) / 10 : Math.round(value))}/min` };
}

function draw(report: HealthReport) {
  const peaks = (read: (peaks: Levels) => Figure) => stretches(report, ({ peaks }) => read(peaks));
  const levels = [report.now.levels, ...report.rollups.map(({ peaks }) => peaks)];
  const currencies = new Set(
    levels.flatMap(({ money_at_risk }) => money_at_risk.map(({ currency }) => currency)),
  );
  const money = (currency: string) => (peaks: Levels) => {
    const sum = peaks.money_at_risk.find((each) => each.currency === currency);
    return { value: sum?.amount ?? 0, text: sum?.text ?? "None" };
  };
  return {
    backlog: peaks(({ backlog }) => counted(backlog)),
    oldest: peaks(({ oldest_seconds }) => lasting(oldest_seconds * 1000)),
    throughput: stretches(report, perMinute),
    failing_messages: peaks(({ failing_messages }) => counted(failing_messages)),
    failed_runs: peaks(({ failed_runs }) => counted(failed_runs)),
    stuck_orders: peaks(({ stuck_orders }) => counted(stuck_orders)),
    // Currencies are never added up, so each has a chart.
    money: (currencies.size > 0 ? [...currencies].sort() : [""]).map((currency) => ({
      currency,
      now: money(currency)(report.now.levels),
      stretches: peaks(money(currency)),
    })),
    resolving: report.resolutions.map(({ at, count, total_ms }) => ({
      ...stretchAt(report, at, report.slot_ms),
      ...lasting(total_ms / count),
    })),
  };
}

const total = <T,>(all: T[], read: (each: T) => number) => all.reduce((sum, each) => sum + read(each), 0);

export function Figures({ report }: { report: HealthReport }) {
  const [pointed, point] = useState<number | null>(null);
  const drawn = useMemo(() => draw(report), [report]);
  const { from, rollups, resolutions } = report;
  const { levels, makeup, oldest_message } = report.now;
  const delivered = total(rollups, (each) => each.delivered);
  const resolved = total(resolutions, (each) => each.count);
  const inStates = (name: string, screen: Screen, figure: keyof typeof makeup, none: string) => {
    const states = makeup[figure];
    const first = figure === "backlog";
    const opened = first ? states.toSorted((a, b) => b.count - a.count)[0] : states[0];
    return (
      <Chart
        {...{ name, first }}
        figure={count(levels[figure])}
        to={{ screen, state: opened?.state }}
        tone={first ? undefined : states[0]?.tone}
        stretches={drawn[figure]}
      >
        {states.length > 0 ? <States screen={screen} states={states} /> : none}
      </Chart>
    );
  };

  return (
    <Charts value={{ report, pointed, point }}>
      <div className="charts">
        {inStates("Backlog", "outbox", "backlog", "Nothing waits")}
        <Chart
          name="Oldest message"
          figure={levels.backlog === 0 ? "None" : span(levels.oldest_seconds * 1000)}
          to={
            oldest_message === null
              ? { screen: "outbox" }
              : { screen: "outbox", kind: "message", id: oldest_message }
          }
          stretches={drawn.oldest}
        >
          {levels.backlog === 0 ? "Nothing waits" : "And still waiting"}
        </Chart>
        <Chart
          name="Throughput"
          figure={perMinute({ delivered, watched_ms: total(rollups, (each) => each.watched_ms) }).text}
          to={{ screen: "outbox", state: "sent", from }}
          stretches={drawn.throughput}
        >
          {count(delivered)} delivered in this period
        </Chart>
        {inStates("Failing messages", "outbox", "failing_messages", "None is failing")}
        {inStates("Failed runs", "schedule", "failed_runs", "None needs a person")}
        {inStates("Stuck orders", "orders", "stuck_orders", "None is stuck")}
        {drawn.money.map(({ currency, now, stretches }) => (
          <Chart
            key={currency}
            name={drawn.money.length > 1 ? `Money at risk, ${currency.toUpperCase()}` : "Money at risk"}
            figure={now.text}
            to={{ screen: "findings", state: "open" }}
            tone={now.value > 0 ? "bad" : undefined}
            stretches={stretches}
          >
            In{" "}
            <a className="link" href={href({ screen: "findings", state: "open" })}>
              findings
            </a>{" "}
            and{" "}
            <a
              className="link"
              href={href({ screen: "orders", state: makeup.stuck_orders[0]?.state ?? "compensating" })}
            >
              unfinished orders
            </a>
          </Chart>
        ))}
        <Chart
          name="Time to resolve"
          figure={resolved > 0 ? span(total(resolutions, (each) => each.total_ms) / resolved) : "–"}
          to={{ screen: "alerts", state: "resolved" }}
          stretches={drawn.resolving}
        >
          {resolved > 0 ? `On average, over ${countOf(resolved, "alert")}` : "No alert was resolved"}
        </Chart>
      </div>
    </Charts>
  );
}

function States({ screen, states }: { screen: Screen; states: StateCount[] }) {
  return states.map(({ state, count: number }, index) => (
    <Fragment key={state}>
      {index > 0 && ", "}
      <a className="link" href={href({ screen, state })}>
        {count(number)} {label(state).toLowerCase()}
      </a>
    </Fragment>
  ));
}
