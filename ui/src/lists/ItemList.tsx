import { ArrowUp, ListFilter } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";

import { ask } from "../api/client";
import type { AnyItem, Kind } from "../api/generated";
import { useLive, useOverview } from "../api/queries";
import { openItem, useRoute } from "../app/route";
import { ActionButton } from "../commands/ActionButton";
import { label } from "../parts/format";
import { Empty, Unanswered } from "../parts/Placeholder";
import { ItemRow } from "./ItemRow";
import { StateFilter } from "./StateFilter";
import { usePages } from "./usePages";
import { VirtualRows } from "./VirtualRows";

/** Held rows are refreshed in blocks, so that scrolling does not ask anew for every row. */
const BLOCK = 16;
const AIMING_MS = 1200;

interface Props {
  kind: Kind;
  /** The kind's name in the plural. */
  name: string;
  /** What to show while there has never been one. */
  empty: ReactNode;
}

export function ItemList(props: Props) {
  const { state } = useRoute();
  const counts = useOverview().data?.counts.find(({ kind }) => kind === props.kind);
  return (
    <>
      <StateFilter states={counts?.states ?? []} />
      <Items key={state} state={state} {...props} />
    </>
  );
}

function Items({ kind, name, empty, state }: Props & { state?: string }) {
  const route = useRoute();
  const [first, setFirst] = useState(0);
  const [restarts, setRestarts] = useState(0);
  const [aiming, aim] = useAiming();
  const openId = route.kind === kind ? route.id : undefined;
  const reading = openId !== undefined || first > 0;
  const held = reading || aiming;

  const pages = usePages([kind, state], held, (after) =>
    ask({ type: "list", kind, query: { state, after } }),
  );
  const rows = pages.rows ?? [];
  const fresh = useFresh(kind, rows, first, held);
  const newest = useLive({ type: "list", kind, query: { state, limit: 1 } }, { enabled: reading }).data
    ?.items[0];

  if (!pages.rows) return <Unanswered error={pages.error} />;
  if (rows.length === 0) {
    return state ? <Empty icon={ListFilter} title={`No ${name} under “${label(state)}”`} /> : empty;
  }
  return (
    <div className="list" onPointerMove={aim}>
      {reading && newest && !rows.some(({ id }) => id === newest.id) && (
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
      <VirtualRows
        key={restarts}
        label={label(name)}
        rows={rows}
        selected={rows.findIndex(({ id }) => id === openId)}
        onSelect={({ id }) => openItem(kind, id)}
        onNearEnd={pages.loadMore}
        onScroll={(index) => {
          if (index === 0 && first > 0 && openId === undefined) pages.restart();
          setFirst(index);
        }}
      >
        {(item) => <Entry item={fresh(item)} />}
      </VirtualRows>
    </div>
  );
}

function Entry({ item }: { item: AnyItem }) {
  const action = item.actions.find((action) => action.recommended);
  return (
    <ItemRow item={item}>
      {action && <ActionButton kind={item.kind} item={item} action={action} small />}
    </ItemRow>
  );
}

/** Held rows keep their places, but those in sight still show their present state. */
function useFresh(kind: Kind, rows: AnyItem[], first: number, held: boolean) {
  const start = first - (first % BLOCK);
  const ids = rows.slice(start, start + 3 * BLOCK).map(({ id }) => id);
  const { data } = useLive({ type: "find", kind, ids }, { enabled: held && ids.length > 0, smooth: true });
  const fresh = held ? data : undefined;
  return (row: AnyItem) => fresh?.find(({ id, version }) => id === row.id && version >= row.version) ?? row;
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
