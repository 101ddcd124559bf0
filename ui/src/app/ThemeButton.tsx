import { Moon, Sun, SunMoon } from "lucide-react";
import { useLayoutEffect, useState } from "react";

const THEMES = {
  system: { icon: SunMoon, next: "light" },
  light: { icon: Sun, next: "dark" },
  dark: { icon: Moon, next: "system" },
} as const;
type Theme = keyof typeof THEMES;

export function ThemeButton() {
  const [theme, setTheme] = useState(() => (localStorage.getItem("theme") ?? "system") as Theme);
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem("theme", theme);
  }, [theme]);
  const { icon: Icon, next } = THEMES[theme];
  const name = `Theme: ${theme}`;
  return (
    <button className="icon-button" title={name} aria-label={name} onClick={() => setTheme(next)}>
      <Icon aria-hidden />
    </button>
  );
}
