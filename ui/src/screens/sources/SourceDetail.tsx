import type { DetailOf } from "../../api/client";
import type { SourceKind } from "../../api/generated";
import { href, type Screen } from "../../app/route";
import { Fact, Facts, Section } from "../../parts/Facts";
import { count, label } from "../../parts/format";
import { When } from "../../parts/Time";

const LISTS: Record<SourceKind, Screen> = { orders: "orders", messages: "outbox", runs: "schedule" };

export function SourceDetail({ item: { facts, more } }: { item: DetailOf<"source"> }) {
  const { holds, database, reads, write_backs, read_at, full_pass_at, older, unreadable } = facts;
  return (
    <>
      <Facts>
        <Fact name="Holds">
          <a className="link" href={href({ screen: LISTS[holds] })}>
            {label(holds)}
          </a>
        </Fact>
        <Fact name="Database">{database}</Fact>
        <Fact name="Reads">{reads}</Fact>
        <Fact name="Writes back">{write_backs.map(label).join(", ") || "Nothing"}</Fact>
        <Fact name="Last read">{read_at && <When at={read_at} />}</Fact>
        <Fact name="Last full pass">{full_pass_at && <When at={full_pass_at} />}</Fact>
        <Fact name="Older, unfinished">
          {older !== null && older > 0 && `${count(older)} from before watch_from, which no command reaches`}
        </Fact>
      </Facts>
      {unreadable > 0 && (
        <Section title="Rows that cannot be read" aside={<span className="muted">{count(unreadable)}</span>}>
          <ul className="card entries">
            {more.unreadable.map(({ id, why }) => (
              <li key={id}>
                <strong>{id}</strong>
                <p className="muted">{why}</p>
              </li>
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}
