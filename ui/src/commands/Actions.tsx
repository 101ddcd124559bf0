import type { AnyDetail } from "../api/generated";
import { useKeys } from "../parts/keys";
import { ActionButton } from "./ActionButton";
import { useChoose } from "./decision";
import { VERB_KEYS } from "./verbs";

/** A button for each allowed action, and the reason for each of the others. */
export function Actions({ item }: { item: AnyDetail }) {
  const choose = useChoose();
  const { kind, actions } = item;
  const allowed = actions.filter((action) => action.allowed);
  // A bulk is confirmed once and may then be stopped, which needs no explaining.
  const off = actions.filter((action) => !action.allowed && kind !== "bulk");
  const bindings = allowed.flatMap((action) =>
    [VERB_KEYS[action.verb], action.recommended && "."].map((key) => [
      key,
      () => choose({ kind, item, action }),
    ]),
  );
  useKeys(Object.fromEntries(bindings.filter(([key]) => key)) as Record<string, () => void>);

  return (
    <div className="actions">
      {allowed.length > 0 && (
        <div className="buttons">
          {allowed.map((action) => (
            <ActionButton
              key={action.verb}
              kind={kind}
              item={item}
              action={action}
              shortcut={VERB_KEYS[action.verb]}
            />
          ))}
        </div>
      )}
      {off.length > 0 && (
        <details>
          <summary>Not available: {off.map((action) => action.label).join(", ")}</summary>
          {off.map((action) => (
            <p key={action.verb}>
              <strong>{action.label}.</strong> {action.explanation}
            </p>
          ))}
        </details>
      )}
    </div>
  );
}
