import { useMutation } from "@tanstack/react-query";
import { Check, Download } from "lucide-react";

import { saveCsv } from "../api/export";
import type { Exported, ListQuery } from "../api/generated";
import { countOf } from "../parts/format";
import { Modal } from "../parts/Modal";
import { Note } from "../parts/Note";

const SAVED_STAYS_MS = 6000;

/** Saves every row that matches, not only those that have been read. */
export function ExportButton({ name, what, query }: { name: string; what: Exported; query: ListQuery }) {
  const save = useMutation({
    mutationFn: () => {
      const day = new Date().toLocaleDateString("sv");
      return saveCsv(`${name.replaceAll(" ", "-")}-${day}.csv`, what, query);
    },
    onSuccess: () => void setTimeout(() => save.reset(), SAVED_STAYS_MS),
  });
  const saved = typeof save.data === "number" && `Saved ${countOf(save.data, "row")}`;
  const text = save.isPending ? "Exporting…" : saved || "Export";
  return (
    <>
      <button
        className="button small plain"
        title={`Save these ${name} as CSV`}
        aria-label={text}
        aria-live="polite"
        onClick={() => save.isPending || save.mutate()}
      >
        {saved ? <Check aria-hidden /> : <Download aria-hidden />}
        <span className={save.isPending || saved ? undefined : "optional"}>{text}</span>
      </button>
      {save.error && (
        <Modal title="Nothing was saved" onClose={() => save.reset()}>
          <Note tone="bad">{save.error.message}</Note>
        </Modal>
      )}
    </>
  );
}
