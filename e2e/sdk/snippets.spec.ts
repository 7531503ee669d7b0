// Runs the HTML in the README and the guides. Each is a form with a password input.
import { expect, test } from "../support/page.js";
import { pageWith, Site } from "../support/site.js";
import { aim, exampleDatasets, PAGES, snippetsOf } from "../support/snippets.js";

for (const snippet of PAGES.flatMap(snippetsOf).filter(({ language }) => language === "html")) {
  test(`the snippet at ${snippet.place} warns of a breached password`, async ({ page }) => {
    const site = await Site.serve(await exampleDatasets());
    site.files["/"] = { body: pageWith(aim(snippet, site.server.url).replaceAll("/unasked/", "/sdk/")) };
    await page.goto(site.url);
    await page.locator("input[type=password]").pressSequentially("hunter2");
    await page.keyboard.press("Tab");
    await expect(page.getByRole("status")).toContainText("has appeared in a data breach");
  });
}
