import { BellOff, CircleCheck, Telescope } from "lucide-react";
import type { ReactNode } from "react";

import type { AlertFacts, Attention as Answer, Group, Item, Overview, Tone } from "../../api/generated";
import { useSituation } from "../../api/queries";
import { go, href, openItem, routeTo, useRoute } from "../../app/route";
import { ActionButton } from "../../commands/ActionButton";
import { useChoose, usePropose } from "../../commands/decision";
import { routeOf } from "../../lists/query";
import { count, countOf, label } from "../../parts/format";
import { useKeys } from "../../parts/keys";
import { Empty } from "../../parts/Placeholder";
import { ToneIcon } from "../../parts/State";
import { Ago } from "../../parts/Time";
import { inState } from "./counts";

const MOST_ALERTS = 12;

/** Moves the focus from problem to problem. */
const step = (by: number) => () => {
  const rows = [...document.querySelectorAll("main .problem")];
  const here = rows.findIndex((row) => row.matches(":focus-within"));
  rows[here < 0 ? 0 : here + by]?.querySelector<HTMLElement>(".opener")?.focus();
};

export function Attention({ attention, overview }: { attention: Answer; overview: Overview }) {
  const agentAlive = useSituation().data?.agent_alive;
  const open = useRoute().id !== undefined;
  const { groups, alerts, more } = attention;
  useKeys({
    j: step(1),
    ArrowDown: step(1),
    k: step(-1),
    ArrowUp: step(-1),
    ".": open
      ? undefined
      : () => document.querySelector<HTMLElement>(".problem:focus-within > .button")?.click(),
  });

  // With no agent, an empty list proves nothing.
  if (groups.length + alerts.length === 0) return agentAlive && <Calm overview={overview} />;
  const shown = alerts
    .toSorted((a, b) => Number(b.tone === "bad") - Number(a.tone === "bad"))
    .slice(0, MOST_ALERTS);
  const rows = [
    ...groups.map((group) => ({ tone: group.tone, row: <GroupRow key={group.id} group={group} /> })),
    ...shown.map((alert) => ({
      tone: alert.tone,
      row: <AlertRow key={`alert ${alert.id}`} alert={alert} />,
    })),
  ].sort((a, b) => Number(b.tone === "bad") - Number(a.tone === "bad"));
  return (
    <ul className="card" aria-label="Problems">
      {rows.map(({ row }) => row)}
      {more > 0 && (
        <li className="rest">{countOf(more, "more item")} in smaller groups, on their own screens</li>
      )}
      {alerts.length > shown.length && (
        <li className="rest">
          <a className="link" href={href({ screen: "alerts", state: "open" })}>
            Show all open alerts
          </a>
        </li>
      )}
    </ul>
  );
}

function Calm({ overview }: { overview: Overview }) {
  const hasWork = overview.counts.some(
    ({ kind, states }) => kind !== "alert" && states.some(({ count }) => count > 0),
  );
  const lasting = ["acknowledged", "snoozed"].some((state) => inState(overview, "alert", state) > 0);
  return (
    <div className="card calm" data-tone={hasWork && !lasting ? "good" : "quiet"}>
      {hasWork || overview.stripe ? (
        <Empty
          icon={CircleCheck}
          title={lasting ? "Nothing new needs attention" : "Nothing needs attention"}
        />
      ) : (
        <Empty icon={Telescope} title="Nothing to watch yet">
          <p>
            Connect Stripe or attach your tables in Settings, or add destinations and activities to{" "}
            <code>unstuck.toml</code>.
          </p>
        </Empty>
      )}
    </div>
  );
}

function GroupRow({ group }: { group: Group }) {
  const propose = usePropose();
  const { kind, title, why, tone, state, query, recommended: action } = group;
  const only = group.count === 1 && {
    id: group.newest_id,
    version: group.newest_version,
    title,
    tone,
    state,
  };
  const atRisk = group.at_risk.map(({ text }) => text).join(" and ");
  return (
    <Problem
      {...{ tone, title, why }}
      context={atRisk && `${atRisk} at risk`}
      at={group.newest_at}
      onOpen={() => (only ? openItem(kind, only.id) : go(routeOf(kind, query)))}
    >
      {action && only && <ActionButton kind={kind} item={only} action={action} small />}
      {action && !only && (
        <button
          className="button small"
          title={action.allowed ? "Shows a preview first" : action.explanation}
          disabled={!action.allowed}
          onClick={() => propose({ verb: action.verb, kind, selection: { query } })}
        >
          {action.refunds.length > 0 ? "Refund" : label(action.verb)} all {count(group.count)}…
        </button>
      )}
    </Problem>
  );
}

function AlertRow({ alert }: { alert: Item<AlertFacts> }) {
  const choose = useChoose();
  const { look_at: kind, look_at_id: id } = alert.facts;
  const place = routeTo(alert.facts);
  const acknowledge = alert.actions.find((action) => action.verb === "acknowledge" && action.allowed);
  const show = () => {
    if (kind && id !== null) openItem(kind, id);
    else if (place) go(place);
    else openItem("alert", alert.id);
  };
  return (
    <Problem tone={alert.tone} title={alert.title} why={alert.why} at={alert.at} onOpen={show}>
      {acknowledge && (
        <button
          className="button small plain"
          onClick={() => choose({ kind: "alert", item: alert, action: acknowledge })}
        >
          <BellOff aria-hidden /> {acknowledge.label}
        </button>
      )}
    </Problem>
  );
}

interface Props {
  tone: Tone;
  title: string;
  context?: string;
  why: string | null;
  at: string;
  onOpen: () => void;
  children: ReactNode;
}

function Problem({ tone, title, context, why, at, onOpen, children }: Props) {
  return (
    <li className="problem">
      <ToneIcon tone={tone} />
      <button className="opener" onClick={onOpen}>
        <strong>{title}</strong> {context && <span className="faint">{context}</span>}
        <span className="muted">{why}</span>
      </button>
      {children}
      <Ago at={at} />
    </li>
  );
}
