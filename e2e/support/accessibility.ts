import AxeBuilder from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";

/** Runs all of axe on the light theme, and on the dark one the only rule that colours can break. */
export async function expectAccessible(page: Page, within = "html") {
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    const axe = new AxeBuilder({ page }).include(within).setLegacyMode();
    const { violations, passes } = await (colorScheme === "dark" ? axe.withRules("color-contrast") : axe).analyze();
    const found = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`));
    expect(found, `axe, ${colorScheme} theme`).toEqual([]);
    expect(passes.map(({ id }) => id)).toContain("color-contrast");
  }
}
