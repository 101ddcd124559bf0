// Under the C locale WebKit reports the language "C". uPlot hands that to Intl as it loads, which throws.
try {
  Intl.getCanonicalLocales(navigator.language);
} catch {
  Object.defineProperty(navigator, "language", { value: "en-US" });
}
