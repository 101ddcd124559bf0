import type { DetailOf } from "../../api/client";
import type { Delivery } from "../../api/generated";
import { Fact, Facts, Section } from "../../parts/Facts";
import { count, countOf, label } from "../../parts/format";
import { ItemLink } from "../../parts/ItemLink";
import { Note } from "../../parts/Note";
import { Ago, When } from "../../parts/Time";
import { Verbatim } from "../../parts/Verbatim";
import { OriginFacts } from "../sources/OriginFacts";

export function MessageDetail({ item: { id, at, source, facts, more } }: { item: DetailOf<"message"> }) {
  return (
    <>
      <Facts>
        <OriginFacts source={source} origin={facts.origin} />
        <Fact name="Id">{id}</Fact>
        <Fact name="Topic">{facts.topic}</Fact>
        <Fact name="Ordering key">{facts.ordering_key}</Fact>
        <Fact name="Written">
          <When at={at} />
        </Fact>
      </Facts>
      {facts.deliveries.length > 0 && (
        <Section title="Deliveries">
          <ul className="card entries">
            {facts.deliveries.map((delivery) => (
              <Progress key={delivery.destination} delivery={delivery} attached={facts.origin !== null} />
            ))}
          </ul>
        </Section>
      )}
      <Verbatim title="Payload" text={more.payload} />
      {more.payload_cut && (
        <Note tone="quiet">This is only the start of the payload’s {count(more.payload_bytes)} bytes.</Note>
      )}
    </>
  );
}

function Progress({ delivery, attached }: { delivery: Delivery; attached: boolean }) {
  const { destination, state, attempts, next_attempt_at, last_error, waits_behind } = delivery;
  return (
    <li>
      <header>
        {attached ? <strong>{destination}</strong> : <ItemLink kind="destination" id={destination} />}
        <span className="muted">
          {label(state)}
          {attempts > 0 && `, ${countOf(attempts, "attempt")}`}
        </span>
      </header>
      {last_error && <code>{last_error}</code>}
      {next_attempt_at && (
        <p className="muted">
          Next attempt <Ago at={next_attempt_at} />
        </p>
      )}
      {waits_behind && (
        <p className="muted">
          Waits behind <ItemLink kind="message" id={waits_behind} />
        </p>
      )}
    </li>
  );
}
