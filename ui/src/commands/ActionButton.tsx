import { type Choice, useChoose } from "./decision";

export function ActionButton({
  small,
  shortcut,
  ...choice
}: Choice & { small?: boolean; shortcut?: string }) {
  const choose = useChoose();
  const { action } = choice;
  return (
    <button
      className={`button${small ? " small" : ""}${action.recommended ? " primary" : ""}`}
      title={action.explanation}
      disabled={!action.allowed}
      aria-keyshortcuts={shortcut}
      onClick={(event) => {
        // The row behind the button would open its item.
        event.stopPropagation();
        choose(choice);
      }}
    >
      {action.label}
      {shortcut && <kbd aria-hidden>{shortcut}</kbd>}
    </button>
  );
}
