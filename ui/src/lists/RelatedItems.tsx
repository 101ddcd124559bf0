import type { ReactNode } from "react";

import type { ItemOf } from "../api/client";
import type { AnyItem, Kind } from "../api/generated";
import { Section } from "../parts/Facts";
import { ItemRow } from "./ItemRow";

interface Props<K extends Kind> {
  title: string;
  kind: K;
  items: Omit<ItemOf<K>, "kind">[];
  button?: (item: Omit<ItemOf<K>, "kind">) => ReactNode;
}

/** A short list inside a page or the detail pane. It is left out when it is empty. */
export function RelatedItems<K extends Kind>({ title, kind, items, button }: Props<K>) {
  if (items.length === 0) return null;
  return (
    <Section title={title}>
      <ul className="card">
        {items.map((item) => {
          const tagged = { ...item, kind } as unknown as AnyItem;
          return (
            <li key={tagged.id}>
              <ItemRow item={tagged}>{button?.(item)}</ItemRow>
            </li>
          );
        })}
      </ul>
    </Section>
  );
}
