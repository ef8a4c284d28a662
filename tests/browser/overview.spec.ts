import { card, copy, expect, listing, type Status, siteLinks, statusIds, test, title } from "./harness.ts";

test("the overview counts what status counts", async ({ page, open }) => {
  await open("shops");
  const statuses = listing<Status[]>("shops", "status");
  const number = (...states: string[]) => statuses.filter(({ state }) => states.includes(state)).length;
  const faults = number("Failed", "Held", "Diverged", "AwaitingPreparation");
  const waits = number("AwaitingApproval", "AwaitingRemoval");
  await expect(title(page)).toHaveText(`${faults} deployments need attention, and ${waits} await approval`);

  const tiles = page.getByRole("region", { name: "Deployments by state" }).getByRole("link");
  await expect(tiles).toHaveCount(9);
  for (const tile of await tiles.all()) {
    const state = (await tile.getAttribute("href"))?.split("=")[1] ?? "";
    expect(Number.parseInt(await tile.innerText(), 10), state).toBe(number(state));
  }
  await tiles.filter({ hasText: "Held" }).click();
  await expect(siteLinks(page)).toHaveCount(statusIds("shops", "--state Held").length);
});

test("what needs attention comes worst first, with its reason and next step", async ({ page, open }) => {
  await open("shops");
  const attention = card(page, "Needs attention");
  await expect(attention.locator(".badge")).toHaveText([
    "Failed",
    "Held",
    "Diverged",
    "Awaiting preparation",
  ]);
  await expect(attention.locator(".reason")).toContainText(["Site.vlan", "cpu", "edited by hand", "replica"]);
  const diverged = attention.locator(".rows > li").filter({ hasText: "Diverged" });
  expect(await copy(page, diverged)).toBe("kweave reset eu-west/shop-101/store-web");
});

test("a rollout shows how far it has come", async ({ page, open }) => {
  await open("shops");
  const rollouts = card(page, "Rollouts").locator(".rollout");
  await expect(rollouts.getByRole("heading")).toHaveText(["checkout/till", "store/web"]);
  // 39 shops of eu-north and 8 other canaries run it. Of the others in eu-west, two are frozen.
  await expect(rollouts.last()).toContainText("47 of 199 sites on v2");
  const cells = rollouts.last().getByRole("row", { name: "web:v2" }).getByRole("cell");
  await expect(cells).toHaveText([/Site.wave=0, then Site.wave=1/, "85", "47", "36", "2", "47"]);
});

test("a fleet that is well says so", async ({ page, open }) => {
  await open("well");
  await expect(title(page)).toHaveText("All is well");
  await expect(card(page, "Rollouts")).toContainText("None is under way");
  await page.getByRole("link", { name: "Changes" }).click();
  await expect(page.getByRole("main")).toContainText("No cluster would change");
});

test("a new fleet is told the steps that are left", async ({ page, open }) => {
  await open("empty");
  await expect(title(page)).toHaveText("Nothing is deployed yet");
  await expect(card(page, "First steps").getByRole("button", { name: "Copy" })).toHaveCount(4);
  await open("empty", "fleet");
  await expect(page.getByRole("main")).toContainText("No sites yet");

  await open("unrendered");
  expect(await copy(page, card(page, "First steps"))).toBe("kweave render && kweave dashboard");
  await card(page, "Changes to review").getByRole("heading", { level: 3 }).getByRole("link").click();
  await expect(page.locator(".change .badge")).toHaveText(["Ships", "New"]);
  await open("unrendered", "site?id=lab");
  await expect(card(page, "Deployments")).toContainText("Not rendered yet");
});

test("health shows what live found, and only for the output that it read", async ({ page, open }) => {
  await open("asked");
  const counts = card(page, "On the clusters").locator(".counts").getByRole("link");
  await expect(counts).toHaveText(["Unreachable 1", "Outdated 1"]);
  await counts.first().click();
  await expect(siteLinks(page)).toHaveText(["oslo"]);
});
