import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { formatSetIndex, formatSkillIndex, parseSetIndex, parseSkillIndex } from '../../cache/digest.ts';
import { checkPaths } from '../../cache/names.ts';
import { cacheSet } from '../helpers/store.ts';
import { createWorld, read } from '../helpers/world.ts';

const SKILL = '737551bd97e5da1574ce850e4344d5bbc1149b264bb63ba31602992bc82ff13d';
const SET = '647c453f8975b5a33625666210cce551adb10fd6aa08ee2a84b5c4594a9dadb2';
const seeded = { seed: 4918, numRuns: 300 };
const hex = fc.stringMatching(/^[0-9a-f]{64}$/);

test('the documented vector is stored read-only under its digests, the set as hard links', async (t) => {
  const { home, store } = createWorld(t);
  const a = { 'scripts/x.sh': { executable: '#!/bin/sh\n' }, 'SKILL.md': '---\nname: a\ndescription: d\n---\nv1\n' };
  assert.deepEqual(await cacheSet(home, { a }), { set: SET, digests: { a: SKILL } });

  assert.equal(read(store, 'index', SET), `${SKILL} a\n`);
  const mode = (path) => (statSync(join(store, path)).mode & 0o777).toString(8);
  for (const tree of [`skills/${SKILL}`, `sets/${SET}/a`]) {
    const modes = ['', 'scripts', 'scripts/x.sh', 'SKILL.md'].map((path) => mode(`${tree}/${path}`));
    assert.deepEqual(modes, ['555', '555', '555', '444']);
  }
  assert.equal(mode('../..'), '700');
  assert.equal(
    statSync(join(store, `sets/${SET}/a/SKILL.md`)).ino,
    statSync(join(store, `skills/${SKILL}/SKILL.md`)).ino,
  );
});

test('an index sorts by UTF-8 bytes, not by UTF-16 units or locale', () => {
  const paths = ['\u{1f600}', '\uff21', 'a/b', 'a.b', 'B'];
  const index = formatSkillIndex(paths.map((path) => ({ path, hash: 'h', executable: false, size: 0 })));
  assert.equal(index, 'h 644 0 B\nh 644 0 a.b\nh 644 0 a/b\nh 644 0 \uff21\nh 644 0 \u{1f600}\n');
});

test('an index reads back as what was written', () => {
  const file = fc.record({
    hash: hex,
    executable: fc.boolean(),
    size: fc.nat(1000),
    path: fc.stringMatching(/^[ #%&+?中a-z]{1,8}$/u),
  });
  fc.assert(
    fc.property(fc.uniqueArray(file, { minLength: 1, selector: ({ path }) => path }), (files) => {
      assert.deepEqual(
        new Set(parseSkillIndex(formatSkillIndex(files), 's')),
        new Set(files.map((one) => ({ ...one }))),
      );
    }),
    seeded,
  );
});

test('an edited index is refused, or is exactly the index of what it parses to', () => {
  const indexes = [
    [`${SKILL} 644 12 SKILL.md\n${SET} 755 0 b/c\n`, parseSkillIndex, formatSkillIndex],
    [`${SKILL} a\n${SET} b\n`, parseSetIndex, formatSetIndex],
  ];
  fc.assert(
    fc.property(
      fc.constantFrom(...indexes),
      fc.nat(160),
      fc.nat(3),
      fc.string({ maxLength: 3 }),
      ([index, parse, format], at, cut, text) => {
        const edited = index.slice(0, at) + text + index.slice(at + cut);
        let parsed;
        try {
          parsed = parse(edited, 's');
        } catch (error) {
          return assert.equal(error.name, 'SkillmountError');
        }
        assert.equal(format(parsed), edited);
      },
    ),
    seeded,
  );
  for (const index of ['', `${SKILL} ../x\n`, `${SKILL} a\n${SET} a\n`, `${SKILL} b\n${SET} a\n`]) {
    assert.throws(() => parseSetIndex(index, 's'), { code: 'integrity' });
  }
});

test('paths that some platform would confuse or follow are refused', () => {
  const refused = [
    ['../x'],
    ['a//b'],
    ['/a'],
    ['a/.git/config'],
    ['.GIT'],
    ['.git.'],
    ['git~1/x'],
    ['.g\u200cit'],
    ['a\\b'],
    ['a\nb'],
    ['a', 'A'],
    ['a/x', 'A/y'],
    ['a', 'a/b'],
    ['a/b', 'a'],
    ['é', 'e\u0301'],
    ['a', 'a'],
  ];
  for (const paths of refused) assert.throws(() => checkPaths(paths, 's'), { code: 'invalid-skill' }, String(paths));
  checkPaths(['.gitignore', '.github/x', 'a b/#%&+?.md', '中文/说明.md', '..a'], 's');
});

test('a path that passes stays inside its skill', () => {
  const path = fc.array(fc.constantFrom('a', 'b', '.', '..', '', '/', '\\', '.git')).map((parts) => parts.join('/'));
  fc.assert(
    fc.property(path, (candidate) => {
      try {
        checkPaths([candidate], 's');
      } catch (error) {
        return assert.equal(error.name, 'SkillmountError');
      }
      assert.equal(join('/skill', candidate), `/skill/${candidate}`);
      assert.match(candidate, /^[ab](\/[ab])*$/);
    }),
    seeded,
  );
});
