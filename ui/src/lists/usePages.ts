import { type InfiniteData, keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { useEffect, useMemo } from "react";

import type { Page } from "../api/generated";
import { queryClient, REFRESH_MS, useLastError } from "../api/queries";

/** A screenful, and as many again. */
const ROWS_AHEAD = 48;

interface Options {
  /** No row comes, goes or moves. */
  held: boolean;
  /** The index of the first row in sight. */
  first: number;
}

/** A list that grows as it is scrolled. A filtered page may be short or empty, and is followed up too. */
export function usePages<T>(
  name: unknown,
  options: Options,
  fetch: (after: string | null) => Promise<Page<T>>,
) {
  const queryKey = ["pages", name];
  const depth = queryClient.getQueryData<InfiniteData<Page<T>>>(queryKey)?.pages.length ?? 1;
  const query = useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => fetch(pageParam),
    initialPageParam: null as string | null,
    getNextPageParam: (page) => page.next,
    enabled: ({ state }) => !options.held || !state.data?.pages.some((page) => page.items.length > 0),
    // A refresh reads every page again, so this keeps it to one page a second.
    refetchInterval: REFRESH_MS * depth,
    placeholderData: keepPreviousData,
  });
  const { data, hasNextPage, isFetching, isError, isPlaceholderData, fetchNextPage, refetch } = query;
  const error = useLastError(query);
  const rows = useMemo(() => data?.pages.flatMap((page) => page.items), [data]);
  const searching = hasNextPage && (rows?.length ?? 0) < options.first + ROWS_AHEAD;
  useEffect(() => {
    if (searching && !isFetching && !isError) void fetchNextPage();
  }, [searching, isFetching, isError, fetchNextPage, depth]);

  return {
    rows: isPlaceholderData && error ? undefined : rows,
    error,
    /** The rows are still those of the filter before. */
    outdated: isPlaceholderData,
    /** Older rows are being looked through. */
    searching,
    deep: depth > 1,
    /** Forgets all but the first page, and reads that afresh. */
    restart: () => {
      queryClient.setQueryData(queryKey, data && { pages: data.pages.slice(0, 1), pageParams: [null] });
      void refetch();
    },
  };
}
