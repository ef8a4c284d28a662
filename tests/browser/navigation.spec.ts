import { cellIds, expect, siteLinks, test, title } from "./harness.ts";

test("an address holds every filter, and Back undoes one at a time", async ({ page, open }) => {
  await open("shops", "fleet");
  await page.getByRole("searchbox").pressSequentially("eu-west");
  await page.getByRole("button", { name: "Frozen" }).click();
  await page.getByLabel("Group by").selectOption("Site.size");
  await expect(page).toHaveURL(/#\/fleet\?q=eu-west&state=Frozen&group=Site.size$/);
  const shown = await cellIds(page);
  await page.reload();
  expect(await cellIds(page)).toEqual(shown);
  await expect(page.getByRole("searchbox")).toHaveValue("eu-west");

  await page.goBack();
  await expect(page.getByLabel("Group by")).toHaveValue("");
  await page.goBack();
  await expect(siteLinks(page)).toHaveCount(40);
  await page.goBack();
  await expect(page.getByRole("searchbox")).toHaveValue("");
  await expect(siteLinks(page)).toHaveCount(201);
});

test("a new view starts at the top, and Back returns to where the reader was", async ({ page, open }) => {
  await open("shops", "fleet?rows=detailed");
  const site = page.getByRole("link", { name: "us-east/shop-150", exact: true });
  await site.click();
  await expect(page).toHaveTitle("us-east/shop-150 · shops · kweave");
  await expect(title(page)).toBeInViewport();
  await page.goBack();
  await expect(site).toBeInViewport();
});

test("no link leads nowhere", async ({ page, open }) => {
  for (const fleet of ["example", "awkward", "unrendered"] as const) {
    await open(fleet);
    const dead = await page.evaluate(async () => {
      const [addresses, dead] = [new Set(["#/"]), [] as string[]];
      for (const address of addresses) {
        history.replaceState(null, "", address);
        dispatchEvent(new PopStateEvent("popstate"));
        if (/Not found|Nothing matches/.test(document.querySelector("main")?.textContent ?? ""))
          dead.push(address);
        for (const link of document.querySelectorAll("a")) addresses.add(link.hash);
      }
      return { dead, seen: addresses.size };
    });
    expect(dead.dead).toEqual([]);
    expect(dead.seen).toBeGreaterThan(7);
  }
});

test("an address that means nothing says so", async ({ page, open }) => {
  for (const route of ["constructor", "site?id=nowhere", "template?id=%E0%A4%A", "topology"]) {
    await open("example", route);
    await expect(title(page)).toHaveText("Not found");
  }
  await open("wide", "fleet?page=99");
  await expect(siteLinks(page).last()).toHaveText("site-500");
});

test("the keyboard alone finds a deployment and opens it", async ({ page, open }) => {
  await open("shops");
  await page.keyboard.press("Tab");
  await expect(page.getByRole("link", { name: "Overview" })).toBeFocused();
  await page.keyboard.press("/");
  await page.keyboard.type("apac/shop-1");
  await expect(page.getByRole("searchbox")).toHaveValue("apac/shop-1");

  const focused = page.locator(":focus");
  for (let presses = 0; presses < 30 && (await page.locator(".matrix :focus").count()) === 0; presses++) {
    await page.keyboard.press("Tab");
  }
  await expect(focused).toHaveText("apac/shop-1");
  for (const key of ["ArrowDown", "ArrowRight", "ArrowRight", "ArrowDown", "ArrowLeft"])
    await page.keyboard.press(key);
  await expect(focused).toHaveAttribute("data-id", "apac/shop-11/checkout-till");
  await expect(page.locator(".tooltip")).toContainText("apac/shop-11/checkout-till");
  await page.keyboard.press("Escape");
  await expect(page.locator(".tooltip")).toBeHidden();
  await page.keyboard.press("Enter");
  await expect(title(page)).toHaveText("apac/shop-11");
  await expect(title(page)).toBeFocused();
});

test("a filter keeps the focus", async ({ page, open }) => {
  await open("shops", "fleet");
  await page.getByRole("button", { name: "Held" }).focus();
  await page.keyboard.press("Space");
  await expect(page.getByRole("button", { name: "Held", pressed: true })).toBeFocused();
});
