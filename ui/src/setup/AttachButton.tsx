import { use } from "react";

import { useDesk } from "./client";
import { ShowPage } from "./page";

/** Only a profile with a config of its own can attach: not the demo, a server's window or a browser. */
export function AttachButton() {
  const [profile, show] = [useDesk()?.open, use(ShowPage)];
  if (!profile || profile.on_server) return null;
  return (
    <button className="button attach" onClick={() => show("attach")}>
      Attach a database
    </button>
  );
}
