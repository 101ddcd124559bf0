import type { ReactNode } from "react";

export function Heading({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <header className="bar">
      <h1>{title}</h1>
      {children}
    </header>
  );
}
