import type { DetailOf } from "../../api/client";
import type { StepState, Tone } from "../../api/generated";
import { RelatedItems } from "../../lists/RelatedItems";
import { Fact, Facts, Section } from "../../parts/Facts";
import { countOf, label } from "../../parts/format";
import { ToneIcon } from "../../parts/State";
import { When } from "../../parts/Time";
import { OriginFacts } from "../sources/OriginFacts";
import { CustomerLink } from "./CustomerLink";

const STEP_TONES: Record<StepState, Tone> = {
  done: "good",
  current: "busy",
  undoing: "warn",
  not_done: "quiet",
};

export function OrderDetail({ item: { id, at, source, facts, more } }: { item: DetailOf<"order"> }) {
  return (
    <>
      <Facts>
        <OriginFacts source={source} origin={facts.origin} />
        <Fact name="Id">{id}</Fact>
        <Fact name="Customer">{facts.email && <CustomerLink email={facts.email} />}</Fact>
        <Fact name="Placed">
          <When at={at} />
        </Fact>
        <Fact name="Last moved">{facts.moved_at !== at && <When at={facts.moved_at} />}</Fact>
        <Fact name="Shop recorded">{facts.payment_id}</Fact>
        <Fact name="Failed">{facts.failed_attempts > 0 && countOf(facts.failed_attempts, "attempt")}</Fact>
        <Fact name="Next attempt">{facts.next_attempt_at && <When at={facts.next_attempt_at} />}</Fact>
      </Facts>
      {more.steps.length > 1 && (
        <Section title={`Steps of ${facts.flow}`}>
          <ol className="card entries">
            {more.steps.map(({ name, state }) => (
              <li key={name}>
                <header>
                  <span className="step">
                    <ToneIcon tone={STEP_TONES[state]} /> {name}
                  </span>
                  <span className="muted">{label(state)}</span>
                </header>
              </li>
            ))}
          </ol>
        </Section>
      )}
      <RelatedItems title="Findings" kind="finding" items={more.findings} />
      <RelatedItems title="Payments" kind="payment" items={more.payments} />
    </>
  );
}
