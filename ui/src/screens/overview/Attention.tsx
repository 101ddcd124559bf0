import { BellOff, CircleCheck, Telescope } from "lucide-react";

import type { AlertFacts, Item, Overview } from "../../api/generated";
import { useLive, useSituation } from "../../api/queries";
import { go, href, openItem, routeTo } from "../../app/route";
import { ActionButton } from "../../commands/ActionButton";
import { useChoose } from "../../commands/decision";
import { Section } from "../../parts/Facts";
import { countOf } from "../../parts/format";
import { Empty } from "../../parts/Placeholder";
import { ToneIcon } from "../../parts/State";
import { Ago } from "../../parts/Time";
import { worstFirst } from "../alerts/order";
import { inState } from "./counts";

const MOST_SHOWN = 8;

export function Attention({ overview }: { overview: Overview }) {
  const situation = useSituation().data;
  const acknowledged = inState(overview, "alert", "acknowledged");
  // With no database or no agent, an empty list proves nothing.
  if (!situation?.alerts || (situation.alerts.length === 0 && !situation.agent_alive)) return null;

  const lasting = acknowledged > 0 && (
    <a className="link" href={href({ screen: "alerts", state: "acknowledged" })}>
      {countOf(acknowledged, "acknowledged alert")}, not yet resolved
    </a>
  );
  return (
    <Section title="Needs attention" aside={lasting}>
      <div className="card">
        {situation.alerts.length === 0 && <Calm overview={overview} />}
        {worstFirst(situation.alerts)
          .slice(0, MOST_SHOWN)
          .map((alert) => (
            <Problem key={alert.id} alert={alert} />
          ))}
        {situation.alerts.length > MOST_SHOWN && (
          <a className="problem muted" href={href({ screen: "alerts", state: "open" })}>
            Show all {countOf(inState(overview, "alert", "open"), "open alert")}
          </a>
        )}
      </div>
    </Section>
  );
}

function Calm({ overview: { counts, stripe } }: { overview: Overview }) {
  const hasWork = counts.some(
    ({ kind, states }) => kind !== "alert" && states.some(({ count }) => count > 0),
  );
  if (hasWork || stripe) return <Empty icon={CircleCheck} title="No open alerts" />;
  return (
    <Empty icon={Telescope} title="Nothing to watch yet">
      <p>
        Add destinations, activities or Stripe to <code>unstuck.toml</code>, and start Unstuck again. To look
        around first, run <code>unstuck-desktop --demo</code>.
      </p>
    </Empty>
  );
}

function Problem({ alert }: { alert: Item<AlertFacts> }) {
  const choose = useChoose();
  const item = useOnlyItem(alert.facts);
  const place = routeTo(alert.facts);
  const remedy = item?.actions.find((action) => action.recommended);
  const show = () => {
    if (item) openItem(item.kind, item.id);
    else if (place) go(place);
    else openItem("alert", alert.id);
  };
  return (
    <div className="problem">
      <ToneIcon tone={alert.tone} />
      <button className="opener" onClick={show}>
        <strong>{alert.title}</strong>
        <span className="muted">{alert.why}</span>
      </button>
      {item && remedy && <ActionButton kind={item.kind} item={item} action={remedy} small />}
      <Ago at={alert.at} />
      {alert.actions.map((action) => (
        <button
          key={action.verb}
          className="icon-button"
          title={action.label}
          aria-label={action.label}
          onClick={() => choose({ kind: "alert", item: alert, action })}
        >
          <BellOff aria-hidden />
        </button>
      ))}
    </div>
  );
}

/** The item that a problem is about, unless there are several. */
function useOnlyItem({ look_at, look_at_state: state, look_at_id: id }: AlertFacts) {
  const kind = look_at ?? "alert";
  const named = useLive({ type: "find", kind, ids: [id ?? ""] }, { enabled: id !== null }).data;
  const listed = useLive(
    { type: "list", kind, query: { state, limit: 2 } },
    { enabled: state !== null },
  ).data;
  const items = named ?? listed?.items;
  return items?.length === 1 ? items[0] : undefined;
}
