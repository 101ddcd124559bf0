import { ask, callShell } from "./client";
import type { Exported, ListQuery } from "./generated";
import { inBrowser } from "./session";

/** Without it, Excel reads UTF-8 as the machine's old code page. */
const BYTE_ORDER_MARK = "\uFEFF";

/** Gives the number of rows, or `null` if the user thought better of it. */
export async function saveCsv(name: string, what: Exported, query: ListQuery): Promise<number | null> {
  if (!inBrowser) return callShell("save_csv", { name, what, query });

  const parts = [BYTE_ORDER_MARK];
  let [rows, after] = [0, null as string | null];
  do {
    const page = await ask({ type: "export", what, query: { ...query, after } });
    parts.push(page.csv);
    [rows, after] = [rows + page.rows, page.next];
  } while (after !== null);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts, { type: "text/csv" }));
  link.download = name;
  link.click();
  // Safari reads it some time after the click.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return rows;
}
