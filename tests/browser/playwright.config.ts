import { defineConfig } from "@playwright/test";

// `.ci/browser-tests` sets the variables that this and the tests read.
export default defineConfig({
  globalSetup: "./fleets.ts",
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  timeout: 300_000,
  expect: { timeout: 15_000 },
  workers: 1,
  use: {
    viewport: { width: 1280, height: 800 },
    screenshot: "only-on-failure",
    launchOptions: { executablePath: process.env.KWEAVE_CHROMIUM },
  },
});
