import { ScrollText } from "lucide-react";
import { useState } from "react";

import { ask } from "../api/client";
import type { Command, CommandFilter } from "../api/generated";
import { HOMES, openItem, useRoute } from "../app/route";
import { VERB_KEYS } from "../commands/verbs";
import { ExportButton } from "../lists/ExportButton";
import { FilterBar } from "../lists/FilterBar";
import type { Field } from "../lists/FilterDialog";
import { NoMatch } from "../lists/NoMatch";
import { isNarrowed, queryOf } from "../lists/query";
import { Row } from "../lists/Row";
import { StateFilter } from "../lists/StateFilter";
import { usePages } from "../lists/usePages";
import { LookingBack, VirtualRows } from "../lists/VirtualRows";
import { label } from "../parts/format";
import { Heading } from "../parts/Heading";
import { Empty, Unanswered } from "../parts/Placeholder";
import { OUTCOME_TONES } from "../parts/State";

const STATES = Object.entries(OUTCOME_TONES).map(([state, tone]) => ({ state, tone }));
const VERBS = [...Object.keys(VERB_KEYS), "confirm", "finish", "forget", "note", "pair"].sort();

export function CommandLog() {
  const route = useRoute();
  const query = queryOf(route);
  const filter = { actor: route.actor, verb: route.verb, kind: route.about } as CommandFilter;
  const [chosen, setChosen] = useState<string>();
  const [first, setFirst] = useState(0);
  const pages = usePages(["commands", query, filter], { held: false, first }, (after) =>
    ask({ type: "commands", query: { ...query, after }, filter }),
  );
  const rows = pages.rows ?? [];
  const fields: Field[] = [
    { key: "actor", name: "Sent by", options: rows.map(({ actor }) => actor) },
    { key: "verb", name: "Command", options: VERBS, closed: true },
    { key: "about", name: "For", options: Object.keys(HOMES).sort(), closed: true },
  ];
  const choose = (command: Command) => {
    setChosen(command.id);
    openItem(command.kind, command.target);
  };
  const none = isNarrowed({ ...query, ...filter }) ? (
    <NoMatch name="commands" />
  ) : (
    <Empty icon={ScrollText} title="No commands so far">
      <p>Every command and note is kept here for good: who sent it, why, and what came of it.</p>
    </Empty>
  );

  return (
    <>
      <Heading title="Command log" />
      <StateFilter states={STATES} />
      <div className="toolbar">
        <FilterBar name="commands" fields={fields}>
          <ExportButton name="commands" what={{ commands: filter }} query={query} />
        </FilterBar>
      </div>
      {!pages.rows && <Unanswered error={pages.error} />}
      {pages.rows?.length === 0 && !pages.outdated && (pages.searching ? <LookingBack /> : none)}
      {rows.length > 0 && (
        <VirtualRows
          key={JSON.stringify([query, filter])}
          label="Commands"
          rows={rows}
          current={rows.findIndex(({ id, target }) => id === chosen && target === route.id)}
          outdated={pages.outdated}
          searching={pages.searching}
          onOpen={choose}
          onScroll={setFirst}
        >
          {(command) => <CommandRow command={command} onOpen={() => choose(command)} />}
        </VirtualRows>
      )}
    </>
  );
}

export function CommandRow({ command, onOpen }: { command: Command; onOpen: () => void }) {
  const { verb, kind, target, approved_by, reason, state, detail, at } = command;
  const actor = approved_by ? `${command.actor}, approved by ${approved_by}` : command.actor;
  return (
    <Row
      tone={OUTCOME_TONES[state]}
      state={state}
      title={`${verb === "note" ? "Note on" : label(verb)} ${kind} ${target}`}
      context={actor}
      why={[reason && `“${reason}”`, verb !== "note" && detail].filter(Boolean).join(" ")}
      at={at}
      onOpen={onOpen}
    />
  );
}
