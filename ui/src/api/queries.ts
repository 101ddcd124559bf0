import { keepPreviousData, QueryClient, useQuery, type UseQueryResult } from "@tanstack/react-query";
import { useState } from "react";

import { type Answer, ask, type Failure } from "./client";
import type { Request } from "./generated";

declare module "@tanstack/react-query" {
  interface Register {
    defaultError: Failure;
  }
}

export const REFRESH_MS = 1000;

export const queryClient = new QueryClient({
  defaultOptions: {
    // The host is in this process, so it answers when the machine is offline too. Answers that
    // no screen shows are dropped soon, so that coming back to one never shows old data.
    queries: { networkMode: "always", retry: false, refetchInterval: REFRESH_MS, gcTime: 2 * REFRESH_MS },
    mutations: { networkMode: "always" },
  },
});

type Live<R extends Request> = UseQueryResult<Answer<R>>;

interface Options {
  enabled?: boolean;
  /** `false` asks once, and again after each command. */
  every?: number | false;
  /** Show the answer to the previous request until this one's arrives. */
  smooth?: boolean;
}

/** The answer to a request, kept current. */
export function useLive<R extends Request>(request: R, options: Options = {}): Live<R> {
  const { enabled = true, every = REFRESH_MS, smooth } = options;
  return useQuery<Answer<R>>({
    queryKey: [request],
    queryFn: () => ask(request),
    enabled,
    refetchInterval: every,
    placeholderData: smooth ? keepPreviousData : undefined,
  });
}

export const useSituation = () => useLive({ type: "situation" });
export const useOverview = () => useLive({ type: "overview" });

export function refreshEverything() {
  void queryClient.invalidateQueries();
}

/** A query without data forgets its error while it tries again, which would make the screen flicker. */
export function useLastError(query: Pick<UseQueryResult, "error" | "isPending" | "isPlaceholderData">) {
  const [last, setLast] = useState(query.error);
  const waiting = query.isPending || query.isPlaceholderData;
  if (!waiting && query.error !== last) setLast(query.error);
  return waiting ? last : query.error;
}
