import { chromium } from 'playwright-core';
import { tool } from '../helpers/needs.ts';

/** Starts Chromium, and gives a function that opens a page signed in with a token. */
export async function startBrowser(world) {
  // The browser may look up no name, so it reaches the share and nothing else.
  const args = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const browser = await chromium.launch({ executablePath: tool('chromium'), env: world.env, args });
  world.onCleanup(() => browser.close());
  return (password) =>
    browser.newPage({
      httpCredentials: { username: 'me', password },
      permissions: ['clipboard-read', 'clipboard-write'],
    });
}

export function textOf(page, selector = 'main') {
  return page.locator(selector).innerText();
}

/** The first link of each visible row of the table of `noun`. */
export function rowsOf(page, noun) {
  return page.locator(`table[aria-label=${noun}] tbody tr:visible td:first-child > a`).allInnerTexts();
}

/** Clicks a link or button, and waits for the page that it leads to. */
export async function follow(page, name, role = 'link') {
  await Promise.all([page.waitForEvent('load'), page.getByRole(role, { name, exact: true }).first().click()]);
}
