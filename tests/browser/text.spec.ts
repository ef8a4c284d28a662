import { cpSync, existsSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Directory } from "./directory.ts";
import { AWKWARD_SITES, MARKUP, SECRETS } from "./fleets.ts";
import { card, copy, expect, siteLinks, test, title } from "./harness.ts";

/** Runs a command in a copy of the awkward fleet, and gives what is then approved and rendered. */
function approvedBy(command: string): string[] {
  const directory = new Directory("approving");
  cpSync(new Directory("awkward").root, directory.root, { recursive: true });
  const listed = directory.run(`${command} >&2; kweave render >&2; kweave status --state Scheduled -o json`);
  expect(existsSync(`${directory.root}/pwned`)).toBe(false);
  directory.run("find . -mindepth 1 -delete");
  return JSON.parse(listed).map(({ site }: { site: string }) => site);
}

test("names, metadata, reasons and diffs stay text", async ({ page, open }) => {
  for (const [route, text] of [
    ["", "<s id=injected>.yaml"],
    ["fleet?group=Site.note", MARKUP],
    ["changes", '</script><!--<img id="injected" src=x onerror="alert(1)">'],
    ["site?id=frozen", MARKUP],
    ["site?id=-dash", "Site.<i id=injected>"],
    ["catalog", "<u id=injected>:v1"],
    ["topology?id=shop", "<b id=injected>"],
    ["site?id=<p id=injected>", "<p id=injected>"],
  ] as const) {
    await open("awkward", route);
    await expect(page.getByRole("main")).toContainText(text);
    await expect(page.locator("#injected")).toHaveCount(0);
  }
  await expect(page.locator(".brand")).toHaveText(MARKUP);
});

test("a site's command approves that site alone, whatever its ID", async ({ page, open }) => {
  for (const site of AWKWARD_SITES) {
    await open("awkward", "fleet");
    await siteLinks(page).filter({ hasText: site }).click();
    await expect(title(page)).toHaveText(site);
    const waiting = card(page, "Deployments").getByRole("article").filter({ hasText: "Awaiting approval" });
    expect(approvedBy(await copy(page, waiting))).toEqual([site]);
  }
});

test("a group's command approves the group", async ({ page, open }) => {
  await open("awkward", "changes");
  expect(approvedBy(await copy(page, page.locator(".change"))).sort()).toEqual(AWKWARD_SITES.toSorted());
});

test("a Secret's change is shown without its values", async ({ page, open }) => {
  await open("awkward", "changes");
  await expect(page.locator(".added").last()).toContainText("password: (hidden, changed)");
  const file = readFileSync(new Directory("awkward").page, "utf8");
  for (const secret of SECRETS) expect(file.includes(secret), secret).toBe(false);
});

test("the page's policy lets it load nothing and parse no markup", async ({ page, browserName }) => {
  const directory = new Directory("well");
  directory.write("beside.css", "body { display: none; }");
  await page.goto(`${pathToFileURL(directory.page)}`);
  // Firefox exempts a style sheet on disk from the policy of a page on disk.
  const address = browserName === "firefox" ? "data:text/css,body{display:none}" : "../beside.css";
  const outcome = await page.evaluate((href) => {
    const sheet = Object.assign(document.createElement("link"), { rel: "stylesheet", href });
    return new Promise((resolve) => {
      for (const name of ["load", "error"]) sheet.addEventListener(name, () => resolve(name));
      document.head.append(sheet);
    });
  }, address);
  expect(outcome).toBe("error");
  await expect(page.locator("meta[http-equiv]")).toHaveAttribute(
    "content",
    /^default-src 'none'; script-src 'sha256-[^']+'; style-src 'sha256-[^']+';/,
  );
  await expect(page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b>"))).rejects.toThrow(
    /TrustedHTML|blocked by CSP/,
  );
});
