import type { ReactNode } from "react";

import type { Kind, Overview, Tone } from "../../api/generated";
import { HOMES, href, type Route } from "../../app/route";
import { count, countOf, label } from "../../parts/format";
import { ToneIcon } from "../../parts/State";
import { Age } from "../../parts/Time";
import { useSources } from "../sources/useSources";
import { inState, inTones, worstState } from "./counts";

export function Tiles({ overview }: { overview: Overview }) {
  const { destinations, agents } = overview;
  const queues = [...destinations, ...useSources()];
  const [oldest] = queues.flatMap(({ facts }) => facts.oldest_at ?? []).sort();
  return (
    <div className="card strip-of-tiles">
      <MoneyAtRisk overview={overview} />
      <KindTile overview={overview} kind="order" name="Orders in trouble" counted={["bad", "warn"]}>
        {count(inTones(overview, "order", "busy"))} under way
      </KindTile>
      <KindTile overview={overview} kind="run" name="Runs in trouble" counted={["bad", "warn"]}>
        {count(inState(overview, "run", "running"))} running now
      </KindTile>
      <KindTile overview={overview} kind="message" name="Outbox backlog" counted={["bad", "warn", "busy"]}>
        None in trouble
      </KindTile>
      <Tile name="Oldest message" figure={oldest ? <Age at={oldest} /> : "–"} to={{ screen: "outbox" }}>
        {oldest
          ? `For ${queues.find(({ facts }) => facts.oldest_at === oldest)?.title ?? ""}`
          : "Nothing waits"}
      </Tile>
      <Tile
        name="Agents alive"
        figure={agents.length}
        to={{ screen: "agents" }}
        tone={agents.length ? undefined : "bad"}
      >
        {agents.map(({ name }) => name).join(", ") || "Nothing is being done"}
      </Tile>
    </div>
  );
}

function MoneyAtRisk({ overview }: { overview: Overview }) {
  if (!overview.stripe) {
    return (
      <Tile name="Money at risk" figure="–" to={{ screen: "payments" }}>
        Stripe is not connected
      </Tile>
    );
  }
  // Currencies are never added up.
  const [first = "None", ...others] = overview.money_at_risk.map(({ text }) => text);
  const open = worstState(overview, "finding");
  return (
    <Tile
      name="Money at risk"
      figure={first}
      to={{ screen: "findings", state: open?.state }}
      tone={open?.tone}
    >
      {others.length > 0
        ? `and ${others.join(", ")}`
        : open
          ? countOf(open.count, "open finding")
          : overview.money_at_risk.length > 0
            ? "In refunds or unfinished orders"
            : "No open findings"}
    </Tile>
  );
}

interface KindProps {
  overview: Overview;
  kind: Kind;
  name: string;
  counted: Tone[];
  /** What to say when none is in trouble. */
  children: ReactNode;
}

function KindTile({ overview, kind, name, counted, children }: KindProps) {
  const worst = worstState(overview, kind);
  const figure = count(inTones(overview, kind, ...counted));
  return (
    <Tile name={name} figure={figure} to={{ screen: HOMES[kind], state: worst?.state }} tone={worst?.tone}>
      {worst ? `${count(worst.count)} ${label(worst.state).toLowerCase()}` : children}
    </Tile>
  );
}

interface Props {
  name: string;
  figure: ReactNode;
  to: Route;
  tone?: Tone;
  children: ReactNode;
}

function Tile({ name, figure, to, tone, children }: Props) {
  return (
    <a className="tile" href={href(to)}>
      <span className="name">{name}</span>
      <span className="figure">{figure}</span>
      <span className="remark">
        {tone && <ToneIcon tone={tone} />}
        {children}
      </span>
    </a>
  );
}
