import { LogOut, UserRound } from "lucide-react";

import { useLive } from "../api/queries";
import { inBrowser, signOut } from "../api/session";

/** Who is signed in to a server. With the database's own password, nobody is. */
export function useIdentity() {
  const identity = useLive({ type: "whoami" }, { every: 60_000 }).data;
  return identity?.signed_in ? identity : null;
}

export function Identity() {
  const identity = useIdentity();
  if (!identity) return null;
  return (
    <section className="identity" aria-label="Signed in">
      <UserRound aria-hidden />
      <div>
        <strong title={identity.name}>{identity.name}</strong>
        <span className="muted">{identity.role}</span>
      </div>
      {inBrowser && (
        <button className="icon-button" title="Sign out" aria-label="Sign out" onClick={() => signOut()}>
          <LogOut aria-hidden />
        </button>
      )}
    </section>
  );
}
