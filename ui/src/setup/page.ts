import { createContext } from "react";

/** What can take the whole window in place of the app. */
export type Page = "welcome" | "attach" | "settings";

export const ShowPage = createContext<(page: Page | null) => void>(() => undefined);
