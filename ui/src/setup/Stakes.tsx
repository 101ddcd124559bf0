import { ShieldAlert } from "lucide-react";

import { useLive } from "../api/queries";
import { useDesk } from "./client";

/** Says that what happens here is real: above every screen, and in every dialog. */
export function Stakes() {
  const profile = useDesk()?.open;
  // The sidebar keeps this answer current.
  const live = useLive({ type: "overview" }, { enabled: false }).data?.stripe?.live;
  const words = [profile?.production && "Production", live && "Live money"].filter(Boolean);
  if (words.length === 0) return null;
  return (
    <p className="stakes" role="note">
      <ShieldAlert aria-hidden />
      <strong>{words.join(" · ")}</strong> <span>{profile?.name}</span>
    </p>
  );
}
