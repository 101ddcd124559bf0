import { type ReactNode, useRef, useState } from "react";

import { ask } from "../api/client";
import type { AnyItem, Kind } from "../api/generated";
import { useLive, useOverview } from "../api/queries";
import { openItem, useRoute } from "../app/route";
import { SelectAll, SelectionBar } from "../bulk/SelectionBar";
import { ActionButton } from "../commands/ActionButton";
import { label } from "../parts/format";
import { ExportButton } from "./ExportButton";
import { FilterBar } from "./FilterBar";
import type { Field } from "./FilterDialog";
import { ItemRow } from "./ItemRow";
import { Listing, useFirst } from "./Listing";
import { NoMatch } from "./NoMatch";
import { isNarrowed, queryOf } from "./query";
import { StateFilter } from "./StateFilter";
import { usePages } from "./usePages";
import { useSelection } from "./useSelection";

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
  const [first, setFirst] = useFirst(identity);
  const [aiming, aim] = useAiming();
  const selection = useSelection(identity);
  const openId = route.kind === kind ? route.id : undefined;
  const pinned = openId !== undefined || selection.any;

  const pages = usePages([kind, query], { held: pinned || first > 0 || aiming, first }, (paging) =>
    ask({ type: "list", kind, query: { ...query, ...paging } }),
  );
  const fresh = useFresh(kind, pages.rows ?? [], first, pages.lags);
  const rows = pages.rows?.map(fresh) ?? [];
  const offersNewer = pages.lags && !selection.any && (!aiming || pinned || first > 0 || pages.deep);
  const head = useLive({ type: "list", kind, query: { ...query, limit: 1 } }, { enabled: offersNewer });
  // Unticking one of all that match would drop those that have not been read.
  const locked = selection.all && pages.hasMore;
  const counts = useCounts(kind);
  const fields = useFields(kind, rows);
  const pick = (item: AnyItem) => ({
    checked: selection.has(item.id),
    locked,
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
      <Listing
        {...{ pages, identity, rows }}
        label={label(name)}
        newest={offersNewer ? head.data?.items[0] : undefined}
        empty={<NoMatch name={name} />}
        current={rows.findIndex(({ id }) => id === openId)}
        selection={single || locked ? undefined : selection}
        onPointerMove={aim}
        onOpen={({ id }) => openItem(kind, id)}
        onScroll={(index) => {
          if (index === 0 && first > 0 && !pinned) pages.restart();
          setFirst(index);
        }}
      >
        {(item) => (
          <ItemRow item={item} pick={single ? undefined : pick(item)}>
            <Recommended item={item} />
          </ItemRow>
        )}
      </Listing>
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
