import { Layers } from "lucide-react";

import { ItemList } from "../lists/ItemList";
import { Heading } from "../parts/Heading";
import { Empty } from "../parts/Placeholder";

export function Bulks() {
  return (
    <>
      <Heading title="Bulk commands" />
      <ItemList
        kind="bulk"
        name="bulk commands"
        single
        empty={
          <Empty icon={Layers} title="No bulk commands so far">
            <p>Act on a group under Needs attention, or select rows in any list. Each report is kept here.</p>
          </Empty>
        }
      />
    </>
  );
}
