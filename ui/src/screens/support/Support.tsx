import { useMutation } from "@tanstack/react-query";
import { Headset, Search } from "lucide-react";
import { useRef } from "react";

import { ask } from "../../api/client";
import type { Lookup, SupportAnswer, Tone } from "../../api/generated";
import { refreshEverything, useLive } from "../../api/queries";
import { href, useRoute } from "../../app/route";
import { Heading } from "../../parts/Heading";
import { useKeys } from "../../parts/keys";
import { Note } from "../../parts/Note";
import { Empty, Loaded } from "../../parts/Placeholder";
import { ToneIcon } from "../../parts/State";
import { useTyped } from "../../parts/useTyped";
import { StripeStatus } from "../money/StripeStatus";
import { Answer } from "./Answer";
import { usePairing } from "./usePairing";

export function Support() {
  const { search = "" } = useRoute();
  const [typed, setTyped] = useTyped(search, (search) =>
    location.replace(href({ screen: "support", search })),
  );
  const box = useRef<HTMLInputElement>(null);
  const pairing = usePairing();
  const searching = search.trim() !== "";
  const answer = useLive(
    { type: "support", text: search, ask_stripe: false },
    { enabled: searching, smooth: true },
  );
  // Asking Stripe costs reads, so it happens once, on request. The live answer then follows it.
  const asking = useMutation({
    mutationFn: (text: string) => ask({ type: "support", text, ask_stripe: true }),
    onSettled: refreshEverything,
  });
  useKeys({ s: () => box.current?.select() }, { first: true });

  return (
    <>
      <Heading title="Support desk">
        <StripeStatus />
      </Heading>
      <form
        className="search"
        role="search"
        onSubmit={(event) => {
          event.preventDefault();
          if (typed.trim()) asking.mutate(typed);
        }}
      >
        <Search aria-hidden />
        <input
          ref={box}
          autoFocus
          spellCheck={false}
          aria-label="Search for a customer"
          placeholder="Email, name, order, payment id, last four digits or amount"
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
          onKeyDown={(event) => event.key === "Escape" && event.currentTarget.blur()}
        />
        {searching && answer.data?.stripe.state === "not_asked" && (
          <button className="button small">
            Ask Stripe too <kbd aria-hidden>↵</kbd>
          </button>
        )}
      </form>
      {pairing.banner}
      {searching ? (
        // The last customer's answer stays while the next one loads, but nothing can be done to it.
        <div className="scroll" inert={typed !== search || answer.isPlaceholderData}>
          <Loaded query={answer}>
            {(answer) => (
              <div className="page">
                {asking.error && asking.variables === search && (
                  <Note tone="bad">{asking.error.message}</Note>
                )}
                <Answer answer={answer} pairing={pairing} />
                <Coverage answer={answer} />
              </div>
            )}
          </Loaded>
        </div>
      ) : (
        <Empty icon={Headset} title="Was a customer charged twice?">
          <p>
            Paste whatever they gave you. You get a verdict, the refund if one is due, and a reply to send.
          </p>
        </Empty>
      )}
    </>
  );
}

const LOOKUP_TONES: Record<Lookup["state"], Tone> = {
  not_asked: "quiet",
  asking: "busy",
  answered: "good",
  failed: "warn",
  unavailable: "warn",
};

function Coverage({ answer: { cases, searched, stripe } }: { answer: SupportAnswer }) {
  // Without a case, the verdict says this itself.
  if (cases.length === 0) return null;
  return (
    <p className="coverage" role="status">
      <ToneIcon tone={LOOKUP_TONES[stripe.state]} />
      {searched} {stripe.note}
    </p>
  );
}
