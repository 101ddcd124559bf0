import { useMutation } from "@tanstack/react-query";
import { useRef, useState } from "react";

import { ask } from "../api/client";
import type { Kind } from "../api/generated";
import { refreshEverything } from "../api/queries";
import { newKey } from "../commands/decision";
import { useKeys } from "../parts/keys";
import { Note } from "../parts/Note";

/** A note is a command, so it lands in the item's timeline and in the command log. */
export function NoteBox({ kind, id }: { kind: Kind; id: string }) {
  // The same text sent again, after a lost reply, keeps its key and is noted once.
  const [{ text, key }, setDraft] = useState({ text: "", key: "" });
  const box = useRef<HTMLInputElement>(null);
  const send = useMutation({
    mutationFn: () => ask({ type: "command", key, verb: "note", kind, id, if_version: null, reason: text }),
    onSuccess: (reply) => reply.state !== "refused" && setDraft({ text: "", key: "" }),
    onSettled: refreshEverything,
  });
  const failure = send.error?.message ?? (send.data?.state === "refused" && send.data.detail);
  useKeys({ m: () => box.current?.focus() });

  return (
    <form
      className="note-box"
      onSubmit={(event) => {
        event.preventDefault();
        if (text.trim() && !send.isPending) send.mutate();
      }}
    >
      <div role="alert">{failure && <Note tone="bad">{failure}</Note>}</div>
      <label>
        <input
          ref={box}
          aria-label="Add a note"
          aria-keyshortcuts="m"
          placeholder="Add a note for your team"
          value={text}
          readOnly={send.isPending}
          onChange={(event) => setDraft({ text: event.target.value, key: newKey() })}
          onKeyDown={(event) => event.key === "Escape" && event.currentTarget.blur()}
        />
        <kbd aria-hidden>{text.trim() ? "↵" : "m"}</kbd>
      </label>
    </form>
  );
}
