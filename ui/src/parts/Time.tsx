import { useNow } from "../api/clock";
import { localAndUtc, moment, relative, span, timeOfDay } from "./format";

function Time({ at, write }: { at: string; write: (at: number, now: number) => string }) {
  const [millis, now] = [Date.parse(at), useNow()];
  return (
    <time dateTime={at} title={localAndUtc(millis)}>
      {write(millis, now)}
    </time>
  );
}

/** "3m ago" or "in 3m". */
export const Ago = ({ at }: { at: string }) => <Time at={at} write={relative} />;
/** "3m 10s". */
export const Age = ({ at }: { at: string }) => <Time at={at} write={(then, now) => span(now - then)} />;
/** "14:03:10". */
export const TimeOfDay = ({ at }: { at: string }) => <Time at={at} write={timeOfDay} />;
/** The same, with the date unless it is today's. */
export const Moment = ({ at }: { at: string }) => <Time at={at} write={moment} />;

export function When({ at }: { at: string }) {
  return (
    <>
      <Moment at={at} />{" "}
      <span className="faint">
        <Ago at={at} />
      </span>
    </>
  );
}
