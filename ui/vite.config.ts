import { defineConfig } from "vite";

export default defineConfig({
  logLevel: "warn",
  build: {
    // build.rs embeds one flat folder.
    assetsDir: "",
    // The content security policy allows no data: addresses.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1000,
    reportCompressedSize: false,
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
});
