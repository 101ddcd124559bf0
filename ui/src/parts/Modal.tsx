import { X } from "lucide-react";
import { type ReactNode, type RefObject, useLayoutEffect, useRef } from "react";
import { createPortal } from "react-dom";

import { Stakes } from "../setup/Stakes";

interface Props {
  title: string;
  onClose: () => void;
  initialFocus?: RefObject<HTMLElement | null>;
  /** Replaces the usual look, and leaves out the heading. */
  className?: string;
  children: ReactNode;
}

/** It has the focus before the next key arrives, and gives it back when it closes. */
export function Modal({ title, onClose, initialFocus, className, children }: Props) {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    (initialFocus?.current ?? dialog)?.focus();
    return () => dialog?.close();
  }, [initialFocus]);

  // Outside its opener, so that none of the opener's styles reach it.
  return createPortal(
    <dialog
      ref={ref}
      role="dialog"
      aria-label={title}
      tabIndex={-1}
      onCancel={(event) => {
        event.preventDefault();
        onClose();
      }}
      // Chromium closes it on a second Esc whatever `onCancel` says, even while a command is being sent.
      onKeyDown={(event) => {
        if (event.key !== "Escape") return;
        event.preventDefault();
        onClose();
      }}
      onPointerDown={(event) => event.target === event.currentTarget && onClose()}
    >
      <div className={className ?? "modal"}>
        {!className && <Stakes />}
        {!className && (
          <header>
            <h2>{title}</h2>
            <button className="icon-button" aria-label="Close" onClick={onClose}>
              <X aria-hidden />
            </button>
          </header>
        )}
        {children}
      </div>
    </dialog>,
    document.body,
  );
}
