import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { parse, stringify } from 'yaml';
import { NAME } from '../../cache/names.ts';
import { addPins, dropSkills } from '../../resolver/project/change.ts';
import { formatProject } from '../../resolver/project/format.ts';
import { parseProject } from '../../resolver/project/parse.ts';
import { disagreements } from '../../resolver/project/project.ts';
import { normalizeName } from '../../resolver/skills/name.ts';
import { renameSkill } from '../../resolver/skills/rename.ts';
import { parseSource, sourceOf } from '../../resolver/source/grammar.ts';
import { ignoring } from '../../support/error.ts';
import { byName, redact } from '../../support/text.ts';

const check = (numRuns, ...property) => fc.assert(fc.property(...property), { seed: 3, numRuns });
const oneOf = fc.constantFrom;
const joined = (...parts) => fc.tuple(...parts).map((pieces) => pieces.join(''));

const tricky = oneOf('1.10', '007', '1e3', '0x1f', 'true', 'null', 'no', 'constructor', '2024-01-01');
const skillName = fc.oneof(tricky, fc.stringMatching(/^[a-z0-9_]([a-z0-9._]|-[a-z]){0,6}[a-z0-9]$/));

test('whatever is typed is refused, or stored as a source that parses back to itself', () => {
  const start = oneOf(
    '',
    'https://',
    'http://',
    'ssh://',
    'git://',
    'file://',
    'github:',
    'gitlab:',
    'github.com/',
    'git@',
    'npm:',
  );
  const words = [
    'a',
    'b.c',
    'host:22',
    '/a',
    '/b',
    '/',
    '.git',
    '..',
    '@',
    '#',
    ':',
    '?',
    '-',
    ' ',
    '%20',
    'é',
    '/tree/main',
    '/-',
    '.zip',
    '/.well-known/skills',
  ];
  let accepted = 0;
  check(20_000, joined(start, fc.string({ unit: oneOf(...words), maxLength: 8 })), (typed) => {
    const spec = ignoring(['usage'], () => parseSource(typed));
    if (!spec) return;
    accepted++;
    const { kind, source, url } = spec;
    const again = sourceOf({
      source,
      ...(kind === 'git' ? { commit: 'a'.repeat(40) } : kind !== 'local' && kind !== 'url' && { type: kind }),
    });
    assert.deepEqual([again.kind, again.source, again.url], [kind, source, url]);
    assert.doesNotMatch(url ?? (kind === 'local' ? '' : source), /^-|^\w+::/);
  });
  assert.ok(accepted > 2000, `${accepted} were accepted`);
});

test('a secret is in no stored source, URL or message, whatever characters it has', () => {
  const secret = joined(
    fc.constant('SECRET'),
    fc.string({ unit: oneOf(...'a1:@/#?%+= '), maxLength: 4 }),
    fc.constant('SECRET'),
  );
  const start = oneOf(
    'https://',
    'https://me:',
    'HTTP://me:',
    'ssh://me:',
    'git://me:',
    'ftp://me:',
    'git+https://me:',
    'me:',
  );
  const place = oneOf('@host/a/b', '@host:8443/a/b.git', '@host/a/b/tree/main/x', '@host:a/b');
  check(3000, start, secret, place, (before, hidden, after) => {
    // Unescaped, these end a URL's host, and nothing tells the text before them from a host name.
    const isAmbiguous = (before.includes('me:') ? /@.*[/#?]/ : /[/#?]/).test(hidden);
    const typed = before + (isAmbiguous ? encodeURIComponent(hidden) : hidden) + after;
    let shown;
    try {
      const { credentials: _, ...stored } = parseSource(typed);
      shown = JSON.stringify(stored);
    } catch (error) {
      assert.equal(error.code, 'usage');
      shown = error.message + error.hint;
    }
    assert.doesNotMatch(shown, /SECRET/i);
  });
  assert.equal(redact('unable to access https://a:b@host/x?token=c now'), 'unable to access https://***@host/x now');
});

test('a normalised name is empty or valid, and stays as it is', () => {
  check(2000, fc.oneof(fc.string({ unit: 'binary' }), fc.string({ size: 'large' })), (written) => {
    const name = normalizeName(written);
    assert.ok(name === '' || NAME.test(name));
    assert.equal(normalizeName(name), name);
  });
});

test('a rename changes what any YAML reader takes for the name, and nothing else', () => {
  const prose = fc
    .string({ unit: oneOf('name: x', '\n', ' ', 'a', 'à', '#', ',', '}', '"', '---', '中') })
    .map((text) => `d${text}.`);
  const fields = fc.record(
    { metadata: fc.record({ name: prose }), description: prose, name: prose.map((text) => text.replaceAll('\n', '')) },
    { requiredKeys: ['description'] },
  );
  const style = fc.record({
    collectionStyle: oneOf('block', 'flow'),
    defaultStringType: oneOf('PLAIN', 'QUOTE_DOUBLE'),
    defaultKeyType: oneOf('PLAIN', 'QUOTE_SINGLE'),
    lineWidth: oneOf(0, 30),
  });
  check(1000, fields, style, oneOf('\n', '\r\n'), fc.uint8Array(), skillName, (data, options, newline, body, name) => {
    const head = `---\n${stringify(data, options)}---\n`.replaceAll('\n', newline);
    const renamed = renameSkill(Buffer.concat([Buffer.from(head), body]), name);
    const cut = renamed.length - body.length;
    assert.deepEqual(renamed.subarray(cut), Buffer.from(body));
    assert.deepEqual(
      parse(renamed.subarray(0, cut - 3 - newline.length).toString()),
      structuredClone({ ...data, name }),
    );
  });
});

test('after any adds and removes, both files read back as the project that was written, and agree', () => {
  const hex = (length) =>
    fc.oneof(
      oneOf('1'.repeat(length), `${'1'.repeat(length - 3)}e10`),
      fc.stringMatching(new RegExp(`^[0-9a-f]{${length}}$`)),
    );
  const path = oneOf('.', 'a b/c: d', '#x', '1.10', '~', '文档');
  const pin = fc.record({
    name: skillName,
    source: oneOf('a/b', 'git@host:a/b.git', './my skills', '~'),
    ref: oneOf('main', '1.10', 'null', '#1', 'a/b'),
    commit: hex(40),
    path,
    renamedFrom: fc.option(skillName, { nil: undefined, freq: 2 }),
    digest: hex(64),
  });
  check(150, fc.array(fc.tuple(pin, fc.boolean(), fc.nat()), { maxLength: 12, size: 'max' }), (steps) => {
    let files = { folder: '.' };
    for (const [added, removes, at] of steps) {
      const project = parseProject(files);
      if (removes && at % 3 === 0) dropSkills(project, new Set([project.pins[at % project.pins.length]?.name]));
      else if (added.renamedFrom !== added.name)
        ignoring(['conflict'], () => addPins(project, [added], removes ? added.path : undefined));
      const { read: foretold, ...written } = formatProject(files, project);
      files = { folder: '.', ...written };

      const read = parseProject(files);
      assert.deepEqual(foretold, read);
      const expected = {
        pins: project.pins.sort(byName),
        entries: project.entries.filter(({ select }) => select.length > 0),
      };
      assert.deepEqual({ pins: read.pins, entries: read.entries }, structuredClone(expected));
      assert.deepEqual(disagreements(read), []);
      assert.deepEqual(formatProject({ folder: '.' }, read).lock.toString(), files.lock.toString());
      // Other programs read the lock too, and must not see numbers.
      const values = Object.values(parse(files.lock.toString()).skills).flatMap(Object.values);
      assert.ok(values.every((value) => typeof value === 'string'));
    }
  });
});
