import type { DetailOf } from "../../api/client";
import { href, routeTo } from "../../app/route";
import { SCREENS } from "../../app/screens";
import { Fact, Facts } from "../../parts/Facts";
import { countOf, label } from "../../parts/format";
import { When } from "../../parts/Time";

export function AlertDetail({ item: { at, facts } }: { item: DetailOf<"alert"> }) {
  const place = routeTo(facts);
  return (
    <Facts>
      <Fact name="Where">
        {place && (
          <a className="link" href={href(place)}>
            Show in {SCREENS[place.screen].title}
          </a>
        )}
      </Fact>
      <Fact name="Severity">{label(facts.severity)}</Fact>
      <Fact name="Opened">
        <When at={at} />
      </Fact>
      <Fact name="Happened">{facts.occurrences > 1 && countOf(facts.occurrences, "time")}</Fact>
    </Facts>
  );
}
