import type { AlertFacts, Item } from "../api/generated";
import { ActionButton } from "../commands/ActionButton";
import { countOf } from "../parts/format";
import { ToneIcon } from "../parts/State";
import { worstFirst } from "../screens/alerts/order";
import { href, routeTo } from "./route";

/** Keeps open alerts in sight. It is at the foot of the window, so that a new one moves nothing. */
export function AlertStrip({ alerts }: { alerts: Item<AlertFacts>[] }) {
  const [worst, ...others] = worstFirst(alerts);
  if (!worst) return null;
  const place = routeTo(worst.facts) ?? { screen: "alerts", kind: "alert", id: worst.id };
  return (
    <section className="banner strip" aria-label="Open alerts">
      <ToneIcon tone={worst.tone} />
      <p title={worst.facts.detail}>
        <strong aria-live="polite">{worst.title}</strong> {worst.facts.detail}
      </p>
      {others.length > 0 && (
        <a className="link" href={href({ screen: "alerts", state: "open" })}>
          {countOf(others.length, "more alert")}
        </a>
      )}
      <a className="button small" href={href(place)}>
        Show
      </a>
      {worst.actions.map((action) => (
        <ActionButton key={action.verb} kind="alert" item={worst} action={action} small />
      ))}
    </section>
  );
}
