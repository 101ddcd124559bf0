import { ArrowUp } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";

import { ask } from "../api/client";
import type { AnyItem, Kind } from "../api/generated";
import { useLive, useOverview } from "../api/queries";
import { openItem, useRoute } from "../app/route";
import { SelectAll, SelectionBar } from "../bulk/SelectionBar";
import { ActionButton } from "../commands/ActionButton";
import { label } from "../parts/format";
import { Unanswered } from "../parts/Placeholder";
import { ExportButton } from "./ExportButton";
import { FilterBar } from "./FilterBar";
import type { Field } from "./FilterDialog";
import { ItemRow } from "./ItemRow";
import { NoMatch } from "./NoMatch";
import { isNarrowed, queryOf } from "./query";
import { StateFilter } from "./StateFilter";
import { usePages } from "./usePages";
import { useSelection } from "./useSelection";
import { LookingBack, VirtualRows } from "./VirtualRows";

/** Held rows are refreshed in blocks, so that scrolling does not ask anew for every row. */
const BLOCK = 16;
const AIMING_MS = 1200;

interface Props {
  kind: Kind;
  /** The kind's name in the plural. */
  name: string;
  /** What to show while there has never been one. */
  empty: ReactNode;
  /** Its rows take no bulk commands. */
  single?: boolean;
}

export function ItemList({ kind, name, empty, single }: Props) {
  const route = useRoute();
  const query = queryOf(route);
  const identity = JSON.stringify(query);
  const [first, setFirst] = useState(0);
  const [restarts, setRestarts] = useState(0);
  const [aiming, aim] = useAiming();
  const selection = useSelection(identity);
  const openId = route.kind === kind ? route.id : undefined;
  const reading = openId !== undefined || first > 0 || selection.any;
  const held = reading || aiming;

  const pages = usePages([kind, query], { held, first }, (after) =>
    ask({ type: "list", kind, query: { ...query, after } }),
  );
  const fresh = useFresh(kind, pages.rows ?? [], first, held || pages.deep);
  const rows = pages.rows?.map(fresh) ?? [];
  const lags = (reading || pages.deep) && !selection.any && !pages.outdated;
  const newest = useLive({ type: "list", kind, query: { ...query, limit: 1 } }, { enabled: lags }).data
    ?.items[0];
  const counts = useCounts(kind);
  const fields = useFields(kind, rows);
  const pick = (item: AnyItem) => ({
    checked: selection.has(item.id),
    onToggle: (range: boolean) => selection.toggle(rows, item.id, range),
  });

  if (pages.rows?.length === 0 && !pages.outdated && !isNarrowed(query)) return empty;
  return (
    <>
      <StateFilter states={counts} />
      <div className="toolbar" data-selecting={selection.any}>
        {!single && (
          <SelectAll name={name} selection={selection} disabled={rows.length === 0 || pages.outdated} />
        )}
        {selection.any ? (
          <SelectionBar {...{ kind, name, query, rows, selection }} />
        ) : (
          <FilterBar name={name} fields={fields}>
            <ExportButton name={name} what={{ items: kind }} query={query} />
          </FilterBar>
        )}
      </div>
      <div className="list" onPointerMove={aim}>
        {lags && newest && !rows.some(({ id }) => id === newest.id) && (
          <button
            className="button small newer"
            onClick={() => {
              pages.restart();
              setRestarts(restarts + 1);
            }}
          >
            <ArrowUp aria-hidden /> Newer {name}
          </button>
        )}
        {!pages.rows && <Unanswered error={pages.error} />}
        {pages.rows?.length === 0 &&
          !pages.outdated &&
          (pages.searching ? <LookingBack /> : <NoMatch name={name} />)}
        {rows.length > 0 && (
          <VirtualRows
            key={`${identity} ${restarts}`}
            label={label(name)}
            rows={rows}
            current={rows.findIndex(({ id }) => id === openId)}
            outdated={pages.outdated}
            searching={pages.searching}
            selection={single ? undefined : selection}
            onOpen={({ id }) => openItem(kind, id)}
            onScroll={(index) => {
              if (index === 0 && first > 0 && openId === undefined && !selection.any) pages.restart();
              setFirst(index);
            }}
          >
            {(item) => (
              <ItemRow item={item} pick={single ? undefined : pick(item)}>
                <Recommended item={item} />
              </ItemRow>
            )}
          </VirtualRows>
        )}
      </div>
    </>
  );
}

function Recommended({ item }: { item: AnyItem }) {
  const action = item.actions.find((action) => action.recommended);
  return action && <ActionButton kind={item.kind} item={item} action={action} small />;
}

/** The overview has the counts of most kinds, and is asked for anyway. */
function useCounts(kind: Kind) {
  const all = useOverview().data?.counts;
  const known = all?.find((each) => each.kind === kind)?.states;
  const asked = useLive({ type: "counts", kind }, { enabled: all !== undefined && !known }).data;
  return known ?? asked ?? [];
}

/** The filters of a kind, with values to suggest. */
function useFields(kind: Kind, rows: AnyItem[]): Field[] {
  const destinations = useOverview().data?.destinations.map(({ id }) => id) ?? [];
  const places = rows.map((item) => (item.kind === "run" ? item.facts.activity : item.source));
  return [
    kind === "message"
      ? { key: "place", name: "Destination", options: destinations }
      : { key: "place", name: kind === "run" ? "Activity" : "Source", options: places },
    { key: "cause", name: "Cause", options: rows.flatMap(({ cause }) => cause ?? []) },
  ];
}

/** Held rows keep their places, but those in sight still show their present state. */
function useFresh(kind: Kind, rows: AnyItem[], first: number, held: boolean) {
  const start = first - (first % BLOCK);
  const ids = rows.slice(start, start + 3 * BLOCK).map(({ id }) => id);
  const { data } = useLive({ type: "find", kind, ids }, { enabled: held && ids.length > 0, smooth: true });
  const fresh = new Map(held ? data?.map((item) => [item.id, item]) : []);
  return (row: AnyItem) => {
    const item = fresh.get(row.id);
    return item && item.version >= row.version ? item : row;
  };
}

/** True while the pointer moves, so that a row does not slip away from under a click. */
function useAiming(): [boolean, () => void] {
  const [aiming, setAiming] = useState(false);
  const timer = useRef<number>(undefined);
  return [
    aiming,
    () => {
      setAiming(true);
      clearTimeout(timer.current);
      timer.current = setTimeout(() => setAiming(false), AIMING_MS);
    },
  ];
}
