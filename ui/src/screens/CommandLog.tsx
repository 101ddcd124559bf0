import { ScrollText } from "lucide-react";
import { useState } from "react";

import { ask } from "../api/client";
import type { Command, CommandFilter } from "../api/generated";
import { useLive } from "../api/queries";
import { HOMES, openItem, useRoute } from "../app/route";
import { VERB_KEYS } from "../commands/verbs";
import { ExportButton } from "../lists/ExportButton";
import { FilterBar } from "../lists/FilterBar";
import type { Field } from "../lists/FilterDialog";
import { Listing, useFirst } from "../lists/Listing";
import { NoMatch } from "../lists/NoMatch";
import { isNarrowed, queryOf } from "../lists/query";
import { Row } from "../lists/Row";
import { StateFilter } from "../lists/StateFilter";
import { usePages } from "../lists/usePages";
import { label } from "../parts/format";
import { Heading } from "../parts/Heading";
import { Empty } from "../parts/Placeholder";
import { OUTCOME_TONES } from "../parts/State";

const STATES = Object.entries(OUTCOME_TONES).map(([state, tone]) => ({ state, tone }));
const VERBS = [...Object.keys(VERB_KEYS), "confirm", "finish", "forget", "note", "pair"].sort();

export function CommandLog() {
  const route = useRoute();
  const query = queryOf(route);
  const filter = { actor: route.actor, verb: route.verb, kind: route.about } as CommandFilter;
  const [chosen, setChosen] = useState<string>();
  const identity = JSON.stringify([query, filter]);
  const [first, setFirst] = useFirst(identity);
  const pages = usePages(["commands", identity], { held: first > 0, first }, (paging) =>
    ask({ type: "commands", query: { ...query, ...paging }, filter }),
  );
  const head = useLive({ type: "commands", query: { ...query, limit: 1 }, filter }, { enabled: pages.lags });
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
      <Listing
        {...{ pages, identity, rows }}
        label="Commands"
        newest={pages.lags ? head.data?.items[0] : undefined}
        empty={none}
        current={rows.findIndex(({ id, target }) => id === chosen && target === route.id)}
        onOpen={choose}
        onScroll={(index) => {
          if (index === 0 && first > 0) pages.restart();
          setFirst(index);
        }}
      >
        {(command) => <Followed command={command} lags={pages.lags} onOpen={() => choose(command)} />}
      </Listing>
    </>
  );
}

/** In a list that lags, a command that has no outcome yet asks for its own. */
function Followed({ command, lags, onOpen }: { command: Command; lags: boolean; onOpen: () => void }) {
  const enabled = lags && ["accepted", "awaiting_approval"].includes(command.state);
  const latest = useLive({ type: "find_command", key: command.key }, { enabled }).data;
  return <CommandRow command={enabled && latest ? latest : command} onOpen={onOpen} />;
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
