// A list's filters, between the address and the API.

import type { Kind, ListQuery } from "../api/generated";
import { HOMES, type Route } from "../app/route";

export const queryOf = ({ state, cause, place, search, from, to }: Route): ListQuery => ({
  state,
  cause,
  place,
  search,
  from,
  to,
});

export const isNarrowed = (filters: object) => Object.values(filters).some((value) => value !== undefined);

export function routeOf(kind: Kind, { state, cause, place }: ListQuery): Route {
  return {
    screen: HOMES[kind],
    state: state ?? undefined,
    cause: cause ?? undefined,
    place: place ?? undefined,
  };
}
