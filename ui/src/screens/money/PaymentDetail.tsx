import type { DetailOf } from "../../api/client";
import { RelatedItems } from "../../lists/RelatedItems";
import { Fact, Facts } from "../../parts/Facts";
import { ItemLink } from "../../parts/ItemLink";
import { When } from "../../parts/Time";
import { CustomerLink } from "./CustomerLink";

export function PaymentDetail({ item: { id, at, facts, more } }: { item: DetailOf<"payment"> }) {
  return (
    <>
      <Facts>
        <Fact name="Refunded">{facts.refunded?.text}</Fact>
        <Fact name="Name">{facts.name}</Fact>
        <Fact name="Email">{facts.email && <CustomerLink email={facts.email} />}</Fact>
        <Fact name="Card">{facts.card}</Fact>
        <Fact name="Order">
          {facts.order_id ? <ItemLink kind="order" id={facts.order_id} /> : facts.order_ref}
        </Fact>
        <Fact name="Made">
          <When at={at} />
        </Fact>
        <Fact name="Last read">
          <When at={facts.read_at} />
        </Fact>
        <Fact name="Charge">{id}</Fact>
        <Fact name="Intent">{facts.intent_id}</Fact>
        <Fact name="Session">{more.session_id}</Fact>
        <Fact name="Customer">{more.customer_id}</Fact>
      </Facts>
      <RelatedItems
        title="Related charges"
        kind="payment"
        items={more.related.filter((other) => other.id !== id)}
      />
    </>
  );
}
