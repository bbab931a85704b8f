// A branch or an agent can leave a link under any name that skillmount uses. What it leads to must never change.
import assert from 'node:assert/strict';
import { linkSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createWorld, read, write } from '../helpers/world.ts';

const IN_WORKTREE = ['.claude/.skillmount-new', '.claude/.gitignore', '.claude/.ignore', '.ignore'];
const IN_GIT_FOLDER = [
  ...['.skillmount-new', 'record.json', 'record.json.tmp', 'anchor'].map((name) => `.git/skillmount/${name}`),
  '.git/skillmount-hook',
];

for (const kind of ['symbolic', 'hard']) {
  test(`no command writes through a ${kind} link that was left in the worktree or the git folder`, async (t) => {
    const world = createWorld(t);
    const { project } = await world.project();
    const notes = join(write(world.path('outside'), { 'notes.txt': 'mine' }), 'notes.txt');
    const plant = (paths) => {
      for (const path of paths) {
        write(project, { [path]: kind === 'hard' ? null : { link: notes } });
        if (kind === 'hard') linkSync(notes, join(project, path));
      }
    };
    plant(IN_WORKTREE);
    world.commit(project);

    for (const command of ['place', 'hook install', 'hook run', 'status', 'unplace']) {
      plant(IN_GIT_FOLDER);
      await world.ok(project, command);
      assert.deepEqual([read(notes), world.changes(project)], ['mine', ''], command);
    }
  });
}

test("a link in place of skillmount's folder in the git folder is refused, and nothing lands behind it", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const outside = write(world.path('outside'), { 'record.json': 'mine', config: 'mine' });
  write(project, { '.git/skillmount': { link: outside } });

  await world.fails(project, 'place', /\.git\/skillmount is a link or a file/);

  assert.deepEqual(
    readdirSync(outside).map((name) => read(outside, name)),
    ['mine', 'mine'],
  );
  rmSync(join(project, '.git/skillmount'));
  await world.ok(project, 'place');
});

test("a .config that links to another project's does not make add edit that project", async (t) => {
  const world = createWorld(t);
  const { project: other } = await world.project();
  const lock = read(other, '.skillmount.lock.yaml');
  const project = world.repo('second', { '.config': { link: other } });

  await world.ok(project, 'add acme/skills --skill pdf --as other');

  assert.equal(read(other, '.skillmount.lock.yaml'), lock);
  assert.match(read(project, '.skillmount.lock.yaml'), /other:/);
});
