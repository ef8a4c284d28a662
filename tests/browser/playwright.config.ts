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
  },
  projects: [
    { name: "chromium", use: { launchOptions: { executablePath: process.env.KWEAVE_CHROMIUM } } },
    // This channel drives an ordinary Firefox through WebDriver BiDi, and needs none of Playwright's own builds.
    {
      name: "firefox",
      use: {
        browserName: "firefox" as const,
        channel: "moz-firefox",
        launchOptions: { executablePath: process.env.KWEAVE_FIREFOX },
      },
    },
  ].filter(({ name }) => process.env[`KWEAVE_${name.toUpperCase()}`]),
});
