import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useRef, useState } from "react";

import { ask } from "../api/client";
import type { CommandReply } from "../api/generated";
import { refreshEverything } from "../api/queries";
import { label } from "../parts/format";
import { Modal } from "../parts/Modal";
import { Note } from "../parts/Note";
import { Badge } from "../parts/State";
import type { Decision } from "./decision";

interface Props {
  decision: Decision;
  /** With no reply, it is unknown whether the command was recorded. */
  onSent: (decision: Decision, reply: CommandReply | null) => void;
  onClose: () => void;
  /** Stands for the item, in place of its title and state. */
  children?: ReactNode;
}

export function Confirmation({ decision, onSent, onClose, children }: Props) {
  const { key, kind, item, action } = decision;
  const [reason, setReason] = useState("");
  // The command may have been recorded, so from then on it can only be sent again exactly as it was.
  const [unknown, setUnknown] = useState(false);
  const field = useRef<HTMLInputElement>(null);
  const send = useMutation({
    mutationFn: () =>
      ask({ type: "command", key, verb: action.verb, kind, id: item.id, if_version: item.version, reason }),
    onSuccess: (reply) => {
      setUnknown(false);
      if (reply.state === "refused") return;
      onSent(decision, reply);
      onClose();
    },
    onError: ({ code }) => setUnknown(unknown || code === "unreachable" || code === "fault"),
    onSettled: refreshEverything,
  });
  const refusal = send.data?.state === "refused" && send.data.detail;
  const close = () => {
    if (send.isPending) return;
    if (unknown) onSent(decision, null);
    onClose();
  };
  const ready = !send.isPending && !refusal && (!action.needs_reason || reason.trim() !== "");

  return (
    <Modal title={action.label} onClose={close} initialFocus={field}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (ready) send.mutate();
        }}
      >
        {children ?? (
          <div className="subject">
            <div>
              <strong>{item.title}</strong>
              {item.id !== item.title && (
                <p className="faint">
                  {label(kind)} {item.id}
                </p>
              )}
            </div>
            <Badge tone={item.tone} state={item.state} />
          </div>
        )}
        <p className="explanation">{action.explanation}</p>
        <label className="field">
          <span>
            Reason or ticket reference{" "}
            <span className="faint">{action.needs_reason ? "goes into the command log" : "optional"}</span>
          </span>
          <input
            ref={field}
            value={reason}
            onChange={(event) => setReason(event.target.value)}
            readOnly={send.isPending || unknown || Boolean(refusal)}
            aria-required={action.needs_reason}
          />
        </label>
        <div role="alert">
          {refusal && (
            <Note tone="warn">
              <strong>Nothing was changed.</strong> {refusal}
            </Note>
          )}
          {send.error && (
            <Note tone="bad">
              {send.error.message}
              {unknown && (
                <p>It may or may not have been recorded. Sending it again is safe: it acts once.</p>
              )}
            </Note>
          )}
        </div>
        <footer>
          <button type="button" className="button" disabled={send.isPending} onClick={close}>
            {refusal || unknown ? "Close" : "Cancel"}
          </button>
          {!refusal && (
            <button
              type="submit"
              className={action.dangerous ? "button danger" : "button primary"}
              disabled={!ready}
            >
              {unknown ? "Send again" : action.label}
            </button>
          )}
        </footer>
      </form>
    </Modal>
  );
}
