import { useMutation } from "@tanstack/react-query";
import { useState } from "react";

import type { Draft } from "../api/generated";
import { Checks } from "./Checks";
import { askSetup, EMPTY_DRAFT, switchBy } from "./client";
import { DatabaseFields, NameFields, ServerFields, StripeFields } from "./DraftFields";
import { Form, Problem } from "./fields";
import { Sheet } from "./Sheet";

/** A new profile. It opens only after a test of exactly what the form holds. */
export function Connect({ onServer, onBack }: { onServer: boolean; onBack: () => void }) {
  const [draft, setDraft] = useState({ ...EMPTY_DRAFT, on_server: onServer });
  const test = useMutation({ mutationFn: () => askSetup({ type: "test", draft, new: true }) });
  const open = useMutation({ mutationFn: () => switchBy({ type: "save", draft, new: true }) });
  const change = (part: Partial<Draft>) => {
    setDraft((before) => ({ ...before, ...part }));
    test.reset();
    open.reset();
  };
  // Missing tables are no obstacle: the window offers to create them.
  const works = test.data?.every(({ result, subject }) => result !== "failed" || subject === "Tables");
  const busy = test.isPending || open.isPending;

  return (
    <Sheet
      title={onServer ? "Connect to a team server" : "Open an Unstuck database"}
      lead={
        onServer
          ? "The server keeps watching while this computer sleeps. Its alerts reach this desktop."
          : "On PostgreSQL, Unstuck creates no table and starts no agent until you ask."
      }
      onBack={onBack}
    >
      <Form onSubmit={() => busy || (works ? open : test).mutate()}>
        <NameFields draft={draft} change={change} autoFocus />
        {onServer ? (
          <ServerFields draft={draft} change={change} />
        ) : (
          <>
            <DatabaseFields
              draft={draft}
              change={change}
              help="Leave it empty for a new database on this computer."
            />
            <StripeFields draft={draft} change={change} />
          </>
        )}
        {test.data && <Checks checks={test.data} />}
        <Problem error={test.error ?? open.error} />
        <footer>
          <button className="button primary" aria-disabled={busy}>
            {open.isPending
              ? "Opening…"
              : works
                ? "Save and open"
                : busy
                  ? "Testing…"
                  : "Test the connection"}
          </button>
        </footer>
      </Form>
    </Sheet>
  );
}
