import { ScrollText } from "lucide-react";
import { useState } from "react";

import { ask } from "../api/client";
import type { Command } from "../api/generated";
import { openItem, useRoute } from "../app/route";
import { Row } from "../lists/Row";
import { StateFilter } from "../lists/StateFilter";
import { usePages } from "../lists/usePages";
import { VirtualRows } from "../lists/VirtualRows";
import { label } from "../parts/format";
import { Heading } from "../parts/Heading";
import { Empty, Unanswered } from "../parts/Placeholder";
import { OUTCOME_TONES } from "../parts/State";

const STATES = Object.entries(OUTCOME_TONES).map(([state, tone]) => ({ state, tone }));

export function CommandLog() {
  const { state } = useRoute();
  return (
    <>
      <Heading title="Command log" />
      <StateFilter states={STATES} />
      <Log key={state} state={state} />
    </>
  );
}

function Log({ state }: { state?: string }) {
  const route = useRoute();
  const [chosen, setChosen] = useState<string>();
  const { rows, error, loadMore } = usePages(["commands", state], false, (after) =>
    ask({ type: "commands", query: { state, after } }),
  );
  if (!rows) return <Unanswered error={error} />;
  if (rows.length === 0) {
    return (
      <Empty icon={ScrollText} title={state ? `No commands under “${label(state)}”` : "No commands so far"}>
        <p>Every command is kept here for good: who sent it, why, and what came of it.</p>
      </Empty>
    );
  }
  const choose = (command: Command) => {
    setChosen(command.id);
    openItem(command.kind, command.target);
  };
  const selected = rows.findIndex(({ id, target }) => id === chosen && target === route.id);
  return (
    <VirtualRows label="Commands" rows={rows} selected={selected} onSelect={choose} onNearEnd={loadMore}>
      {(command) => <CommandRow command={command} onOpen={() => choose(command)} />}
    </VirtualRows>
  );
}

export function CommandRow({ command, onOpen }: { command: Command; onOpen: () => void }) {
  const { verb, kind, target, approved_by, reason, state, detail, at } = command;
  const actor = approved_by ? `${command.actor}, approved by ${approved_by}` : command.actor;
  return (
    <Row
      tone={OUTCOME_TONES[state]}
      state={state}
      title={`${label(verb)} ${kind} ${target}`}
      context={reason ? `${actor}: “${reason}”` : actor}
      why={detail}
      at={at}
      onOpen={onOpen}
    />
  );
}
