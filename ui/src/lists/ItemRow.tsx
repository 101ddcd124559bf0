import type { ReactNode } from "react";

import type { AnyItem } from "../api/generated";
import { openItem } from "../app/route";
import { countOf, elapsed } from "../parts/format";
import { type Pick, Row } from "./Row";

export function ItemRow({ item, pick, children }: { item: AnyItem; pick?: Pick; children?: ReactNode }) {
  const { kind, id, tone, state, title, why, at } = item;
  return (
    <Row {...{ tone, state, title, why, at, pick }} context={context(item)} onOpen={() => openItem(kind, id)}>
      {children}
    </Row>
  );
}

/** What tells an item from others with its title. */
export function context(item: AnyItem): string | null {
  if (item.kind === "source") return `${item.facts.holds} from ${item.facts.reads}`;
  if (item.kind === "message" && item.facts.origin) return item.id;
  switch (item.kind) {
    case "order":
      return item.id;
    case "payment":
      return item.facts.card;
    case "run": {
      const { started_at, ended_at, attempts } = item.facts;
      const took = started_at && ended_at && elapsed(Date.parse(ended_at) - Date.parse(started_at));
      return [took, attempts > 1 && countOf(attempts, "attempt")].filter(Boolean).join(", ");
    }
    default:
      return null;
  }
}
