// test/cli/usage.test.ts checks that every command and flag is in the reference. These tests cover the rest.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as library from '../../library/index.ts';
import { AGENT_FOLDERS } from '../../resolver/agents.ts';
import { createWorld, ROOT, read } from '../helpers/world.ts';

test('every command and flag that the reference lists is in the help', async (t) => {
  const world = createWorld(t);
  const page = read(ROOT, 'docs/reference/commands.md');
  const rows = Array.from(
    page.slice(page.indexOf('## Project'), page.indexOf('## Output')).matchAll(/^\| `(\S+?)[ `].*/gm),
  );
  assert.ok(rows.length > 60);
  for (const command of new Set(rows.map(([, name]) => name))) {
    const { stdout } = await world.ok(world.dir, [command, '--help']);
    assert.ok(stdout.startsWith(`Usage: skillmount ${command} `), command);
    const flags = rows
      .filter(([, name]) => name === command)
      .flatMap(([row]) => row.split('|')[1].match(/--[a-z-]+/g) ?? []);
    for (const flag of flags) assert.ok(stdout.includes(` ${flag} `), `${command} ${flag}`);
  }
});

test("the library's page names every export, and its table names nothing else", () => {
  const page = read(ROOT, 'docs/reference/library.md');
  assert.deepEqual(notNamed(page, Object.keys(library)), []);
  const table = page.slice(page.indexOf('| Function |')).split('\n\n')[0];
  const listed = table.split('\n').flatMap((row) => row.split('|')[1].match(/(?<=`)\w+(?=`)/g) ?? []);
  assert.ok(listed.length > 30);
  const gone = listed.filter((name) => !(name in library));
  assert.deepEqual(gone, []);
});

test('the reference names every key of the manifest and the settings, and every agent', () => {
  const keys = ['manifest', 'settings'].flatMap((file) =>
    keysOf(JSON.parse(read(ROOT, `schemas/${file}.schema.json`))),
  );
  assert.ok(keys.includes('rename') && keys.includes('site_tokens'));
  assert.deepEqual(notNamed(read(ROOT, 'docs/reference/files.md'), keys), []);
  const agents = read(ROOT, 'docs/reference/agents.md') + read(ROOT, 'docs/guides/agents.md');
  assert.deepEqual(notNamed(agents, Object.keys(AGENT_FOLDERS)), []);
});

test('the reference names each SKILLMOUNT_ variable that the command reads, and no other', () => {
  const built = readdirSync(join(ROOT, 'dist'), { recursive: true }).filter((file) => file.endsWith('js'));
  const code = built.map((file) => read(ROOT, 'dist', file)).join('\n');
  const page = read(ROOT, 'docs/reference/commands.md');
  assert.deepEqual(notNamed(page, code.match(/(?<=env\.)SKILLMOUNT_[A-Z_]+/g)), []);
  const gone = page.match(/SKILLMOUNT_[A-Z_]+/g).filter((name) => !code.includes(name));
  assert.deepEqual(gone, []);
});

function notNamed(page, names) {
  return names.filter((name) => !page.includes(`\`${name}\``));
}

function keysOf(schema) {
  if (typeof schema !== 'object' || schema === null) return [];
  return [...Object.keys(schema.properties ?? {}), ...Object.values(schema).flatMap(keysOf)];
}
