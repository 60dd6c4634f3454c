import { join } from 'node:path';
import axe from 'axe-core';
import { expect, onTestFinished } from 'vitest';
import { tokenOf } from '../../console/site.js';

const WIDE = { width: 1360, height: 860 };
const PHONE = { width: 375, height: 760 };
const LOOKS: [string, typeof WIDE, string][] = [
  ['wide', WIDE, 'light'],
  ['phone', PHONE, 'dark'],
];

/** With this variable naming a folder, every screen is saved there as a picture, in each size and theme. */
const SCREENSHOTS = process.env.HOOKBUS_SCREENSHOTS;
if (SCREENSHOTS) LOOKS.push(['wide', WIDE, 'dark'], ['phone', PHONE, 'light']);

/** Opens an address in a new tab, and signs in if there is a name. The test fails if the page throws or leaves its origin. */
export async function visit(browser, address, name?) {
  // The browser doesn't know the tests' own authority.
  const page = await browser.newPage({ viewport: WIDE, ignoreHTTPSErrors: address.startsWith('https:') });
  page.setDefaultTimeout(30_000);
  const faults = [];
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on('console', (entry) => /Content Security|Trusted/.test(entry.text()) && faults.push(entry.text()));
  page.on('request', (sent) => new URL(sent.url()).origin === new URL(address).origin || faults.push(sent.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(address);
  if (name) await signIn(page, tokenOf(name));
  return page;
}

export async function signIn(page, token) {
  await page.getByLabel('Token').fill(token);
  await Promise.all([page.waitForEvent('load'), page.keyboard.press('Enter')]);
}

export function expectText(locator) {
  return expect.poll(async () => (await locator.allInnerTexts()).join('\n').replace(/\s+/g, ' '), { timeout: 30_000 });
}

/** Presses a button, and then the one that confirms it. */
export async function confirm(page, button, verb) {
  await button.click();
  await page.getByRole('dialog').getByRole('button', { name: verb }).click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
}

/** What is on the page now passes axe's rules, and needs no sideways scrolling. */
export async function expectAccessible(page, name) {
  if (!(await page.evaluate(`'axe' in window`))) await page.evaluate(axe.source);
  for (const [index, [size, viewport, colorScheme]] of LOOKS.entries()) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    if (SCREENSHOTS)
      await page.screenshot({ path: join(SCREENSHOTS, `${name}-${size}-${colorScheme}.png`), fullPage: true });
    if (index > 1) continue;
    const { violations } = await page.evaluate(`axe.run({ preload: false, resultTypes: ['violations'] })`);
    const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
    expect.soft(found, `${name}, ${size}`).toEqual([]);
    expect.soft(await page.evaluate('document.documentElement.scrollWidth'), `${name}, ${size}`).toBe(viewport.width);
  }
  await page.setViewportSize(WIDE);
  await page.emulateMedia({ colorScheme: 'light' });
}
