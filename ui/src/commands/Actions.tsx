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
  const off = actions.filter((action) => !action.allowed);
  useKeys(
    Object.fromEntries(
      allowed.map((action) => [VERB_KEYS[action.verb] ?? "", () => choose({ kind, item, action })]),
    ),
  );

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
