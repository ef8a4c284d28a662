import { card, cellIds, expect, listing, statusIds, test, title } from "./harness.ts";

test("a site says why it has a deployment", async ({ page, open }) => {
  await open("shops", "fleet");
  await page.locator('[data-id="eu-west/shop-88/store-web"]').click();
  await expect(title(page)).toHaveText("eu-west/shop-88");
  const first = page.getByRole("article").first();
  await expect(first).toContainText("Awaiting approval");
  await expect(first).toContainText("kweave approve eu-west/shop-88/store-web");
  await expect(first).toContainText("web:v2 but it has web:v1");
  await expect(first.getByRole("listitem")).toContainText(["Site.role=shop", "Site.wave=0", "Site.wave=1"]);
  const verdicts = await first.getByRole("img").evaluateAll((all) => all.map((mark) => mark.ariaLabel));
  expect(verdicts).toEqual(["Matches", "Does not match", "Matches"]);

  await expect(card(page, "Metadata")).toContainText("sites/eu-west/shop-88/site.yaml");
  await expect(card(page, "Infra").getByRole("listitem")).toContainText([
    /offered.*cpu: 8/,
    /stock-db.*cpu: 4/,
  ]);
  await card(page, "Metadata").getByRole("link", { name: "large" }).click();
  expect(await cellIds(page)).toEqual(statusIds("shops", "--select Site.size=large"));
});

test("a site says which term keeps a Placement away", async ({ page, open }) => {
  await open("shops", "site?id=eu-north/shop-77");
  await expect(card(page, "do not reach it")).toContainText("Site.role=shop (it has shpo)");
});

test("a site's misses are those that why gives", async ({ page, open }) => {
  for (const site of ["apac/shop-1", "apac/shop-5", "eu-north/shop-45", "us-west/shop-200"]) {
    type Why = {
      placements: { placement: string; reaches: boolean; sites: { terms: { term: string }[] }[] }[];
    };
    const misses = listing<Why>("shops", `why ${site}`).placements.filter(({ reaches }) => !reaches);
    await open("shops", `site?id=${site}`);
    const shown = card(page, "do not reach it");
    await expect(shown.getByRole("link")).toHaveText(
      misses.map(({ placement }) => placement.replace("topologies/", "")),
    );
    const terms = misses.flatMap(({ sites }) => sites).flatMap(({ terms }) => terms.map(({ term }) => term));
    await expect(shown.locator("p > code")).toHaveText(terms);
  }
});

test("a frozen site gives its reason, and a canary its merges", async ({ page, open }) => {
  await open("shops", "site?id=eu-west/shop-90");
  await expect(page.locator(".notice")).toContainText("Stocktaking until Monday");
  await open("example", "site?id=eu/warsaw");
  await expect(page.getByRole("article")).toContainText(/Merges.*tills.*images/);
});

test("the catalog leads to a template's versions and sites", async ({ page, open }) => {
  await open("shops", "catalog");
  await card(page, "Templates").getByRole("link", { name: "till:v8" }).click();
  await expect(title(page)).toHaveText("till:v8");
  await expect(card(page, "Versions").getByRole("listitem")).toContainText([
    /till:v7.*189 sites/,
    /till:v8.*10 sites/,
  ]);
  expect(await cellIds(page)).toEqual(statusIds("shops", "--select Site.wave=0 --id '*/checkout-till'"));
});

test("the catalog leads to a topology's Placements and sites", async ({ page, open }) => {
  await open("shops", "catalog");
  await card(page, "Topologies").getByRole("link", { name: "stock" }).click();
  await expect(card(page, "Placements")).toContainText("25 sites · Template db");
  expect(await cellIds(page)).toEqual(statusIds("shops", "--id '*/stock-db'"));
  await card(page, "Placements").getByRole("link", { name: "Failed: 1" }).click();
  expect(await cellIds(page)).toEqual(["us-east/shop-128/stock-db"]);
});
