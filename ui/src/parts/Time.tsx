import { useNow } from "../api/clock";
import { localAndUtc, moment, relative, span, timeOfDay } from "./format";
import { useUtc } from "./zone";

function Time({ at, write }: { at: string; write: (at: number, now: number) => string }) {
  const [millis, now] = [Date.parse(at), useNow()];
  useUtc();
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

/** A row's time: how long ago or, for whoever holds it against a log in UTC, exactly when. */
export const Stamp = ({ at }: { at: string }) => (useUtc() ? <Moment at={at} /> : <Ago at={at} />);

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
