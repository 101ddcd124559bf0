// What a preview fixed.

import type { DetailOf } from "../api/client";
import type { Kind, Skipped } from "../api/generated";
import { capital, count, countOf } from "../parts/format";
import { ItemLink } from "../parts/ItemLink";

export const total = (reasons: Skipped[]) => reasons.reduce((sum, { count }) => sum + count, 0);

export function Plan({ bulk: { facts, more } }: { bulk: DetailOf<"bulk"> }) {
  const effects = [...new Map(more.examples.map((example) => [example.effect, example])).values()];
  const refunds = facts.refunds.map(({ text }) => text).join(" and ");
  return (
    <>
      <p className="muted">Selected: {facts.scope}</p>
      <dl className="figures">
        <div>
          <dt>{capital(facts.kind)}s</dt>
          <dd>{count(facts.total)}</dd>
        </div>
        <div>
          <dt>Left out</dt>
          <dd>{count(total(facts.left_out))}</dd>
        </div>
        <div>
          <dt>Money given back</dt>
          <dd>{refunds || "None"}</dd>
        </div>
      </dl>
      {effects.length > 0 && (
        <ul className="card entries" aria-label="What it does">
          {effects.map(({ id, effect }) => (
            <li key={id}>
              <p className="faint">{facts.total > 1 ? `To ${id}, for example` : `To ${id}`}</p>
              {effect}
            </li>
          ))}
        </ul>
      )}
      {facts.left_out.map(({ why, count }) => (
        <p key={why} className="muted">
          <strong>{countOf(count, facts.kind)} left out.</strong> {why}
        </p>
      ))}
    </>
  );
}

export function Reasons({ kind, reasons }: { kind: Kind; reasons: Skipped[] }) {
  return (
    <ul className="card entries">
      {reasons.map(({ why, count: all, ids }) => (
        <li key={why}>
          <details>
            <summary>
              <strong>{countOf(all, kind)}</strong> {why}
            </summary>
            {ids.map((id) => (
              <p key={id}>
                <ItemLink kind={kind} id={id} />
              </p>
            ))}
            {all > ids.length && <p className="faint">and {count(all - ids.length)} more</p>}
          </details>
        </li>
      ))}
    </ul>
  );
}
