import { type ComponentType, useEffect, useState } from "react";

const AFTER_FIRST_PAINT_MS = 1500;

/**
 * A component whose code stays out of the first paint, and is fetched soon after it. React's own `lazy`
 * would hold even code that has arrived behind a fallback for 300 ms.
 */
export function later<Props extends object>(load: () => Promise<ComponentType<Props>>): ComponentType<Props> {
  let loaded: ComponentType<Props> | undefined;
  const fetchCode = async () => (loaded = await load());
  setTimeout(() => void fetchCode(), AFTER_FIRST_PAINT_MS);
  return function Later(props: Props) {
    const [View, setView] = useState(() => loaded);
    useEffect(() => void fetchCode().then((view) => setView(() => view)), []);
    return View && <View {...props} />;
  };
}
