import { ArrowUp } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";

import { Unanswered } from "../parts/Placeholder";
import type { usePages } from "./usePages";
import { VirtualRows } from "./VirtualRows";

type Rows<T extends { id: string }> = Omit<ComponentProps<typeof VirtualRows<T>>, "outdated" | "footer">;

interface Props<T extends { id: string }> extends Rows<T> {
  pages: ReturnType<typeof usePages<T>>;
  /** Changes with the filters. */
  identity: string;
  /** The row that would be first if the list did not lag. */
  newest?: T;
  empty: ReactNode;
  onPointerMove?: () => void;
}

/** The rows of a list, or why there are none. */
export function Listing<T extends { id: string }>(props: Props<T>) {
  const { pages, identity, newest, empty, onPointerMove, ...rest } = props;
  const [restarts, setRestarts] = useState(0);
  const progress = pages.progress && (
    <p className="looking" role="status">
      {pages.progress}
    </p>
  );
  return (
    <div className="list" onPointerMove={onPointerMove}>
      {newest && !rest.rows.some(({ id }) => id === newest.id) && (
        <button
          className="button small newer"
          onClick={() => {
            pages.restart();
            setRestarts(restarts + 1);
          }}
        >
          <ArrowUp aria-hidden /> Newer {rest.label.toLowerCase()}
        </button>
      )}
      {!pages.rows && <Unanswered error={pages.error} />}
      {pages.rows?.length === 0 && !pages.outdated && (progress ?? empty)}
      {rest.rows.length > 0 && (
        <VirtualRows key={`${identity} ${restarts}`} outdated={pages.outdated} footer={progress} {...rest} />
      )}
    </div>
  );
}

/** The index of the first row in sight. A list with other filters starts at its top. */
export function useFirst(identity: string) {
  const [seen, setSeen] = useState({ identity, first: 0 });
  const first = seen.identity === identity ? seen.first : 0;
  return [first, (first: number) => setSeen({ identity, first })] as const;
}
