import { type InfiniteData, keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { useEffect, useMemo } from "react";

import type { ListQuery, Page } from "../api/generated";
import { queryClient, REFRESH_MS, useLastError } from "../api/queries";

/** A screenful, and as many again. */
const ROWS_AHEAD = 48;
/** A filter looks through more rows for a larger page, so a short page is followed by the largest. */
const LARGEST_PAGE = 1000;

type Paging = Pick<ListQuery, "after" | "limit">;
const FIRST_PAGE: Paging = {};

interface Options {
  /** No row comes, goes or moves. */
  held: boolean;
  /** The index of the first row in sight. */
  first: number;
}

/**
 * A list that grows as it is scrolled. Only while it has one page and is not held does it refresh itself.
 * Otherwise it `lags`, and the caller keeps the rows in sight current.
 */
export function usePages<T>(name: unknown, options: Options, fetch: (paging: Paging) => Promise<Page<T>>) {
  const queryKey = ["pages", name];
  const read = queryClient.getQueryData<InfiniteData<Page<T>>>(queryKey)?.pages ?? [];
  const lags = read.length > 1 || (options.held && Boolean(read[0]?.items.length));
  const query = useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => fetch(pageParam),
    initialPageParam: FIRST_PAGE,
    getNextPageParam: ({ next, items }) =>
      next === null ? null : { after: next, limit: items.length < ROWS_AHEAD ? LARGEST_PAGE : undefined },
    enabled: !lags,
    placeholderData: keepPreviousData,
  });
  const { data, hasNextPage, isFetching, isError, isPlaceholderData, fetchNextPage, refetch } = query;
  const error = useLastError(query);
  const rows = useMemo(() => data?.pages.flatMap((page) => page.items), [data]);
  const searching = hasNextPage && (rows?.length ?? 0) < options.first + ROWS_AHEAD;
  useEffect(() => {
    if (!searching || isFetching) return undefined;
    const timer = setTimeout(() => void fetchNextPage(), isError ? REFRESH_MS : 0);
    return () => clearTimeout(timer);
  }, [searching, isFetching, isError, fetchNextPage, data]);

  return {
    rows: isPlaceholderData && error ? undefined : rows,
    error,
    lags,
    deep: read.length > 1,
    /** The rows are still those of the filter before. */
    outdated: isPlaceholderData,
    hasMore: hasNextPage,
    /** What to say below the rows while older ones are looked through. */
    progress: searching ? (error?.message ?? "Looking further back…") : null,
    /** Forgets all but the first page, and reads that afresh. */
    restart: () => {
      if (isPlaceholderData) return;
      queryClient.setQueryData(queryKey, data && { pages: data.pages.slice(0, 1), pageParams: [FIRST_PAGE] });
      void refetch();
    },
  };
}
