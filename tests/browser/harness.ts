// What every test has: a way to open a fleet's page from disk, and a watch on errors and requests.

import { pathToFileURL } from "node:url";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { Directory } from "./directory.ts";
import type { FleetName } from "./fleets.ts";

export { expect };

export const test = base.extend<{ open: (fleet: FleetName, route?: string) => Promise<void> }>({
  open: async ({ page }, use) => {
    const problems: string[] = [];
    page.on("console", (message) => problems.push(message.text()));
    page.on("pageerror", (error) => problems.push(`${error.stack}`));
    page.on("request", (request) => {
      if (!request.isNavigationRequest()) problems.push(`a request for ${request.url()}`);
    });
    await use(async (fleet, route = "") => {
      await page.goto(`${pathToFileURL(new Directory(fleet).page)}#/${route}`);
      await expect(title(page)).toBeVisible();
    });
    expect(problems).toEqual([]);
  },
});

export function title(page: Page): Locator {
  return page.getByRole("heading", { level: 1 });
}

export function card(page: Page, heading: string | RegExp): Locator {
  return page.locator("section").filter({ has: page.getByRole("heading", { level: 2, name: heading }) });
}

/** The names of the sites in the matrices. */
export function siteLinks(page: Page): Locator {
  return page.locator(".matrix tbody th a");
}

/** The IDs of the deployments in the matrices. */
export async function cellIds(page: Page): Promise<string[]> {
  const cells = page.locator(".matrix [data-id]");
  return (await cells.evaluateAll((all) => all.map((cell) => cell.getAttribute("data-id") ?? ""))).sort();
}

export interface Status {
  id: string;
  state: string;
  template: string | null;
  scheduledTemplate: string | null;
}

/** What a command prints with `-o json`. */
export function listing<T>(fleet: FleetName, command: string): T {
  return JSON.parse(new Directory(fleet).run(`kweave ${command} -o json`));
}

export function statusIds(fleet: FleetName, options: string): string[] {
  return listing<Status[]>(fleet, `status ${options}`)
    .map(({ id }) => id)
    .sort();
}

/** Presses a Copy button, and gives what the clipboard then holds. */
export async function copy(page: Page, within: Locator): Promise<string> {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await within.getByRole("button", { name: "Copy" }).click();
  await expect(within.getByRole("button", { name: "Copied" })).toBeVisible();
  return page.evaluate(() => navigator.clipboard.readText());
}
