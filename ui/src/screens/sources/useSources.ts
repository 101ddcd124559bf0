import type { ItemOf } from "../../api/client";
import { useLive } from "../../api/queries";

const EVERY_MS = 3000;

export function useSources(): ItemOf<"source">[] {
  const page = useLive({ type: "list", kind: "source", query: {} }, { every: EVERY_MS });
  return page.data?.items.filter((item) => item.kind === "source") ?? [];
}
