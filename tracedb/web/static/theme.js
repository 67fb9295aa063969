// Light or dark: the system's choice, until the reader makes one.

const root = document.documentElement, system = matchMedia("(prefers-color-scheme: dark)");

// A browser can forbid storage, above all to a file.
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

// Gives the function that switches. `changed` is called after any change, since plots must be drawn again.
export function followTheme(changed) {
  root.style.colorScheme = stored((storage) => storage.getItem("tracedb-theme")) ?? "";
  system.addEventListener("change", changed);
  return () => {
    const isDark = root.style.colorScheme ? root.style.colorScheme === "dark" : system.matches;
    root.style.colorScheme = isDark ? "light" : "dark";
    stored((storage) => storage.setItem("tracedb-theme", root.style.colorScheme));
    changed();
  };
}
