import type { Kind, Overview, Tone } from "../../api/generated";

const states = (overview: Overview, kind: Kind) =>
  overview.counts.find((each) => each.kind === kind)?.states ?? [];

export const inState = (overview: Overview, kind: Kind, state: string) =>
  states(overview, kind).find((each) => each.state === state)?.count ?? 0;

export const inTones = (overview: Overview, kind: Kind, ...tones: Tone[]) =>
  states(overview, kind).reduce((sum, { tone, count }) => (tones.includes(tone) ? sum + count : sum), 0);

/** The state that most needs a look, if any item is in one. */
export const worstState = (overview: Overview, kind: Kind) =>
  (["bad", "warn"] as const).flatMap((tone) =>
    states(overview, kind).filter((each) => each.tone === tone && each.count > 0),
  )[0];
