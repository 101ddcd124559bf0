import type { DetailOf } from "../../api/client";
import { RelatedItems } from "../../lists/RelatedItems";
import { Fact, Facts, Section } from "../../parts/Facts";
import { capital } from "../../parts/format";

export function ActivityDetail({ item: { more } }: { item: DetailOf<"activity"> }) {
  return (
    <>
      <Facts>
        {more.settings.map(([name, value]) => (
          <Fact key={name} name={name}>
            {value}
          </Fact>
        ))}
      </Facts>
      {more.coming.length > 0 && (
        <Section title="Coming">
          <ul className="muted">
            {more.coming.map(({ at, in_words }) => (
              <li key={at}>{capital(in_words)}</li>
            ))}
          </ul>
        </Section>
      )}
      <RelatedItems title="Latest runs" kind="run" items={more.runs} />
    </>
  );
}
