import { MessageSquareText } from "lucide-react";
import { Fragment } from "react";

import { useNow } from "../api/clock";
import type { Command, Event } from "../api/generated";
import { dayOf, label, TODAY } from "../parts/format";
import { OUTCOME_TONES, ToneIcon } from "../parts/State";
import { TimeOfDay } from "../parts/Time";
import { useUtc } from "../parts/zone";

/** What happened and what people did about it, oldest first. */
export function Timeline({ events, commands }: { events: Event[]; commands: Command[] }) {
  const entries = [
    ...events.map((event) => ({ ...event, command: undefined })),
    ...commands.map((command) => ({
      at: command.at,
      tone: OUTCOME_TONES[command.state],
      text: `${command.verb === "confirm" ? "Bulk command" : label(command.verb)} by ${command.actor}${command.approved_by ? `, approved by ${command.approved_by}` : ""}`,
      command,
    })),
  ].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const now = useNow();
  useUtc();
  const days = entries.map(({ at }) => dayOf(Date.parse(at), now));
  const dated = days.some((day) => day !== TODAY);

  return (
    <ol className="timeline">
      {entries.map(({ at, tone, text, command }, index) => (
        <Fragment key={index}>
          {dated && days[index] !== days[index - 1] && <li className="day">{days[index]}</li>}
          <li>
            {command?.verb === "note" ? (
              <MessageSquareText className="faint" aria-hidden />
            ) : (
              <ToneIcon tone={tone} />
            )}
            <div>
              {command ? <strong>{text}</strong> : text}
              {command?.reason && <q>{command.reason}</q>}
              {command && command.verb !== "note" && (
                <p className="muted">
                  {label(command.state)}. {command.detail}
                </p>
              )}
            </div>
            <TimeOfDay at={at} />
          </li>
        </Fragment>
      ))}
    </ol>
  );
}
