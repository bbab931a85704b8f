import assert from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gc, place, status, verify } from '../../library/index.ts';
import { withMutex } from '../../support/mutex.ts';
import { createWorld, read, skillText, write } from '../helpers/world.ts';

/** The path to every field of a record, as lists of keys. */
function fieldsOf(value, above = []) {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => [[...above, key], ...fieldsOf(inner, [...above, key])]);
}

test('a record that lacks any one field is never a crash, and place mends it', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const options = { cwd: project, env: world.env };
  const { set } = await place(options);
  const name = readdirSync(join(world.home, 'worktrees')).find((file) => file.endsWith('.json'));
  const files = [join(project, '.git/skillmount/record.json'), join(world.home, 'worktrees', name)];
  const whole = read(files[0]);

  for (const path of fieldsOf(JSON.parse(whole)).filter((keys) => !keys.some((key) => /^[1-9]/.test(key)))) {
    const record = JSON.parse(whole);
    delete path.slice(0, -1).reduce((inner, key) => inner[key], record)[path.at(-1)];
    for (const file of files) writeFileSync(file, JSON.stringify(record));

    for (const look of [status, verify, gc]) await look(options).catch((error) => assert.ok(error.hint, error));
    assert.equal((await place(options)).set, set, path.join('.'));
    assert.deepEqual([(await status(options)).problems, world.changes(project)], [[], ''], path.join('.'));
  }
});

test('status and list do not wait for a placement that is under way', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(project, 'place');

  await withMutex({}, join(project, '.git/skillmount-place.mutex'), async () => {
    for (const command of ['status', 'list']) assert.equal((await world.ok(project, command)).stderr, '');
  });
});

test("a junction's target is read without the backslash that Windows ends it in (simulated)", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const windows = `Object.defineProperty(process, 'platform', { value: 'win32' });
    const fs = require('node:fs');
    const { readlinkSync } = fs;
    fs.readlinkSync = (path) => readlinkSync(path) + (path.endsWith('skills') ? '\\\\' : '');`;
  const env = { NODE_OPTIONS: `--require ${join(write(world.dir, { 'windows.cjs': windows }), 'windows.cjs')}` };

  await world.ok(project, 'place', { env });

  assert.deepEqual((await world.json(project, 'status', { env })).problems, []);
});

test('a full commit id is that commit, even where a branch has its digits for a name', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const commit = world.git(project, 'rev-parse', 'HEAD');
  await world.ok(project, 'remove docx');
  world.git(project, 'update-ref', `refs/heads/${commit}`, world.commit(project));

  for (const args of [`place --base ${commit}`, 'place']) {
    const { base, skills } = await world.json(project, args);
    assert.deepEqual([base.commit, skills.map(({ name }) => name)], [commit, ['docx', 'pdf']]);
  }
});

test('a record that was planted in the git folder cannot name a layer', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(project, 'place');
  const record = JSON.parse(read(project, '.git/skillmount/record.json'));
  await world.ok(project, 'unplace');
  record.remembered.skillsFrom = [write(world.path('planted'), { 'evil/SKILL.md': skillText('evil') })];
  write(project, { '.git/skillmount/record.json': JSON.stringify(record) });

  await world.ok(project, 'place');

  assert.deepEqual(readdirSync(join(project, '.claude/skills')), ['docx', 'pdf']);
});
