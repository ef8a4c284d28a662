// For bench/dashboard.py: `node timing.js CHROMIUM PAGE` prints, as JSON, the seconds from asking for
// the page to its first painted view, and from each filter to its painted result.

import { pathToFileURL } from "node:url";
import { chromium } from "@playwright/test";

const [executablePath, file = ""] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
page.on("pageerror", (error) => {
  throw error;
});

/**
 * Uses a control as a person does, if one is named. Gives the seconds from then, or else from the
 * start of the page's loading, until the next frame has been painted.
 * @param {{selector?: string, value?: string}} control Without a value it is clicked.
 */
function untilPainted(control) {
  return page.evaluate(async ({ selector, value }) => {
    const start = selector ? performance.now() : 0;
    const element = selector ? /** @type {HTMLInputElement} */ (document.querySelector(selector)) : undefined;
    if (value === undefined) {
      element?.click();
    } else if (element) {
      element.value = value;
      element.dispatchEvent(new Event(element.matches("select") ? "change" : "input"));
    }
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return (performance.now() - start) / 1000;
  }, control);
}

await page.goto(pathToFileURL(file).href);
const firstView = await untilPainted({});
const headline = await page.locator("h1").textContent();
await page.getByRole("link", { name: "Fleet", exact: true }).click();
await untilPainted({});
const filters = [];
for (const control of [
  { selector: ".chips button" },
  { selector: "#choose-group", value: "Site.region" },
  { selector: "button[value=version]" },
  { selector: "input", value: "s" },
  { selector: "input", value: "app-0 region=region-7" },
]) {
  filters.push(await untilPainted(control));
}
const found = await page.getByRole("status").textContent();
console.log(JSON.stringify({ firstView, headline, filters, found }));
await browser.close();
