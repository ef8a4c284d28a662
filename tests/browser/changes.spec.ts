import { card, cellIds, copy, expect, listing, test } from "./harness.ts";

interface Review {
  groups: { deployments: string[]; approve: string | null; diff: string }[];
}

test("the groups, their lines and their commands are the review's", async ({ page, open }) => {
  await open("shops", "changes");
  const { groups } = listing<Review>("shops", "review");
  await expect(page.locator(".change")).toHaveCount(groups.length);
  for (const [place, group] of groups.entries()) {
    const change = page.locator(".change").nth(place);
    const lines = group.diff.split("\n").filter((line) => /^[-+](?!--|\+\+)/.test(line));
    const shown = await change.locator(".added, .removed").allTextContents();
    expect(shown.map((line) => line.replace(/^(.) */, "$1"))).toEqual(
      lines.map((line) => line.replace(/^(.) */, "$1")),
    );
    if (group.approve) expect(await copy(page, change)).toBe(group.approve);
  }
  await expect(card(page, "would keep their output")).toContainText("Its site is frozen");
});

test("a diff marks the words that change", async ({ page, open }) => {
  await open("shops", "changes?kind=change&q=web:2.0.0");
  await expect(page.locator(".change")).toHaveCount(1);
  await expect(page.locator(".diff mark")).toHaveText(["1.4.2", "2.0.0"]);
  await page.getByRole("link", { name: "Show in the fleet" }).click();
  const group = listing<Review>("shops", "review").groups.find(({ diff }) => diff.includes("web:2.0.0"));
  expect(await cellIds(page)).toEqual(group?.deployments.toSorted());
});

test("sites' values stand in a table", async ({ page, open }) => {
  await open("shops", "changes?q=db-network");
  await expect(page.locator(".diff var")).toHaveText("‹1›");
  const rows = page.locator(".values tbody tr");
  await expect(rows).toHaveCount(6);
  await page.locator(".values > .more").click();
  await expect(rows.filter({ hasText: "apac/shop-8" }).locator("code")).toHaveText("108");
  await expect(rows).toHaveCount(22);
});

test("changes are filtered by kind", async ({ page, open }) => {
  await open("shops", "changes");
  await page.getByRole("button", { name: "Removals" }).click();
  await expect(page.locator(".change h2")).toHaveText(["trial-kiosk on 2 sites"]);
  await expect(page.locator(".diff .removed")).toContainText("ConfigMap kiosk");
});

test("without a clipboard, the command is selected", async ({ page, open }) => {
  await open("shops", "changes?kind=removal");
  await page.evaluate(() => Object.defineProperty(navigator, "clipboard", { value: undefined }));
  await page.getByRole("button", { name: "Copy" }).click();
  expect(await page.evaluate(() => `${getSelection()}`)).toMatch(/^kweave approve --change [0-9a-f]+$/);
});
