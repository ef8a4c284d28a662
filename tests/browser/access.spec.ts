import { AxeBuilder } from "@axe-core/playwright";
import type { FleetName } from "./fleets.ts";
import { expect, test } from "./harness.ts";

// The matrices are filtered, because axe takes long over a thousand cells.
const VIEWS: [FleetName, string][] = [
  ["shops", ""],
  ["shops", "fleet?group=Site.region&where=Site.size=large"],
  ["shops", "fleet?colour=version&q=shop-8"],
  ["shops", "fleet?rows=detailed&state=Frozen&state=Held"],
  ["shops", "changes"],
  ["shops", "site?id=eu-west/shop-90"],
  ["shops", "catalog"],
  ["shops", "template?id=till/v8"],
  ["shops", "topology?id=stock"],
  ["shipped", "site?id=oslo"],
  ["shipped", "changes"],
  ["unmatched", ""],
  ["empty", ""],
  ["empty", "catalog"],
];

for (const colorScheme of ["light", "dark"] as const) {
  test(`axe finds nothing in any view, in ${colorScheme} mode`, async ({ page, open, browserName }) => {
    test.skip(
      browserName === "firefox" && colorScheme === "dark",
      "Firefox cannot be told to prefer dark mode",
    );
    await page.emulateMedia({ colorScheme });
    for (const [fleet, route] of VIEWS) {
      await open(fleet, route);
      const { violations } = await new AxeBuilder({ page })
        .setLegacyMode()
        .options({ preload: false })
        .analyze();
      const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`);
      expect.soft(found, `${fleet} #/${route}`).toEqual([]);
    }
    const background = colorScheme === "dark" ? "rgb(15, 18, 24)" : "rgb(246, 247, 249)";
    await expect(page.locator("body")).toHaveCSS("background-color", background);
  });
}

test("no view is wider than a phone", async ({ page, open }) => {
  await page.setViewportSize({ width: 360, height: 740 });
  const awkward = ["", "fleet", "changes", "catalog", "site?id=frozen"].map(
    (route) => ["awkward", route] as const,
  );
  for (const [fleet, route] of [...VIEWS, ...awkward, ["wide", "fleet"] as const]) {
    await open(fleet, route);
    const excess = await page.locator("html").evaluate((root) => root.scrollWidth - root.clientWidth);
    expect.soft(excess, `${fleet} #/${route}`).toBeLessThanOrEqual(0);
    await expect(page.getByRole("link", { name: "Catalog" }).first()).toBeInViewport({ ratio: 1 });
  }
});
