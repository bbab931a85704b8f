import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import Ajv from 'ajv';
import { parse } from 'yaml';
import { parseManifest } from '../../resolver/project/parse.ts';
import { ignoring } from '../../support/error.ts';
import { parseSettings } from '../../support/settings.ts';
import { createWorld, ROOT, read } from '../helpers/world.ts';

/** Checks that an editor, which reads plain YAML, and our parser both judge each text as expected. */
function judge(name, parser, { accepted, refused }) {
  const validate = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(read(ROOT, `schemas/${name}.schema.json`)));
  for (const text of [...accepted, ...refused]) {
    const parsed = ignoring(['invalid-file'], () => parser(Buffer.from(text), '/file.yaml', { HOME: '/home' }));
    const expected = accepted.includes(text);
    assert.deepEqual({ editor: validate(parse(text)), parser: !!parsed }, { editor: expected, parser: expected }, text);
  }
}

test('the committed schemas are current', async (t) => {
  const world = createWorld(t);
  const script = ['--import', 'tsx', 'scripts/schemas.ts', world.path('schemas')];
  assert.equal((await world.start(process.execPath, script, { cwd: ROOT }).done).status, 0);
  const contents = (folder) => readdirSync(`${folder}/schemas`).map((name) => [name, read(folder, 'schemas', name)]);
  assert.deepEqual(contents(ROOT), contents(world.dir), 'run: npx tsx scripts/schemas.ts');
});

test("the manifest's schema accepts and refuses what the parser does", () => {
  const entry = (more) => `skills:\n  - source: a/b\n    ${more}\n`;
  judge('manifest', parseManifest, {
    accepted: [
      'version: 1\nagents: [claude-code, codex]\nskills: []',
      'agents: codex\nskills:\n',
      'version: 2\nbase: develop\nwritable: docx\nminimum_age: 3d',
      entry('plugins: [a]\n    ref: ^1.4'),
      ...['ref: 1.10', 'ref:', 'path: skills', 'select: pdf', 'select: [pdf, 2048]', 'rename: {My Skill: mine}'].map(
        entry,
      ),
    ],
    refused: [
      'version: 3',
      'skils: []',
      'skills: a/b',
      'skills: [a/b]',
      'skills: [{ref: main}]',
      'skills:\n  - source:\n',
      'agents: {a: b}',
      'skills_from: /etc',
      ...['selcet: pdf', 'ref: [a]', 'select: [[a]]', 'select: [""]', 'rename: [a]', 'rename: {a: ../x}'].map(entry),
    ],
  });
});

test("the settings' schema accepts and refuses what the parser does", () => {
  judge('settings', parseSettings, {
    accepted: [
      'version: 1\nmount_point: ~/mnt\nclaude_grant: false',
      'skills_from: /a',
      `agents: codex\nallow_sources: [github.com/acme]\nblocked: sha256:${'a'.repeat(64)}`,
      'skills_from: [/a, b]\nworkspaces:\n  ~/app: {skills_from: [c]}',
      'mount_point:\nworkspaces:\n',
    ],
    refused: [
      'version: 3',
      'mountpoint: /a',
      'blocked: [pdf]',
      'mount_point: [a]',
      'claude_grant: maybe',
      'workspaces: [a]',
      'workspaces: {a: {b: c}}',
    ],
  });
});
