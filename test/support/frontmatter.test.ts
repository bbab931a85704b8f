import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { ignoring } from '../../support/error.ts';
import { parseFrontmatter } from '../../support/frontmatter.ts';

const check = (...property) => fc.assert(fc.property(...property), { seed: 3, numRuns: 1000 });
const parse = (text) => parseFrontmatter(Buffer.from(text), 'SKILL.md');
const pieces = (...units) => fc.string({ unit: fc.constantFrom(...units) });

test('what a YAML writer wrote is read back, with or without BOM and CRLF', () => {
  const prose = pieces('a', ' ', '\n', ': ', '#', '"', "'", '---', '[', '中', '1.10').map((text) => `x${text}.`);
  const style = fc.constantFrom('PLAIN', 'QUOTE_DOUBLE', 'QUOTE_SINGLE', 'BLOCK_FOLDED', 'BLOCK_LITERAL');
  check(prose, prose, style, fc.boolean(), (name, description, defaultStringType, windows) => {
    const yaml = stringify({ name, tags: ['a'], description }, { defaultStringType, defaultKeyType: 'PLAIN' });
    const text = `---\n${yaml}---\n---\nname: body\n`;
    assert.deepEqual(parse(windows ? `\ufeff${text.replaceAll('\n', '\r\n')}` : text), { name, description });
  });
});

test('a description that only lacks quotes is read as it stands', () => {
  const word = fc.constantFrom('when:', 'a', '"b"', "it's", '[c]', '{d}', '`e`', '*', '@f', '\\');
  check(fc.array(word), (words) => {
    const description = ['Use:', ...words, 'now'].join(' ');
    assert.deepEqual(parse(`---\nname: a\ndescription: ${description}\n---\n`), { name: 'a', description });
  });
});

test('any other text gives a description or our own error', () => {
  const block = pieces(
    'description:',
    'name:',
    '\n',
    '\r',
    ' ',
    '\t',
    '&a',
    '*a',
    '!!x',
    '[',
    '{',
    '"',
    '|',
    '-',
    '?',
    '%',
    '\0',
    'x',
  );
  check(block, (text) => {
    const read = ignoring(['invalid-skill'], () => parse(`---\n${text}\n---\n`));
    assert.ok(read === undefined || read.description.length > 0);
  });
});

test('aliases are not expanded, and deep nesting meets a limit', () => {
  const levels = Array.from({ length: 40 }, (_, at) => `l${at + 1}: &l${at + 1} [*l${at}, *l${at}]`);
  assert.equal(parse(`---\ndescription: d\nl0: &l0 x\n${levels.join('\n')}\n---\n`).description, 'd');
  assert.throws(() => parse(`---\n${'['.repeat(20_000)}\n---\n`), { code: 'limit' });
});
