import { VERB_KEYS } from "../commands/verbs";
import { label } from "../parts/format";
import { Modal } from "../parts/Modal";
import { NAVIGATION, SCREENS } from "./screens";

const MOVES = [
  ["Next row", "j"],
  ["Previous row", "k"],
  ["Next state", "]"],
  ["Previous state", "["],
  ["Close the details", "Esc"],
  ["These keys", "?"],
];

export function KeysDialog({ onClose }: { onClose: () => void }) {
  const groups = {
    "Go to": NAVIGATION.flat().map((screen) => [SCREENS[screen].title, SCREENS[screen].key]),
    Move: MOVES,
    "On the open item": Object.entries(VERB_KEYS).map(([verb, key]) => [label(verb), key]),
  };
  return (
    <Modal title="Keys" onClose={onClose}>
      <div className="keys">
        {Object.entries(groups).map(([title, keys]) => (
          <section key={title}>
            <h3>{title}</h3>
            {keys.map(([name, key]) => (
              <p key={name}>
                {name} <kbd>{key}</kbd>
              </p>
            ))}
          </section>
        ))}
      </div>
    </Modal>
  );
}
