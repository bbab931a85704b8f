import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import MarkdownIt from 'markdown-it';
import { ROOT, read } from '../helpers/world.ts';

const manual = readdirSync(join(ROOT, 'docs'), { recursive: true })
  .filter((name) => name.endsWith('.md'))
  .map((name) => join('docs', name));

test('every relative link leads to a file, and every anchor to a heading', () => {
  const links = ['README.md', 'CHANGELOG.md', 'SECURITY.md', ...manual].flatMap(linksOf);
  assert.ok(links.length > 100);
  const broken = links.filter(
    ({ file, anchor }) => !existsSync(join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor)),
  );
  assert.deepEqual(broken, []);
});

test('the README links to every page of the manual', () => {
  const linked = linksOf('README.md').map(({ file }) => file);
  const unlisted = manual.filter((page) => !linked.includes(page));
  assert.deepEqual(unlisted, []);
});

test('every source file that the architecture names exists', () => {
  const named = tokensOf('docs/architecture.md')
    .flatMap(({ children }) => children ?? [])
    .filter(({ type, content }) => type === 'code_inline' && content.endsWith('.ts'))
    .map(({ content }) => content);
  assert.ok(named.length > 10);
  const missing = named.filter((file) => !existsSync(join(ROOT, file)));
  assert.deepEqual(missing, []);
});

function linksOf(page) {
  return tokensOf(page)
    .flatMap(({ children }) => children ?? [])
    .map((token) => token.attrGet('href') ?? token.attrGet('src'))
    .filter((url) => url && !URL.canParse(url))
    .map((url) => url.split('#'))
    .map(([path, anchor]) => ({ page, file: path ? join(dirname(page), path) : page, anchor }));
}

/** GitHub makes a heading's anchor by dropping its punctuation, and turning each space into a hyphen. */
function anchorsOf(page) {
  return tokensOf(page)
    .filter((_, index, tokens) => tokens[index - 1]?.type === 'heading_open')
    .map(({ content }) => content.toLowerCase().replace(/[^\w -]/g, ''))
    .map((words) => words.replaceAll(' ', '-'));
}

function tokensOf(page) {
  return new MarkdownIt({ html: true }).parse(read(ROOT, page), {});
}
