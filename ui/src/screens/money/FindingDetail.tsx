import type { DetailOf } from "../../api/client";
import { RelatedItems } from "../../lists/RelatedItems";
import { Fact, Facts } from "../../parts/Facts";
import { When } from "../../parts/Time";
import { SideBySide } from "./SideBySide";

export function FindingDetail({ item: { at, facts, more } }: { item: DetailOf<"finding"> }) {
  const [stays, extra] = [facts.twin_id, facts.payment_id].map((wanted) =>
    more.payments.find(({ id }) => id === wanted),
  );
  const others = more.payments.filter((payment) => !stays || (payment !== stays && payment !== extra));
  return (
    <>
      <Facts>
        <Fact name="At risk">{facts.at_risk?.text}</Fact>
        <Fact name="Found">
          <When at={at} />
        </Fact>
      </Facts>
      {stays && extra && <SideBySide charges={[stays, extra]} />}
      <RelatedItems title="Payments" kind="payment" items={others} />
      <RelatedItems title="Orders" kind="order" items={more.orders} />
    </>
  );
}
