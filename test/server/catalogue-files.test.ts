// A skill's files in the catalogue, behind a public URL that has a path.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needs } from '../helpers/needs.ts';
import { cacheSet } from '../helpers/store.ts';
import { skillText } from '../helpers/world.ts';
import { follow, rowsOf, startBrowser, textOf } from './browser.ts';
import { AWKWARD_NAMES, PDF, startShare } from './share.ts';

const SCRIPT = '<script>document.documentElement.setAttribute("ran", "yes")</script>';
const DESCRIPTION = `</td>${SCRIPT}<img src=x> & "more"`;
const INSTRUCTIONS = `---
name: web
description: '${DESCRIPTION}'
metadata:
  tags: [one, two]
---
${SCRIPT} <img src="https://remote.invalid/tag.png"> <!-- in a comment -->

![remote](https://remote.invalid/a.png) ![bare](//remote.invalid/b.png) ![up](../../../-/metrics) ![own](image.svg)

[run](javascript:alert(1)) [guide](docs/a%20guide.md#second-part "in a title") [sibling](../pdf/SKILL.md) \`query.sql\`

[//]: # (in a definition)

| a |
|--:|
| 1 | in a surplus cell |

zero\u200bwidth \u202eturned \u{e0041} ⚠\ufe0f
`;
const SOURCES = {
  'page.html': `<p>hello</p>${SCRIPT}`,
  'tool.cjs': `exports.a = '${'a'.repeat(300)}';`,
  'query.sql': 'select 1 < 2;',
};
const GUIDE = '---\ntitle: Guide\n---\n## Second part\n\n[back](../SKILL.md)\n';
const skills = {
  pdf: PDF,
  web: {
    ...SOURCES,
    'SKILL.md': INSTRUCTIONS,
    'docs/a guide.md': GUIDE,
    'docs/windows.md': `\ufeff${GUIDE.replaceAll('\n', '\r\n')}`,
    'docs/loop.md': '---\na: [&b [*b]] # in a YAML comment\n---\n',
    'docs/bomb.md': `[a]: https://remote.invalid/${'a'.repeat(20_000)}\n\n${'[a] '.repeat(200)}`,
    'image.svg': `<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8">${SCRIPT}</svg>`,
  },
};

test('in a browser', needs('chromium'), async (t) => {
  const { world, server, set, get } = await startShare(t, {
    skills,
    args: ['--public-url', 'http://127.0.0.1/tools/x'],
  });
  const page = await (await startBrowser(world))(server.token);
  const root = `${server.url}/tools/x`;
  const open = (path) => page.goto(`${root}/-/sets/${set}${path}`);
  const ran = () => page.locator(':root').getAttribute('ran');

  await t.test("a skill's Markdown runs no script, and loads only its own images", async () => {
    const requested = [];
    page.on('request', (request) => requested.push(request.url()));
    await open('/web');
    await page.locator('article img').scrollIntoViewIfNeeded();
    await page.waitForFunction(() => document.querySelector('article img').naturalWidth === 8);
    assert.deepEqual([...new Set(requested)], [page.url(), `${root}/sets/${set}/web/image.svg`]);
    assert.equal(await ran(), null);
    assert.deepEqual(await page.locator('article a').allInnerTexts(), ['guide', 'sibling', 'query.sql']);
  });

  await t.test('what a model would read, and a renderer would hide, is shown', async () => {
    const text = await textOf(page, 'article');
    for (const place of ['comment', 'title', 'definition', 'surplus cell'])
      assert.match(text, new RegExp(`in a ${place}`));
    assert.deepEqual(await page.locator('mark').allInnerTexts(), ['U+200B', 'U+202E', 'U+E0041']);
    assert.deepEqual(await page.locator('.frontmatter dt').allInnerTexts(), [
      'name',
      'description',
      'metadata',
      'tags',
    ]);
    await follow(page, 'Source');
    assert.equal(await page.locator('mark').count(), 3);
    await open('/web/docs/loop.md');
    assert.match(await textOf(page), /in a YAML comment/);
  });

  await t.test("a skill's description is text", async () => {
    for (const path of ['', '/web']) {
      await open(path);
      assert.ok(await page.getByText(DESCRIPTION, { exact: true }).isVisible());
    }
  });

  await t.test("relative links lead to the catalogue's pages", async () => {
    await follow(page, 'guide');
    assert.equal(await textOf(page, ':target'), 'Second part');
    await follow(page, 'back');
    await follow(page, 'sibling');
    assert.equal(page.url(), `${root}/-/sets/${set}/pdf/SKILL.md`);
  });

  await t.test('a byte-order mark and CRLF change nothing', async () => {
    for (const name of ['a guide.md', 'windows.md']) {
      await open(`/web/docs/${name}`);
      assert.deepEqual(
        [await textOf(page, '.frontmatter dd'), await textOf(page, 'article')],
        ['Guide', 'Second part\n\nback'],
      );
    }
  });

  await t.test('text is shown as source with a way back, and is readable at 390 px too', async () => {
    for (const width of [1100, 390]) {
      await page.setViewportSize({ width, height: 800 });
      await open('/web');
      for (const [name, content] of Object.entries(SOURCES)) {
        await follow(page, name);
        assert.deepEqual([await textOf(page, '.lines'), await ran()], [content, null]);
        assert.ok((await page.locator('#L1').boundingBox()).height > 16);
        assert.equal(await page.evaluate('document.documentElement.scrollWidth'), width);
        await follow(page, 'web');
      }
    }
  });

  await t.test('a file of any name has a page, and so has one that is binary, large or empty', async () => {
    await open('/pdf');
    assert.deepEqual((await rowsOf(page, 'files')).sort(), Object.keys(PDF).sort());
    await follow(page, `odd #1/${AWKWARD_NAMES[0]}`);
    assert.equal(await textOf(page, 'article'), `in ${AWKWARD_NAMES[0]}`);
    await follow(page, 'odd #1');
    assert.deepEqual((await rowsOf(page, 'files')).sort(), AWKWARD_NAMES.toSorted());
    for (const [path, pattern] of [
      ['/pdf/medium.bin', /binary file/],
      ['/pdf/large.bin', /too large/],
      ['/pdf/empty', /is empty/],
      ['/web/docs/bomb.md', /\[a\] \[a\]/],
    ]) {
      await open(path);
      assert.match(await textOf(page, 'section'), pattern);
    }
  });

  await t.test("the WebDAV URLs give raw bytes, and their HTML is not of the share's origin", async () => {
    assert.equal((await get(`/sets/${set}/web/SKILL.md`)).text, INSTRUCTIONS);
    assert.equal((await get(`/sets/${set}/web/gone`)).text, 'not found\n');
    for (const name of ['page.html', 'image.svg']) {
      await open(`/web/${name}`);
      await follow(page, 'Raw');
      assert.deepEqual([await ran(), await page.evaluate('origin')], [null, 'null']);
    }
  });

  await t.test('every link and form stays under the public path, and leads somewhere', async () => {
    const other = await cacheSet(world.home, { pdf: { 'SKILL.md': skillText('pdf', 'v2') } });
    const paths = new Set(
      ['/-/', '/-/?q=pdf', `/-/diff?from=${other.set}&to=${set}`, '/sets/'].map((path) => `/tools/x${path}`),
    );
    for (const path of paths) {
      const { status, text, headers } = await get(path);
      assert.deepEqual([path.startsWith('/tools/x/'), status], [true, path.endsWith('/diff') ? 400 : 200], path);
      if (headers.etag) continue;
      for (const [, href] of text.matchAll(/ (?:href|src|action)="(\/[^"#]*(?:(?<=&)#[^"#]*)*)/g))
        paths.add(href.replace(/&amp;/g, '&').replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code)));
    }
    assert.ok(paths.has(`/tools/x/-/sets/${set}/web/docs/windows.md?source`));
  });
});
