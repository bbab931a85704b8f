import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createTwoFilesPatch } from 'diff';
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { describeAsMarkdown } from '../../cli/markdown.ts';

const PIECES = [
  ...['`', '``', '```', '`'.repeat(10), '`'.repeat(300), '~~~', '\n', '\r', '\r\n', '\n\n', ' ', '\t', '\\', '|', '- '],
  ...['</details>', '<!--', '<img src=x>', '![a](http://x/)', '[a]: b', '# ', '@octocat', '#1', '&#64;', '$a$', ':+1:'],
  ...['\u200b', '\u202e', '\u2028', '\u{e0041}', '\u00ad', '\ufe0f', '\ufeff', '\x85', '\0', '\x1b', 'HOSTILE'],
];
const hostile = fc.array(fc.constantFrom(...PIECES), { maxLength: 12 }).map((pieces) => pieces.join(''));
const pin = fc.record({
  source: hostile,
  ref: hostile,
  tag: hostile,
  path: hostile,
  renamedFrom: hostile,
  digest: hostile,
});
const change = fc.record({
  name: fc.constantFrom('pdf', '_a_', 'a.b-c'),
  from: fc.option(pin),
  to: fc.option(pin),
  files: fc.option(fc.array(fc.record({ path: hostile, change: fc.constant('added'), newExecutable: fc.boolean() }))),
  permissions: fc.array(fc.record({ path: hostile, key: fc.constant('hooks'), from: hostile, to: hostile }), {
    maxLength: 2,
  }),
  // Lines that both sides share are the dangerous ones: their prefix is a space, which may stand before a fence.
  diff: fc
    .tuple(hostile, hostile)
    .map(([both, added]) => createTwoFilesPatch('a', 'b', `${both}\n`, `${both}\n${added}`)),
});

const render = (changes) => `${describeAsMarkdown(changes).join('\n')}\n`;

test('no text of a skill or lock gets out of its code span or fence, or stays invisible', () => {
  const parser = new MarkdownIt({ html: true, linkify: true });
  const check = (changes) => {
    const markdown = render(changes);
    assert.doesNotMatch(markdown.replace(/[\n\t]/g, ''), /[\p{C}\p{Zl}\p{Default_Ignorable_Code_Point}]/u);
    const tokens = parser.parse(markdown, {}).flatMap((token) => token.children ?? token);
    assert.equal(tokens.filter(({ type }) => type === 'fence').length, changes.length);
    for (const { type, content } of tokens) {
      if (type === 'html_block')
        assert.match(content, /^(<details><summary><code>[\w.-]+<\/code><\/summary>|<\/details>)\n$/);
      else if (type === 'text') assert.doesNotMatch(content, /HOSTILE|[`@#<&$|\\[]/);
      else assert.match(type, /^(fence|code_inline|(heading|paragraph|strong|bullet_list|list_item)_(open|close))$/);
    }
  };
  fc.assert(fc.property(fc.array(change, { maxLength: 3 }), check), { seed: 16, numRuns: 400 });
});

const added = (name, diff, executables = 0) => ({
  name,
  from: null,
  to: { source: 'acme/skills', commit: 'a'.repeat(40) },
  files: Array.from({ length: executables }, (_, at) => ({ path: `${'é'.repeat(200)}${at}`, newExecutable: true })),
  permissions: [],
  diff,
});

test('a huge diff is cut and says so, and leaves room for the small ones', () => {
  const markdown = render([added('huge', '+😀 line\n'.repeat(50_000)), added('small', '+read me\n')]);
  assert.ok(Buffer.byteLength(markdown) <= 60_000 && Buffer.byteLength(markdown) > 55_000);
  assert.match(
    markdown,
    /does not fit here.*<code>huge<\/code>, without its last \d+ lines.*\+read me\n`+\n\n<\/details>\n$/s,
  );
});

test('thousands of skills and executables still fit, and what is left out is counted', () => {
  const markdown = render(Array.from({ length: 3000 }, (_, at) => added(`s${at}`, '+line\n'.repeat(300), 2)));
  assert.ok(Buffer.byteLength(markdown) <= 60_000);
  assert.match(markdown, /And \d+ more.*does not fit here/s);
});
