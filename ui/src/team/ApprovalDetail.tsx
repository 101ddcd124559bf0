import type { DetailOf } from "../api/client";
import { Fact, Facts } from "../parts/Facts";
import { countOf, label } from "../parts/format";
import { ItemLink } from "../parts/ItemLink";
import { When } from "../parts/Time";

export function ApprovalDetail({ item: { state, facts } }: { item: DetailOf<"approval"> }) {
  return (
    <Facts>
      <Fact name="Effect">{facts.effect}</Fact>
      <Fact name="Refunds up to">{facts.money.map(({ text }) => text).join(" and ")}</Fact>
      <Fact name="Covers">{facts.items > 1 && countOf(facts.items, "item")}</Fact>
      <Fact name={label(facts.target_kind)}>
        <ItemLink kind={facts.target_kind} id={facts.target}>
          {facts.subject}
        </ItemLink>
      </Fact>
      <Fact name="Asked by">{facts.asked_by}</Fact>
      <Fact name="Reason">{facts.reason}</Fact>
      <Fact name="Expires">{state === "waiting" && <When at={facts.expires_at} />}</Fact>
      <Fact name="Decided by">{facts.decided_by}</Fact>
    </Facts>
  );
}
