import { Plug } from "lucide-react";

import type { ProviderStatus } from "../../api/generated";
import { useOverview } from "../../api/queries";
import { count } from "../../parts/format";
import { Empty } from "../../parts/Placeholder";
import { ToneIcon } from "../../parts/State";
import { Ago } from "../../parts/Time";

/** Payments are a copy of Stripe's, so each screen of them says how fresh that copy is. */
export function StripeStatus() {
  const stripe = useOverview().data?.stripe;
  if (!stripe) return null;
  const reads = `${count(stripe.reads)} reads so far, with a budget of ${count(stripe.reads_per_month)} a month`;
  return (
    <p className="status" title={stripe.trouble ?? reads}>
      {stripe.trouble && <ToneIcon tone="warn" />}
      <span>
        <Freshness stripe={stripe} />
        {stripe.trouble && `. ${stripe.trouble}`}
      </span>
      {stripe.live === false && <span className="tag">Test mode</span>}
    </p>
  );
}

function Freshness({ stripe: { listing_percent, swept_at } }: { stripe: ProviderStatus }) {
  if (listing_percent !== null) return `Reading Stripe’s history: ${listing_percent}%`;
  if (!swept_at) return "Stripe has not been read yet";
  return (
    <>
      Read from Stripe <Ago at={swept_at} />
    </>
  );
}

export function NoStripe() {
  return (
    <Empty icon={Plug} title="Stripe is not connected">
      <p>Add this to the config, and restart the agent. A read-only key serves for all but refunds.</p>
      <pre className="verbatim">{'[stripe]\napi_key_env = "STRIPE_API_KEY"'}</pre>
    </Empty>
  );
}
