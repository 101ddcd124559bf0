import type { AnyItem } from "../api/generated";
import { Section } from "../parts/Facts";
import { ItemRow } from "./ItemRow";

/** A short list inside a page or the detail pane. It is left out when it is empty. */
export function RelatedItems({ title, items }: { title: string; items: AnyItem[] }) {
  if (items.length === 0) return null;
  return (
    <Section title={title}>
      <ul className="card related">
        {items.map((item) => (
          <li key={item.id}>
            <ItemRow item={item} />
          </li>
        ))}
      </ul>
    </Section>
  );
}
