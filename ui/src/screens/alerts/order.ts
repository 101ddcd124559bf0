import type { AlertFacts, Item } from "../../api/generated";

/** Critical alerts first, and otherwise in the order given. */
export const worstFirst = (alerts: Item<AlertFacts>[]) =>
  alerts.toSorted(
    (a, b) => Number(b.facts.severity === "critical") - Number(a.facts.severity === "critical"),
  );
