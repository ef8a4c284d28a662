// What a person comes to the page for, each as the steps that they would take.

import { cpSync, rmSync } from "node:fs";
import { Directory } from "./directory.ts";
import { card, cellIds, copy, expect, siteLinks, statusIds, test, title } from "./harness.ts";

test("on a phone, no number or command is cut off", async ({ page, open }) => {
  await page.setViewportSize({ width: 390, height: 844 });
  for (const route of ["", "changes", "topology?id=store", "site?id=eu-west/shop-101"]) {
    await open("shops", route);
    const parts = page.locator(".plain td, .command code, .diff > div, .tiles a, .rows code, .switch button");
    expect(await parts.count(), route).toBeGreaterThan(0);
    const cut = await parts.evaluateAll((all) => {
      const isClipped = (element: Element | null): boolean =>
        element !== null &&
        ((element.scrollWidth > element.clientWidth + 1 && element.clientWidth > 0) ||
          isClipped(element.parentElement));
      return all
        .filter((part) => part.getBoundingClientRect().right > innerWidth || isClipped(part))
        .map((part) => part.textContent);
    });
    expect(cut, route).toEqual([]);
  }
});

test("a search takes the selectors of the command", async ({ page, open }) => {
  await open("moving", "fleet");
  await page.getByRole("searchbox").fill("wave=1");
  await expect(siteLinks(page)).toHaveText(["one"]);
  for (const selector of [
    "Site.wave=1*",
    "wave!=1",
    "wave in (1, 2)",
    "wave notin (1,2)",
    "!family",
    "family=5G Core",
    "family == 5G Core, wave=10",
    "Template.team=web",
  ]) {
    await page.getByRole("searchbox").fill(selector);
    expect(await cellIds(page), selector).toEqual(statusIds("moving", `--select '${selector}'`));
  }
});

test("an image, a template or a reason finds its deployments", async ({ page, open }) => {
  await open("shops", "fleet");
  const search = page.getByRole("searchbox");
  for (const [words, options] of [
    ["registry.example.com/postgres:16.4", "--id '*/stock-db'"],
    ["till:8.0", "--select Site.wave=0 --id '*/checkout-till'"],
    ["kiosk/v1", "--id '*/trial-kiosk'"],
    ["Stocktaking", "--state Frozen"],
  ] as const) {
    await search.fill(words);
    expect(await cellIds(page), words).toEqual(statusIds("shops", options));
  }
  await open("shops", "changes?q=kiosk:v1");
  await expect(page.locator(".change h2")).toHaveText(["trial-kiosk on 2 sites"]);
  await search.fill("Site.vlan failed");
  await expect(card(page, "would keep their output").locator(".names a")).toHaveText([
    "us-east/shop-128/stock-db",
  ]);
});

test("Back returns to the same scroll position and focus", async ({ page, open }) => {
  await open("shops", "fleet?rows=detailed");
  await page.getByRole("searchbox").fill("region=us-east");
  const site = page.getByRole("link", { name: "us-east/shop-155", exact: true });
  await site.focus();
  const position = await page.evaluate(() => scrollY);
  expect(position).toBeGreaterThan(500);
  await page.keyboard.press("Enter");
  await expect(title(page)).toHaveText("us-east/shop-155");
  await page.evaluate(() => history.back());
  await expect(site).toBeFocused();
  expect(await page.evaluate(() => scrollY)).toBe(position);

  // A list that was opened is open again, or there would be nothing to return to.
  await open("shops", "changes?q=db-network");
  await page.locator(".values > .more").click();
  const last = page.locator(".values tbody a").last();
  const name = await last.innerText();
  await last.click();
  await expect(title(page)).toHaveText(name);
  await page.evaluate(() => history.back());
  await expect(page.locator(".values :focus")).toHaveText(name);
  await expect(last).toBeInViewport();
});

test("each filter of a link is visible, and can be cleared", async ({ page, open }) => {
  for (const [view, filters] of [
    [
      "fleet",
      "q=a state=Ready state=Failed template=web/v1 template=gone/v1 where=a=b without=c name=d topology=e change=9",
    ],
    ["changes", "q=a change=2 kind=odd effect=ships"],
  ] as const) {
    await open("shops", `${view}?${filters.replaceAll(" ", "&")}`);
    const tags = page.getByRole("link", { name: "Remove the filter" });
    const values = filters.split(" ").map((filter) => filter.slice(filter.indexOf("=") + 1));
    await expect(tags).toHaveCount(values.length);
    for (const value of values) await expect(tags.filter({ hasText: value }).first()).toBeInViewport();
    for (let left = values.length - 1; left >= 0; left--) {
      await tags.first().click();
      await expect(tags).toHaveCount(left);
    }
    expect(await page.evaluate(() => location.hash)).toBe(`#/${view}`);
  }
});

test("versions of two templates have their full names", async ({ page, open }) => {
  await open("moving");
  await expect(card(page, "Rollouts")).toContainText("1 of 3 sites on store:v1");
  await open("moving", "fleet?colour=version&rows=compact");
  const labels = page.locator(".matrix .version");
  await expect(labels).toHaveText(["store:v1", "shop:v1", "shop:v1"]);
  expect(
    await labels.evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth).length),
  ).toBe(0);
  await open("moving", "fleet?rows=detailed");
  await expect(page.locator('[data-id="ten/main-app"]')).toContainText("shop:v1 → store:v1");
});

test("the offered render works while another deployment has failed", async ({ page, open }) => {
  await open("broken", "site?id=late");
  const command = await copy(
    page,
    card(page, "Deployments").getByRole("article").filter({ hasText: "since its inputs" }),
  );
  const directory = new Directory("rendering");
  rmSync(directory.root, { recursive: true, force: true });
  cpSync(new Directory("broken").root, directory.root, { recursive: true });
  // Its exit code goes on telling of the deployment that has failed.
  directory.run(`${command} || true`);
  expect(directory.run("cat deployments/late/net-vlan/vlan.yaml")).toContain("4094");
});

test("a selector that matches no site is shown beside what the sites have", async ({ page, open }) => {
  await open("unmatched");
  const missed = card(page, "Placements that reach no site");
  await expect(missed.locator(".rows code")).toHaveText(["Site.tier=edge", "Site.zone=a"]);
  await expect(missed).toContainText("Site.tier=core (2 sites)");
  await expect(missed).toContainText("No site has Site.zone");
  await expect(card(page, "First steps")).toHaveCount(0);
  await missed.getByRole("link", { name: "Site.tier=core" }).click();
  await expect(siteLinks(page)).toHaveCount(2);
});

test("a broken template shows its fault, although its deployments await approval", async ({ page, open }) => {
  expect(statusIds("broken", "--state AwaitingApproval --id '*/main-app'")).toHaveLength(3);
  await open("broken");
  await expect(title(page)).toContainText("4 deployments need attention");
  await expect(card(page, "Needs attention")).toContainText("replica");
  await open("broken", "site?id=early");
  const deployment = page.getByRole("article").filter({ hasText: "main-app" });
  await expect(deployment).toContainText("replica");
  await expect(deployment).not.toContainText("kweave approve");
});

test("only a deployment with an output is said to keep it", async ({ page, open }) => {
  await open("broken", "changes");
  const names = (heading: string) => card(page, heading).locator(".names li");
  await expect(names("would keep their output")).toHaveText(["early/main-app"]);
  const others = await names("would have no output").allTextContents();
  expect(others.sort()).toEqual(["bare/main-app", "bare/net-vlan", "late/main-app"]);

  await open("shops", "changes");
  await expect(card(page, "would keep their output")).not.toContainText("signage");
  await expect(card(page, "would have no output")).toContainText("signage");
});

test("a site shows its overrides, and a change that they hide", async ({ page, open }) => {
  await open("moving", "site?id=two");
  await expect(card(page, "Deployments")).toContainText("overrides/two/main-app/more.yaml");
  await open("moving", "changes");
  await expect(card(page, "that an override hides")).toContainText("spec.replicas");
});

test("with a shipped branch, a site has its history, and what is ready ships", async ({ page, open }) => {
  await open("shipped", "site?id=oslo");
  const history = card(page, "History").locator(".rows > li");
  await expect(history.getByRole("heading")).toHaveText(["main-app changed", "main-app was added"]);
  await expect(history.first()).toContainText(/app:1 -> .*app:2.*approved by Ada.*Canary/);

  await open("shipped", "fleet?state=Ready");
  await expect(siteLinks(page)).toHaveText(["paris"]);
  await open("shipped", "changes");
  await expect(page.locator(".change .badge[data-state]")).toHaveText(["Ships", "Waits"]);
  await expect(page.locator(".command code")).toHaveText(["kweave ship", /^kweave approve --change/]);
});
