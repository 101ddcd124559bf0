import { Switch } from "@base-ui/react/switch";
import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";

import { askDesktop, onDesktop } from "../../api/desktop";
import type { Category } from "../../api/generated";
import { Note } from "../../parts/Note";
import { Loaded } from "../../parts/Placeholder";
import { CATEGORIES } from "./categories";

const KEY = ["desktop"];

/** This person's own choices, kept on this machine. A browser has none. */
export const DesktopAlertSettings = () => onDesktop && <Choices />;

function Choices() {
  const queries = useQueryClient();
  const settings = useQuery({
    queryKey: KEY,
    queryFn: () => askDesktop({ type: "read" }),
    refetchInterval: false,
  });
  const change = useMutation({ mutationFn: askDesktop, onSuccess: (now) => queries.setQueryData(KEY, now) });
  return (
    <Loaded query={settings}>
      {({ muted, start_at_login, closes_to_tray }) => (
        <div className="desktop-alerts">
          <p className="muted">Which alerts notify you on this computer. The window always shows them all.</p>
          <div>
            {(Object.keys(CATEGORIES) as Category[]).map((category) => (
              <Choice
                key={category}
                {...CATEGORIES[category]}
                on={!muted.includes(category)}
                onChange={(on) => change.mutate({ type: "choose", category, on })}
              />
            ))}
          </div>
          {start_at_login !== null && (
            <Choice
              name="Start at login"
              covers={closes_to_tray ? "In the tray" : "With its window open"}
              on={start_at_login}
              onChange={(on) => change.mutate({ type: "start_at_login", on })}
            />
          )}
          <footer>
            <p className="muted">
              {closes_to_tray
                ? "Closing the window leaves Unstuck watching from the tray."
                : "This desktop has no tray, so closing the window quits Unstuck."}
            </p>
            <button className="button" onClick={() => change.mutate({ type: "test_alert" })}>
              Send a test alert
            </button>
          </footer>
          <div role="status">
            {change.error && <Note tone="bad">{change.error.message}</Note>}
            {change.isSuccess && change.variables.type === "test_alert" && (
              <Note tone="good">
                The desktop took it. If nothing appeared, look at Do Not Disturb and the system’s notification
                settings.
              </Note>
            )}
          </div>
        </div>
      )}
    </Loaded>
  );
}

function Choice(props: { name: string; covers: string; on: boolean; onChange: (on: boolean) => void }) {
  return (
    <label>
      <strong>{props.name}</strong>
      <span className="muted">{props.covers}</span>
      <Switch.Root className="switch" checked={props.on} onCheckedChange={(on) => props.onChange(on)}>
        <Switch.Thumb className="thumb" />
      </Switch.Root>
    </label>
  );
}
