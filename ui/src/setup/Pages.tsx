import { use } from "react";

import type { Desk } from "../api/generated";
import { Wizard } from "./attach/Wizard";
import { type Page, ShowPage } from "./page";
import { SettingsBody } from "./Settings";
import { Sheet } from "./Sheet";
import { Stakes } from "./Stakes";
import { Welcome } from "./Welcome";

export function Pages({ page, desk }: { page: Page; desk: Desk }) {
  const show = use(ShowPage);
  const close = () => show(null);
  switch (page) {
    case "welcome":
      return <Welcome desk={desk} onCancel={desk.open || desk.demo ? close : undefined} />;
    case "attach":
      return (
        <div className="profile-page">
          <Stakes />
          <Wizard newProfile={false} onBack={close} />
        </div>
      );
    case "settings":
      return (
        <div className="profile-page">
          <Stakes />
          <Sheet title="Settings" onBack={close}>
            <SettingsBody />
          </Sheet>
        </div>
      );
  }
}
