import { UserRoundCheck } from "lucide-react";

import { ItemList } from "../lists/ItemList";
import { Heading } from "../parts/Heading";
import { Empty } from "../parts/Placeholder";

export function Approvals() {
  return (
    <>
      <Heading title="Approvals" />
      <ItemList
        kind="approval"
        name="approvals"
        single
        empty={
          <Empty icon={UserRoundCheck} title="Nothing has needed a second person">
            <p>On a team server, large refunds and large bulk commands wait here for a colleague.</p>
          </Empty>
        }
      />
    </>
  );
}
