import type { AnyItem } from "../api/generated";
import { openItem } from "../app/route";
import { ActionButton } from "../commands/ActionButton";
import { Row } from "./Row";

export function ItemRow({ item }: { item: AnyItem }) {
  const { kind, id, tone, state, title, why, at } = item;
  const action = item.actions.find((action) => action.recommended);
  return (
    <Row {...{ tone, state, title, why, at }} onOpen={() => openItem(kind, id)}>
      {action && <ActionButton kind={kind} item={item} action={action} small />}
    </Row>
  );
}
