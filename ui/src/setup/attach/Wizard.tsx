import "./attach.css";

import { useMutation } from "@tanstack/react-query";
import { useState } from "react";

import type { Choices, FoundTable } from "../../api/generated";
import { askSetup, EMPTY_DRAFT, switchBy } from "../client";
import { DatabaseFields, NameFields, StripeFields } from "../DraftFields";
import { Form, Problem } from "../fields";
import { Sheet } from "../Sheet";
import { Review } from "./Review";
import { Steps } from "./Steps";
import { choicesFor, Tables } from "./Tables";

/** Connect, choose tables, then review each. Nothing is saved before the last step. */
export function Wizard({ newProfile, onBack }: { newProfile: boolean; onBack: () => void }) {
  const [draft, setDraft] = useState(EMPTY_DRAFT);
  const [login, setLogin] = useState({ address: "", secret: "" });
  const [found, setFound] = useState<FoundTable[]>([]);
  const [chosen, setChosen] = useState<Choices[]>([]);
  // 0 connects, 1 chooses, and each later step reviews one table.
  const [step, setStep] = useState(0);
  const look = useMutation({
    mutationFn: () =>
      askSetup({
        type: "look",
        address: login.address,
        password: login.secret,
        profile: newProfile ? draft : null,
      }),
    onSuccess: (tables) => {
      setFound(tables);
      setChosen(tables.filter((table) => table.proposed).map(choicesFor));
      setStep(1);
    },
  });
  const attach = useMutation({
    mutationFn: () => switchBy({ type: "attach", tables: chosen }),
    onSuccess: onBack,
  });
  const frame = {
    aside: <Steps current={Math.min(step, 2)} />,
    onBack: () => {
      attach.reset();
      if (step === 0) onBack();
      else setStep(step - 1);
    },
  };

  if (step === 0) {
    const change = (part: Partial<typeof draft>) => setDraft((before) => ({ ...before, ...part }));
    return (
      <Sheet
        key="connect"
        title="Attach my database"
        lead="Unstuck only reads it, and adds nothing to it."
        {...frame}
      >
        <Form onSubmit={() => look.isPending || look.mutate()}>
          {newProfile && <NameFields draft={draft} change={change} autoFocus />}
          <DatabaseFields
            draft={login}
            change={(part) => setLogin((before) => ({ ...before, ...part }))}
            help="A read-only user is enough."
            autoFocus={!newProfile}
          />
          {newProfile && <StripeFields draft={draft} change={change} />}
          <Problem error={look.error} />
          <footer>
            <button className="button primary" aria-disabled={look.isPending}>
              {look.isPending ? "Connecting…" : "Connect and look"}
            </button>
          </footer>
        </Form>
      </Sheet>
    );
  }

  const choices = step > 1 ? chosen[step - 2] : undefined;
  if (!choices) {
    return (
      <Sheet
        key="tables"
        title="What should Unstuck watch?"
        lead="Connected. These are the tables that it recognises."
        {...frame}
      >
        <Tables found={found} chosen={chosen} onChange={setChosen} onDone={() => setStep(2)} />
      </Sheet>
    );
  }
  const isLast = step - 1 === chosen.length;
  const place = chosen.length > 1 ? ` (${step - 1} of ${chosen.length})` : "";
  return (
    <Sheet key={step} title={`Is this how to read ${choices.table}?${place}`} wide {...frame}>
      <Review
        choices={choices}
        onChange={(part) =>
          setChosen((all) => all.map((each, at) => (at === step - 2 ? { ...each, ...part } : each)))
        }
        action={attach.isPending ? "Starting…" : isLast ? "Start watching" : "Next table"}
        onDone={() => (isLast ? attach.isPending || attach.mutate() : setStep(step + 1))}
        error={attach.error}
      />
    </Sheet>
  );
}
