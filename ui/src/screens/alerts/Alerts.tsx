import { BellOff, SlidersHorizontal } from "lucide-react";
import { useState } from "react";

import { onDesktop } from "../../api/desktop";
import { ItemList } from "../../lists/ItemList";
import { Heading } from "../../parts/Heading";
import { later } from "../../parts/later";
import { Modal } from "../../parts/Modal";
import { Empty } from "../../parts/Placeholder";

const Settings = later(() => import("./DesktopAlertSettings").then((module) => module.DesktopAlertSettings));

export function Alerts() {
  const [choosing, setChoosing] = useState(false);
  return (
    <>
      <Heading title="Alerts">
        {onDesktop && (
          <button className="button small" onClick={() => setChoosing(true)}>
            <SlidersHorizontal aria-hidden /> Desktop notifications
          </button>
        )}
      </Heading>
      {choosing && (
        <Modal title="Desktop notifications" onClose={() => setChoosing(false)}>
          <Settings />
        </Modal>
      )}
      <ItemList
        kind="alert"
        name="alerts"
        empty={
          <Empty icon={BellOff} title="No alerts so far">
            <p>An alert opens when work stops moving, and resolves when its cause is gone.</p>
          </Empty>
        }
      />
    </>
  );
}
