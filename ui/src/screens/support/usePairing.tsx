import { type ReactNode, useState } from "react";

import type { Item, PaymentFacts } from "../../api/generated";
import { openItem } from "../../app/route";
import { ToneIcon } from "../../parts/State";

export interface Pairing {
  banner: ReactNode;
  button: (charge: Item<PaymentFacts>) => ReactNode;
}

/** Picks two charges, perhaps from two searches, and opens them side by side. */
export function usePairing(): Pairing {
  const [first, setFirst] = useState<Item<PaymentFacts> | null>(null);
  const pick = (charge: Item<PaymentFacts>) => {
    if (first) openItem("pair", `${first.id}+${charge.id}`);
    setFirst(first ? null : charge);
  };
  return {
    banner: first && (
      <div className="banner" data-tone="busy" role="status">
        <ToneIcon tone="busy" />
        <p>
          <strong>Pairing {first.title}.</strong> Pick the other charge, here or in another search.
        </p>
        <button className="button small" onClick={() => setFirst(null)}>
          Cancel
        </button>
      </div>
    ),
    button: (charge) =>
      charge.id !== first?.id && (
        <button
          className="button small"
          title="For two charges that are one purchase"
          onClick={() => pick(charge)}
        >
          {first ? "Pair with this" : "Pair by hand"}
        </button>
      ),
  };
}
