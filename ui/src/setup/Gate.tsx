import "./setup.css";

import { type ReactNode, useState } from "react";

import { onDesktop } from "../api/desktop";
import { later } from "../parts/later";
import { useDeskQuery } from "./client";
import { type Page, ShowPage } from "./page";

const Pages = later(() => import("./Pages").then((module) => module.Pages));

/** Shows the app once something is open, and until then the first-launch screen. */
export function Gate({ children }: { children: ReactNode }) {
  const { data: desk, isPending } = useDeskQuery();
  const [asked, show] = useState<Page | null>(null);
  if (!onDesktop) return children;
  if (isPending) return null;
  const page = desk && !desk.open && !desk.demo ? "welcome" : asked;
  return <ShowPage value={show}>{page && desk ? <Pages page={page} desk={desk} /> : children}</ShowPage>;
}
