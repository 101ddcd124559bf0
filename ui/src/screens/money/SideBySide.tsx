import type { ReactNode } from "react";

import type { Item, PaymentFacts } from "../../api/generated";
import { ItemLink } from "../../parts/ItemLink";
import { Badge } from "../../parts/State";
import { Moment } from "../../parts/Time";

type Charge = Item<PaymentFacts>;

const ROWS: Record<string, (charge: Charge) => ReactNode> = {
  Amount: ({ facts }) => <strong>{facts.amount.text}</strong>,
  State: ({ tone, state }) => <Badge tone={tone} state={state} />,
  Made: ({ at }) => <Moment at={at} />,
  Card: ({ facts }) => facts.card,
  Email: ({ facts }) => facts.email,
  Order: ({ facts }) => (facts.order_id ? <ItemLink kind="order" id={facts.order_id} /> : facts.order_ref),
  Charge: ({ id }) => <ItemLink kind="payment" id={id} />,
};

/** Said once when the two agree, so that a difference stands out. */
const SHARED: Partial<Record<string, (facts: PaymentFacts) => string | null>> = {
  Card: (facts) => facts.card,
  Email: (facts) => facts.email,
  Order: (facts) => facts.order_id ?? facts.order_ref,
};

export function SideBySide({ charges }: { charges: [Charge, Charge] }) {
  const hasExtra = charges.some(({ facts }) => facts.role === "extra");
  return (
    <div className="card">
      <table className="table pair" aria-label="The two charges">
        <thead>
          <tr>
            <td />
            {charges.map(({ id, facts }, index) => (
              <th key={id}>
                {hasExtra ? (facts.role === "extra" ? "Extra" : "Stays") : `Charge ${index + 1}`}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {Object.entries(ROWS).map(([name, cell]) => {
            const shared = SHARED[name];
            const same = shared !== undefined && shared(charges[0].facts) === shared(charges[1].facts);
            return (
              <tr key={name}>
                <th scope="row">{name}</th>
                {charges.slice(0, same ? 1 : 2).map((charge) => (
                  <td key={charge.id} colSpan={same ? 2 : 1}>
                    {cell(charge) ?? "None"} {same && <span className="faint">for both</span>}
                  </td>
                ))}
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
