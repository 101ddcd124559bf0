// What stands where data would: nothing yet, nothing at all, or the reason why not.

import type { UseQueryResult } from "@tanstack/react-query";
import { Lock, type LucideIcon, SearchX, Unplug } from "lucide-react";
import type { ReactNode } from "react";

import type { Failure } from "../api/client";
import type { ErrorCode } from "../api/generated";
import { useLastError } from "../api/queries";

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
}) {
  return (
    <div className="empty">
      <Icon aria-hidden />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

function Skeleton() {
  return (
    <div className="skeleton" role="status" aria-label="Loading">
      {[0, 1, 2, 3].map((row) => (
        <div key={row} />
      ))}
    </div>
  );
}

const FAILURES: Partial<Record<ErrorCode, { icon: LucideIcon; title: string }>> = {
  not_found: { icon: SearchX, title: "Not found" },
  forbidden: { icon: Lock, title: "Not for your role" },
  invalid: { icon: SearchX, title: "Try something else" },
};

/** For a query that has no answer. */
export function Unanswered({ error }: { error: Failure | null }) {
  if (!error) return <Skeleton />;
  const { icon, title } = FAILURES[error.code] ?? { icon: Unplug, title: "This cannot be shown" };
  return (
    <Empty icon={icon} title={title}>
      <p>{error.message}</p>
    </Empty>
  );
}

/** An answer that has gone stale stays, under the window's banner that says since when. */
export function Loaded<T>({
  query,
  children,
}: {
  query: UseQueryResult<T>;
  children: (data: T) => ReactNode;
}) {
  const error = useLastError(query);
  const superseded = error !== null && (query.isPlaceholderData || error.code === "not_found");
  return query.data === undefined || superseded ? <Unanswered error={error} /> : children(query.data);
}
