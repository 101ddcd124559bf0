// The door to what concerns this machine alone. A browser has none.

import { useQuery } from "@tanstack/react-query";

import { callShell } from "../api/client";
import { onDesktop } from "../api/desktop";
import type { Draft, SetupRequest, SetupResponse } from "../api/generated";

type Answer<R extends SetupRequest> = Extract<SetupResponse, { type: R["type"] }>["data"];

export async function askSetup<R extends SetupRequest>(request: R): Promise<Answer<R>> {
  return (await callShell<{ data: Answer<R> }>("setup", { request })).data;
}

/** Asks once, and again after each command or save. */
export function useSetup<R extends SetupRequest>(request: R, every: number | false = false) {
  return useQuery<Answer<R>>({
    queryKey: ["setup", request],
    queryFn: () => askSetup(request),
    enabled: onDesktop,
    refetchInterval: every,
    refetchOnWindowFocus: false,
  });
}

export const useDesk = () => useSetup({ type: "desk" }).data;

/** Sends a request that opens another profile. The page starts afresh, so that nothing of the last one stays. */
export async function switchBy(request: SetupRequest): Promise<never> {
  await askSetup(request);
  history.replaceState(null, "", "#");
  location.reload();
  return new Promise(() => undefined);
}

export const EMPTY_DRAFT: Draft = {
  name: "",
  production: true,
  on_server: false,
  address: "",
  secret: "",
  stripe_key: "",
  forget_stripe: false,
  stripe_address: "",
  order_metadata_key: "",
  thresholds: {},
};
