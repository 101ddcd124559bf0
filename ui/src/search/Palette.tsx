import { Headset, Search } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useId, useRef, useState } from "react";

import type { AnyItem } from "../api/generated";
import { useLive } from "../api/queries";
import { go, HOMES, type Route, type Screen } from "../app/route";
import { SCREENS } from "../app/screens";
import { context } from "../lists/ItemRow";
import { label } from "../parts/format";
import { Modal } from "../parts/Modal";
import { ToneIcon } from "../parts/State";
import { useTyped } from "../parts/useTyped";

interface Option {
  icon: ReactNode;
  title: string;
  detail?: string | null;
  aside: ReactNode;
  route: Route;
}

function screensNamed(text: string): Option[] {
  const named = Object.entries(SCREENS).filter(([, { title }]) =>
    ` ${title}`.toLowerCase().includes(` ${text.toLowerCase()}`),
  );
  return named.map(([screen, { title, icon: Icon, key }]) => ({
    icon: <Icon aria-hidden />,
    title,
    aside: key && <kbd>{key}</kbd>,
    route: { screen: screen as Screen },
  }));
}

const itemOption = (item: AnyItem): Option => ({
  icon: <ToneIcon tone={item.tone} />,
  title: item.title,
  detail: context(item),
  aside: `${label(item.kind)}, ${label(item.state).toLowerCase()}`,
  route: { screen: HOMES[item.kind], kind: item.kind, id: item.id },
});

const deskOption = (search: string): Option => ({
  icon: <Headset aria-hidden />,
  title: `Look up “${search}” at the support desk`,
  aside: "Verdict and reply",
  route: { screen: "support", search },
});

export function Palette({ onClose }: { onClose: () => void }) {
  const [asked, setAsked] = useState("");
  const [typed, setTyped] = useTyped(asked, setAsked);
  const [active, setActive] = useState(0);
  const [entered, setEntered] = useState(false);
  const [box, id] = [useRef<HTMLInputElement>(null), useId()];
  const text = typed.trim();
  const hits = useLive({ type: "search", text: asked }, { enabled: asked.trim() !== "", every: 5000 });
  const waiting = text !== "" && (typed !== asked || hits.isPending);

  const [screens, desk] = [screensNamed(text), text ? [deskOption(text)] : []];
  const items = typed === asked ? (hits.data?.map(itemOption) ?? []) : [];
  const isEmail = text.includes("@");
  const leading = isEmail ? desk : screens;
  const options = isEmail ? [...desk, ...items] : [...screens, ...items, ...desk];
  const choose = ({ route }: Option) => {
    onClose();
    go(route);
  };

  // An id that is pasted and entered at once must wait for its item, not land at the support desk.
  const decided = entered && (!waiting || active < leading.length);
  const chooseActive = useEffectEvent(() => options[active] && choose(options[active]));
  useEffect(() => {
    if (decided) chooseActive();
  }, [decided]);
  useEffect(() => {
    document.getElementById(id + String(active))?.scrollIntoView({ block: "nearest" });
  }, [id, active]);

  return (
    <Modal title="Search" className="palette" onClose={onClose} initialFocus={box}>
      <div className="search">
        <Search aria-hidden />
        <input
          ref={box}
          role="combobox"
          aria-expanded
          aria-controls={id}
          aria-activedescendant={id + String(active)}
          aria-label="Search everything"
          placeholder="An id, email, ordering key, error or screen"
          spellCheck={false}
          value={typed}
          onChange={(event) => {
            setTyped(event.target.value);
            setActive(0);
            setEntered(false);
          }}
          onKeyDown={(event) => {
            const by = { ArrowDown: 1, ArrowUp: options.length - 1 }[event.key];
            if (by !== undefined) setActive((active + by) % options.length);
            else if (event.key === "Enter" && !event.nativeEvent.isComposing) setEntered(true);
            else return;
            event.preventDefault();
          }}
        />
      </div>
      <ul id={id} role="listbox" aria-label="Results" aria-busy={waiting}>
        {options.map((option, index) => (
          <li
            key={index}
            id={id + String(index)}
            role="option"
            aria-selected={index === active}
            onPointerMove={() => setActive(index)}
            onClick={() => choose(option)}
          >
            {option.icon}
            <span>
              {option.title} <span className="muted">{option.detail}</span>
            </span>
            <span className="muted">{option.aside}</span>
          </li>
        ))}
      </ul>
      <footer role="status">
        {hits.error?.message ?? (waiting ? "Searching…" : hint(text, items.length))}
      </footer>
    </Modal>
  );
}

function hint(text: string, found: number): string {
  if (text === "") return "↑ ↓ to choose, ↵ to open";
  const reach =
    "An exact id, key or email is found however old. Other text is looked for among recent items.";
  return found > 0 ? reach : `No item found. ${reach}`;
}
