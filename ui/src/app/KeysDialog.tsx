import { onDesktop } from "../api/desktop";
import { VERB_KEYS } from "../commands/verbs";
import { label } from "../parts/format";
import { chord } from "../parts/keys";
import { Modal } from "../parts/Modal";
import { NAVIGATION, SCREENS } from "./screens";

const ANYWHERE = [
  ["Search", "/", chord("K")],
  ["Times in UTC", "t"],
  ["Close or clear", "Esc"],
  ...(onDesktop ? [["Another profile", "w"]] : []),
  ["These keys", "?"],
];

const IN_A_LIST = [
  ["Next and previous row", "j", "k"],
  ["Next and previous state", "]", "["],
  ["Find text", chord("F")],
  ["Filter", "l"],
  ["Select the row", "x"],
  ["Select down or up", "J", "K"],
  ["Select all that match", "*"],
];

export function KeysDialog({ onClose }: { onClose: () => void }) {
  const verbs = Object.entries(VERB_KEYS).map(([verb, key]) => [label(verb), key]);
  const columns = [
    { "Go to": NAVIGATION.flat().map((screen) => [SCREENS[screen].title, SCREENS[screen].key]) },
    { Anywhere: ANYWHERE, "In a list": IN_A_LIST },
    { "On the selection or open item": [["The recommended action", "."], ...verbs, ["Write a note", "m"]] },
  ];
  return (
    <Modal title="Keys" onClose={onClose}>
      <div className="keys">
        {columns.map((groups, index) => (
          <div key={index}>
            {Object.entries(groups).map(([title, rows]: [string, string[][]]) => (
              <section key={title}>
                <h3>{title}</h3>
                {rows.map(([name, ...keys]) => (
                  <p key={name}>
                    <span>{name}</span>
                    {keys.map((key) => key && <kbd key={key}>{key}</kbd>)}
                  </p>
                ))}
              </section>
            ))}
          </div>
        ))}
      </div>
    </Modal>
  );
}
