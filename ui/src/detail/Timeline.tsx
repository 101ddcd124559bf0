import type { Command, Event } from "../api/generated";
import { label } from "../parts/format";
import { OUTCOME_TONES, ToneIcon } from "../parts/State";
import { Moment } from "../parts/Time";

/** What happened and what people did about it, oldest first. */
export function Timeline({ events, commands }: { events: Event[]; commands: Command[] }) {
  const entries = [
    ...events.map((event) => ({ ...event, command: undefined })),
    ...commands.map((command) => ({
      at: command.at,
      tone: OUTCOME_TONES[command.state],
      text: `${label(command.verb)} by ${command.actor}`,
      command,
    })),
  ].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));

  return (
    <ol className="timeline">
      {entries.map(({ at, tone, text, command }, index) => (
        <li key={index}>
          <ToneIcon tone={tone} />
          <div>
            {command ? <strong>{text}</strong> : text}
            {command?.reason && <q>{command.reason}</q>}
            {command && (
              <p className="muted">
                {label(command.state)}. {command.detail}
              </p>
            )}
          </div>
          <Moment at={at} />
        </li>
      ))}
    </ol>
  );
}
