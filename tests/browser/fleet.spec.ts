import { card, cellIds, expect, listing, type Status, siteLinks, statusIds, test } from "./harness.ts";

test("each deployment has a cell, whose state also has a shape and a name", async ({ page, open }) => {
  await open("shops", "fleet");
  const cells = await page.locator(".matrix [data-id]").evaluateAll((all) =>
    all.map((cell) => ({
      id: cell.getAttribute("data-id"),
      state: cell.querySelector(".mark")?.getAttribute("data-state"),
      shape: getComputedStyle(cell.querySelector(".icon") ?? cell).maskImage,
    })),
  );
  const pairs = (rows: { id: unknown; state: unknown }[]) =>
    rows.map(({ id, state }) => `${id} ${state}`).sort();
  expect(pairs(cells)).toEqual(pairs(listing<Status[]>("shops", "status")));
  expect(new Set(cells.map(({ shape }) => shape)).size).toBe(9);

  await page.getByRole("link", { name: "us-east/shop-128/stock-db: Failed, runs db:v1" }).hover();
  await expect(page.locator(".tooltip")).toContainText("Site.vlan");
});

test("states filter, and add up", async ({ page, open }) => {
  await open("shops", "fleet");
  await page.getByRole("button", { name: "Frozen" }).click();
  expect(await cellIds(page)).toEqual(statusIds("shops", "--state Frozen"));
  await page.getByRole("button", { name: "Held" }).click();
  expect(await cellIds(page)).toEqual(statusIds("shops", "--state Frozen --state Held"));
  await page.getByRole("button", { name: "Frozen", pressed: true }).click();
  await expect(page.getByRole("status")).toHaveText(/^2 of \d+ deployments on 2 sites$/);
  await page.getByRole("link", { name: "Clear filters" }).click();
  await expect(page.getByRole("status")).toHaveText(/^\d+ deployments on 200 sites$/);
});

test("a search looks at IDs, metadata, templates and reasons", async ({ page, open }) => {
  await open("shops", "fleet");
  const search = page.getByRole("searchbox");
  await search.fill("Region=APAC stock");
  expect(await cellIds(page)).toEqual(statusIds("shops", "--select Site.region=apac --id '*/stock-db'"));
  await search.fill("till:v8");
  expect(await cellIds(page)).toEqual(statusIds("shops", "--select Site.wave=0 --id '*/checkout-till'"));
  await search.fill("edited by hand");
  expect(await cellIds(page)).toEqual(["eu-west/shop-101/store-web"]);
  await search.fill("no such (thing");
  await expect(page.getByRole("main")).toContainText("Nothing matches");
});

test("sites are grouped by any key, and a group's title narrows to it", async ({ page, open }) => {
  await open("shops", "fleet");
  await page.getByLabel("Group by").selectOption("Site.wave");
  await expect(card(page, "wave 0")).toContainText("10 sites");
  await page.getByRole("heading", { name: "wave 0" }).getByRole("link").click();
  expect(await cellIds(page)).toEqual(statusIds("shops", "--select Site.wave=0"));
  await page.getByRole("link", { name: "Remove the filter Site.wave=0" }).click();
  await expect(siteLinks(page)).toHaveCount(201);

  await open("shops", "fleet?group=Site.vlan&page=99");
  await page.getByRole("link", { name: "No vlan" }).click();
  await expect(siteLinks(page)).toHaveText(["us-east/shop-128", "_unsited"]);
});

test("coloured by version, a cell names the one that runs", async ({ page, open }) => {
  await open("shops", "fleet");
  await page.getByRole("button", { name: "Version" }).click();
  await page.getByLabel("Template", { exact: true }).selectOption("web:v2");
  const version = (site: string) => page.locator(`[data-id="${site}/store-web"] .version`);
  await expect(version("eu-north/shop-41")).toHaveText("v2");
  await expect(version("eu-north/shop-41")).not.toHaveClass(/behind/);
  await expect(version("eu-west/shop-81")).toHaveText("v1");
  await expect(version("eu-west/shop-81")).toHaveClass(/behind/);
  await expect(version("apac/shop-1")).toHaveCount(0);
  await page.getByRole("button", { name: "Detailed" }).click();
  await expect(page.locator('[data-id="eu-west/shop-81/store-web"]')).toHaveText("v1 → v2");
});

test("a large fleet comes in pages that leave no site out", async ({ page, open }) => {
  await open("wide", "fleet");
  const seen = await siteLinks(page).allTextContents();
  for (let first = 61; first <= 500; first += 60) {
    const range = `${first} to ${Math.min(first + 59, 500)}`;
    await page.getByRole("link", { name: "Next" }).click();
    await expect(page.getByRole("navigation", { name: "Pages" })).toContainText(range);
    seen.push(...(await siteLinks(page).allTextContents()));
  }
  expect(seen).toEqual(Array.from({ length: 500 }, (_, place) => `site-${place + 1}`));
  await page.getByRole("searchbox").fill("site-1");
  await expect(siteLinks(page).first()).toHaveText("site-1");
});

test("a group that is cut short shows its most urgent sites", async ({ page, open }) => {
  await open("wide", "fleet?group=Site.half");
  await expect(card(page, "half 1").locator("tbody th").first()).toHaveText("site-499");
  await page.getByRole("link", { name: "Show all 250" }).last().click();
  await expect(page.getByRole("navigation", { name: "Pages" })).toContainText("1 to 60 of 250 sites");
});

test("deployments with rare names share a column", async ({ page, open }) => {
  await open("wide", "fleet");
  await page.getByRole("link", { name: "+6" }).click();
  await expect(card(page, "Deployments").getByRole("article")).toHaveCount(30);
});
