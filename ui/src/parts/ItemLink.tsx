import type { ReactNode } from "react";

import type { Kind } from "../api/generated";
import { href, useRoute } from "../app/route";

/** Opens an item in the detail pane, over the current screen. */
export function ItemLink({ kind, id, children }: { kind: Kind; id: string; children?: ReactNode }) {
  return (
    <a className="link" href={href({ ...useRoute(), kind, id })}>
      {children ?? id}
    </a>
  );
}
