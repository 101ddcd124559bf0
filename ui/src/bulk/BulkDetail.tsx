import type { DetailOf } from "../api/client";
import type { BulkFacts, Item } from "../api/generated";
import { Fact, Facts, Section } from "../parts/Facts";
import { capital, count } from "../parts/format";
import { Note } from "../parts/Note";
import { Ago } from "../parts/Time";
import { Plan, Reasons } from "./Plan";

export function Progress({ bulk: { title, tone, facts } }: { bulk: Item<BulkFacts> }) {
  const reached = facts.applied + facts.skipped_count;
  return (
    <div
      className="meter"
      data-tone={tone}
      role="progressbar"
      aria-label={title}
      aria-valuemax={facts.total}
      aria-valuenow={reached}
    >
      <div style={{ width: `${(100 * reached) / facts.total}%` }} />
    </div>
  );
}

export function BulkDetail({ item }: { item: DetailOf<"bulk"> }) {
  const { state, facts, more } = item;
  if (state === "previewed") {
    const awaited = item.commands.find((command) => command.state === "awaiting_approval");
    return (
      <>
        {awaited && <Note tone="busy">{awaited.detail}</Note>}
        <Plan bulk={item} />
      </>
    );
  }
  const figures = {
    Applied: facts.applied,
    Skipped: facts.skipped_count,
    [state === "running" ? "To go" : "Not reached"]: facts.total - facts.applied - facts.skipped_count,
  };
  return (
    <>
      <div className="progress">
        <Progress bulk={item} />
        <dl className="figures">
          {Object.entries(figures).map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{count(value)}</dd>
            </div>
          ))}
        </dl>
      </div>
      {more.under_way > 0 && <Note tone="busy">An agent has yet to carry out {count(more.under_way)}.</Note>}
      {more.failed > 0 && (
        <Note tone="bad">{count(more.failed)} did not succeed. The command log says why, under Failed.</Note>
      )}
      {facts.cut && <Note tone="warn">More matched than one bulk takes. Preview again for the rest.</Note>}
      <Facts>
        <Fact name="Selection">{capital(facts.scope)}</Fact>
        <Fact name="Gives back">{facts.refunds.map(({ text }) => `up to ${text}`).join(" and ")}</Fact>
        <Fact name="Last moved">
          <Ago at={facts.moved_at} />
        </Fact>
      </Facts>
      {facts.skipped.length > 0 && (
        <Section title="Skipped when their turn came">
          <Reasons kind={facts.kind} reasons={facts.skipped} />
        </Section>
      )}
      {facts.left_out.length > 0 && (
        <Section title="Left out by the preview">
          <Reasons kind={facts.kind} reasons={facts.left_out} />
        </Section>
      )}
    </>
  );
}
