import type { DetailOf } from "../../api/client";
import { href, routeTo } from "../../app/route";
import { SCREENS } from "../../app/screens";
import { Fact, Facts } from "../../parts/Facts";
import { countOf, label } from "../../parts/format";
import { When } from "../../parts/Time";
import { CATEGORIES } from "./categories";

export function AlertDetail({ item: { at, state, facts } }: { item: DetailOf<"alert"> }) {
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
      <Fact name="Category">{CATEGORIES[facts.category].name}</Fact>
      <Fact name="Severity">{label(facts.severity)}</Fact>
      <Fact name="Opened">
        <When at={at} />
      </Fact>
      <Fact name="Snoozed until">
        {state === "snoozed" && facts.snoozed_until && <When at={facts.snoozed_until} />}
      </Fact>
      <Fact name="Last said">{state === "recovering" && facts.detail}</Fact>
      <Fact name="Happened">{facts.occurrences > 1 && countOf(facts.occurrences, "time")}</Fact>
    </Facts>
  );
}
