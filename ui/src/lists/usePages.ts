import { useInfiniteQuery } from "@tanstack/react-query";
import { useMemo } from "react";

import type { Page } from "../api/generated";
import { queryClient, REFRESH_MS, useLastError } from "../api/queries";

/** A list that grows as it is scrolled. While it is `held`, no row comes, goes or moves. */
export function usePages<T>(name: unknown, held: boolean, fetch: (after: string | null) => Promise<Page<T>>) {
  const queryKey = ["pages", name];
  const query = useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => fetch(pageParam),
    initialPageParam: null as string | null,
    getNextPageParam: (page) => page.next,
    enabled: ({ state }) => !held || !state.data?.pages[0]?.items.length,
    refetchInterval: REFRESH_MS,
  });
  const { data, hasNextPage, isFetching, fetchNextPage, refetch } = query;
  return {
    rows: useMemo(() => data?.pages.flatMap((page) => page.items), [data]),
    error: useLastError(query),
    loadMore: () => {
      if (hasNextPage && !isFetching) void fetchNextPage();
    },
    /** Forgets all but the first page, and reads that afresh. */
    restart: () => {
      queryClient.setQueryData(queryKey, data && { pages: data.pages.slice(0, 1), pageParams: [null] });
      void refetch();
    },
  };
}
