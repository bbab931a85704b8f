import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { chromium } from 'playwright-core';
import { needs, tool } from '../helpers/needs.ts';
import { cacheSet } from '../helpers/store.ts';
import { skillText } from '../helpers/world.ts';
import { overwrite, PDF, startShare } from './share.ts';

const SCRIPT = '<script>document.documentElement.setAttribute("ran", "yes")</script>';
const DESCRIPTION = `</td>${SCRIPT}<img src=x> & "more"`;
const skills = {
  pdf: PDF,
  web: {
    'SKILL.md': `---\nname: web\ndescription: '${DESCRIPTION}'\n---\n`,
    'page.html': `<p>hello</p>${SCRIPT}`,
    'image.svg': `<svg xmlns="http://www.w3.org/2000/svg">${SCRIPT}</svg>`,
  },
};

test('in a browser', needs('chromium'), async (t) => {
  const { world, server, set } = await startShare(t, { skills });
  await cacheSet(world.home, { docx: { 'SKILL.md': skillText('docx') } });
  // The browser may look up no name, so it reaches the share and nothing else.
  const args = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const browser = await chromium.launch({ executablePath: tool('chromium'), env: world.env, args });
  world.onCleanup(() => browser.close());
  const page = await browser.newPage({ httpCredentials: { username: 'me', password: server.token } });
  const rows = () => page.locator('tbody tr:visible td:first-child a').allInnerTexts();
  const ran = () => page.locator(':root').getAttribute('ran');

  await t.test('the catalogue leads from a set to a skill to a file, and filters each', async () => {
    await page.goto(server.url);
    assert.equal((await rows()).length, 2);
    await page.getByLabel('Filter sets').fill('PDF');
    assert.deepEqual(await rows(), [set.slice(0, 12)]);
    await page.getByRole('link', { name: set.slice(0, 12) }).click();
    await page.waitForURL(`**/${set}`);

    assert.deepEqual(await rows(), ['pdf', 'web']);
    assert.ok(
      (await page.locator('pre').allInnerTexts()).includes(`skillmount fetch --from ${server.url} --set ${set}`),
    );
    await page.getByLabel('Filter skills').fill('no such thing');
    assert.ok(await page.getByText('No skills to show').isVisible());
    await page.getByLabel('Filter skills').fill('about');
    assert.deepEqual(await page.locator('tr:visible td').allInnerTexts(), ['pdf', 'About pdf', '12 files', '3.1 MiB']);
    await page.getByRole('link', { name: 'pdf' }).click();
    await page.waitForURL('**/pdf');

    assert.deepEqual((await rows()).sort(), Object.keys(PDF).sort());
    await page.getByRole('link', { name: 'a b#c?.md' }).click();
    await page.getByText('in a b#c?.md').waitFor();
  });

  await t.test("a skill's description is text", async () => {
    for (const path of [set, `${set}/web`]) {
      await page.goto(`${server.url}/-/sets/${path}`);
      assert.ok(await page.getByText(DESCRIPTION, { exact: true }).isVisible());
      assert.equal(await page.locator('img').count(), 0);
    }
  });

  await t.test("a skill's HTML and SVG run no script, and are not of the share's origin", async () => {
    for (const name of ['page.html', 'image.svg']) {
      await page.goto(`${server.url}/sets/${set}/web/${name}`);
      assert.deepEqual([await ran(), await page.evaluate('origin')], [null, 'null']);
    }
  });

  await t.test('the colours follow the system', async () => {
    await page.goto(server.url);
    const background = async (colorScheme) => {
      await page.emulateMedia({ colorScheme });
      return page.evaluate('getComputedStyle(document.body).backgroundColor');
    };
    assert.notEqual(await background('light'), await background('dark'));
  });
});

test('one damaged skill is marked, and the rest of the page is shown', async (t) => {
  const { get, world, set, digests } = await startShare(t, { skills });
  overwrite(join(world.store, 'index', digests.web), '');
  const { text } = await get(`/-/sets/${set}`);
  assert.match(text, /About pdf.*verify --repair.*<\/html>/s);
});
