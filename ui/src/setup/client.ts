// The door to what concerns this machine alone. A browser has none.

import { useQuery } from "@tanstack/react-query";

import { callShell } from "../api/client";
import { onDesktop } from "../api/desktop";
import type { Draft, SetupRequest, SetupResponse } from "../api/generated";
import { belongTo } from "../api/opening";
import { queryClient, REFRESH_MS } from "../api/queries";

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

export function useDeskQuery() {
  return useQuery({
    queryKey: ["setup", "desk"],
    queryFn: async () => {
      const desk = await askSetup({ type: "desk" });
      await belongTo(desk.opening);
      return desk;
    },
    enabled: onDesktop,
    // Until it has started, its config may yet be mended into another.
    refetchInterval: ({ state }) => (state.data?.started ? false : REFRESH_MS),
  });
}

export const useDesk = () => useDeskQuery().data;

/** Sends a request that may open another profile, and if it did, starts the page afresh. */
export async function switchBy(request: SetupRequest) {
  try {
    await askSetup(request);
  } finally {
    await queryClient.invalidateQueries({ queryKey: ["setup"] });
  }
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
