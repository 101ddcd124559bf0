import { CreditCard, Package, SearchCheck } from "lucide-react";

import { useOverview } from "../../api/queries";
import { ItemList } from "../../lists/ItemList";
import { Heading } from "../../parts/Heading";
import { Empty } from "../../parts/Placeholder";
import { NoStripe, StripeStatus } from "./StripeStatus";

export function Orders() {
  const empty = (
    <Empty icon={Package} title="No orders yet">
      <p>Insert each order as it is placed, and Unstuck follows it until it is paid.</p>
      <pre className="verbatim">
        {
          "INSERT INTO unstuck_orders (id, customer_email, amount, currency)\nVALUES ('ord_1', 'a@example.com', 4200, 'usd');"
        }
      </pre>
    </Empty>
  );
  return (
    <>
      <Heading title="Orders" />
      <ItemList kind="order" name="orders" empty={empty} />
    </>
  );
}

export function Payments() {
  const unwatched = useOverview().data?.stripe === null;
  const empty = (
    <Empty icon={CreditCard} title="No payments yet">
      <p>Charges appear here as the agent reads them from Stripe.</p>
    </Empty>
  );
  return (
    <>
      <Heading title="Payments">
        <StripeStatus />
      </Heading>
      <ItemList kind="payment" name="payments" empty={unwatched ? <NoStripe /> : empty} />
    </>
  );
}

export function Findings() {
  const unwatched = useOverview().data?.stripe === null;
  const empty = (
    <Empty icon={SearchCheck} title="No findings so far">
      <p>A finding opens when orders and payments disagree, such as when a customer is charged twice.</p>
    </Empty>
  );
  return (
    <>
      <Heading title="Findings">
        <StripeStatus />
      </Heading>
      <ItemList kind="finding" name="findings" empty={unwatched ? <NoStripe /> : empty} />
    </>
  );
}
