import { ChevronsUpDown, Plus } from "lucide-react";
import { use, useState } from "react";

import type { Desk } from "../api/generated";
import { useKeys } from "../parts/keys";
import { Modal } from "../parts/Modal";
import { useDesk } from "./client";
import { ShowPage } from "./page";
import { ProfileList } from "./ProfileList";

/** Names the open profile, and leads to the others. */
export function ProfileButton() {
  const desk = useDesk();
  return desk ? <Switcher desk={desk} /> : null;
}

function Switcher({ desk }: { desk: Desk }) {
  const show = use(ShowPage);
  const [choosing, setChoosing] = useState(false);
  useKeys({ w: () => setChoosing(true) });
  const name = desk.open?.name ?? "Demo";
  return (
    <>
      <button
        className="profile-button"
        data-production={desk.open?.production}
        aria-label={`Profile: ${name}`}
        aria-keyshortcuts="w"
        title="Open another profile (w)"
        onClick={() => setChoosing(true)}
      >
        <span>{name}</span>
        <ChevronsUpDown aria-hidden />
      </button>
      {choosing && (
        <Modal title="Profiles" onClose={() => setChoosing(false)}>
          <ProfileList desk={desk} withDemo />
          <footer>
            <p className="help">Only the open profile is watched from here.</p>
            <button className="button" onClick={() => show("welcome")}>
              <Plus aria-hidden />
              Add a profile
            </button>
          </footer>
        </Modal>
      )}
    </>
  );
}

/** The ways out of a profile that cannot start. */
export function WaysOut() {
  const [desk, show] = [useDesk(), use(ShowPage)];
  if (!desk) return null;
  return (
    <div className="ways-out">
      <Switcher desk={desk} />
      {desk.open && (
        <button className="button" onClick={() => show("settings")}>
          Settings
        </button>
      )}
    </div>
  );
}
