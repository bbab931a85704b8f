import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { test } from 'node:test';
import { createWorld, read, skills, skillText, write } from '../helpers/world.ts';
import { coldCache, LOCK } from '../resolver/pinned.ts';

const withFields = (name, fields) => skillText(name).replace('---\nv1', `${fields}\n---\nv1`);

/** A project whose working copy has been updated to `files`. */
async function updated(t, files) {
  const world = createWorld(t);
  const { upstream, project } = await world.project();
  world.commit(upstream, files);
  await world.ok(project, 'update');
  return { world, upstream, project };
}

test('diff compares the base with the working copy, summary first, and fetches both sides', async (t) => {
  const { world, project } = await updated(t, {
    'skills/pdf/SKILL.md': withFields('pdf', '"allowed-tools": [Bash]\nhooks:\n  Stop: [{command: ./run.sh}]'),
    'skills/pdf/run.sh': { executable: 'echo\n' },
  });
  world.upstream('vendor/skills', skills('docx', 'xlsx'));
  await world.ok(project, 'remove docx');
  await world.ok(project, 'add vendor/skills --all');
  const { stdout } = await world.ok(project, 'diff', coldCache(world));
  assert.deepEqual(stdout.split('\n\n')[0].split('\n'), [
    'Source changed: docx, from acme/skills to vendor/skills',
    'Added: xlsx, from vendor/skills',
    'allowed-tools in pdf/SKILL.md: none -> ["Bash"]',
    'hooks in pdf/SKILL.md: none -> {"Stop":[{"command":"./run.sh"}]}',
    'New executable: pdf/run.sh',
  ]);
  assert.match(stdout, /^\+\+\+ b\/pdf\/run.sh\n@@ .*\n\+echo$/m);
  assert.match(stdout, /^\+description: About xlsx$/m);
});

test('diff takes one ref or two, and --skill', async (t) => {
  const { world, project } = await updated(t, { 'skills/pdf/a.md': 'one\n', 'skills/docx/a.md': 'two\n' });
  await world.ok(project, 'remove docx');
  world.commit(project);
  assert.match((await world.ok(project, 'diff')).stdout, /^No pin differs between main at \w+ and the working copy/);
  assert.match((await world.ok(project, 'diff HEAD~1')).stdout, /^Removed: docx\n.*\+one\n$/s);
  assert.match((await world.ok(project, 'diff HEAD HEAD~1')).stdout, /^Added: docx.*\n-one\n$/s);
  const { changes } = await world.json(project, 'diff HEAD~2 main --skill pdf');
  assert.deepEqual([changes.length, changes[0].from, changes[0].files.length], [1, null, 2]);
  await world.fails(project, 'diff --skill pfd', /did you mean pdf/);
  await world.fails(project, 'diff nowhere', /nowhere is not a branch/);
});

test('diff --from needs no source', async (t) => {
  const { world, upstream, project } = await updated(t, { 'skills/pdf/a.md': 'one\n' });
  await world.ok(project, 'fetch');
  await world.ok(project, 'fetch --preview');
  const { url, token } = await world.serve();
  rmSync(upstream, { recursive: true });
  const { stdout } = await world.ok(project, `diff --from ${url}`, coldCache(world, { SKILLMOUNT_TOKEN: token }));
  assert.match(stdout, /^\+one$/m);
});

test('content that cannot be fetched is named and fails diff; without the old content the new is shown whole', async (t) => {
  const { world, upstream, project } = await updated(t, { 'skills/pdf/a.md': 'one\n' });
  rmSync(upstream, { recursive: true });
  const lost = await world.run(project, 'diff', coldCache(world));
  assert.deepEqual([lost.status, lost.stdout.split('\n')[0]], [1, 'Not shown: pdf, whose content was not fetched']);
  world.upstream('acme/skills', { ...skills('docx'), 'skills/pdf/SKILL.md': skillText('pdf', 'rewritten') });
  await world.ok(project, 'update');
  assert.match((await world.ok(project, 'diff', coldCache(world))).stdout, /old content cannot be had.*\+rewritten/s);
});

test('diff does not read a path outside the repository that was not added on this machine', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  write(world.path('private'), { 'SKILL.md': skillText('notes', 'secret') });
  await world.ok(project, 'add ../private');
  assert.match(read(project, LOCK), /private/);
  const { status, stdout, stderr } = await world.run(project, 'diff', coldCache(world));
  assert.deepEqual([status, stdout.includes('secret')], [1, false]);
  assert.match(stderr, /did not read ..\/private/);
});

test('a stray byte or an invisible character hides nothing from a diff', async (t) => {
  const { world, project } = await updated(t, {
    'skills/pdf/a.md': Buffer.from('obey\0\xff me\n', 'latin1'),
    'skills/pdf/b.md': 'a\u200bb ⚠️\n',
  });
  const { stdout } = await world.ok(project, 'diff');
  assert.match(stdout, /^\+obey\\u0000\ufffd me$/m);
  assert.match(stdout, /^\+a\\u200bb ⚠️$/m);
});
