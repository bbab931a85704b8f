// What version 1 wrote, every later release must open. Mend the code when this fails, never test/fixtures/v1.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse } from 'yaml';
import { removeTree } from '../../support/files.ts';
import { createWorld, ROOT, read, skillText, write } from '../helpers/world.ts';
import { edit } from './damage.ts';

const SET = 'sha256:e3d5aa00085e76740fef26da07b874dbf5e513b9d998fde067370fb974175040';

const fixture = (name) => read(ROOT, 'test/fixtures/v1', `${name}.yaml`);
const sha256 = (text) => createHash('sha256').update(text).digest('hex');

/** Lays the fixture out in a new world. Two kinds of file are named by a hash that covers a path, and are renamed. */
function unpack(t) {
  const world = createWorld(t);
  const [upstream, project] = [world.path('github/acme/skills.git'), world.path('project')];
  const files = Object.entries(parse(fixture('machine').replaceAll('/@ROOT@', world.dir))).map(([path, content]) => {
    if (path.startsWith('home/origins/')) return [`home/origins/${sha256(content)}`, content];
    if (path.startsWith('home/worktrees/'))
      return [`home/worktrees/${sha256(`${project}/.git`).slice(0, 32)}.json`, content];
    return [path, content];
  });
  write(world.dir, {
    ...Object.fromEntries(files),
    'project/.skillmount.yaml': fixture('manifest'),
    'project/.skillmount.lock.yaml': fixture('lock'),
    'user/.config/skillmount/config.yaml': fixture('settings'),
  });
  execFileSync('sh', ['-c', 'chmod -R a+rX,a-w skills/* sets/* index/*'], { cwd: world.store });
  // With these dates the commits get the ids that the lock and the record name.
  Object.assign(world.env, { GIT_AUTHOR_DATE: '2027-01-01T00:00:00Z', GIT_COMMITTER_DATE: '2027-01-01T00:00:00Z' });
  for (const repo of [upstream, project]) {
    world.git(repo, 'init', '-q');
    world.commit(repo);
  }
  return { world, upstream, project };
}

test('a version 1 home, placement, manifest, lock and settings open whole, with no source', async (t) => {
  const { world, upstream, project } = unpack(t);
  renameSync(upstream, `${upstream}.away`);
  assert.deepEqual((await world.json(project, 'verify')).checked, { skills: 4, sets: 1 });
  assert.deepEqual((await world.json(project, 'gc --older-than 0')).skills, []);
  const status = await world.json(project, 'status');
  assert.deepEqual([status.set, status.remembered.base], [SET, 'main']);

  const placement = await world.json(world.worktree(project, 'new'), 'place');
  assert.deepEqual(
    [placement.set, placement.links.map(({ path }) => path)],
    [SET, ['.claude/skills', '.agents/skills']],
  );
  assert.deepEqual(readdirSync(world.path('new/.agents/skills')), ['a', 'house', 'team', 'vendor-pdf']);

  await world.ok(project, 'unplace');
  assert.deepEqual([existsSync(join(project, '.claude')), existsSync(join(project, '.agents'))], [false, false]);
  assert.doesNotMatch(read(project, '.git/config'), /\*\*\/\.git/);
});

test('a version 1 lock gives the same digests today, and update leaves both files as they are', async (t) => {
  const { world, project } = unpack(t);
  removeTree(world.home);
  assert.equal((await world.json(project, 'place')).set, SET);
  assert.deepEqual((await world.json(project, 'update')).changes, []);
  assert.equal(world.changes(project), '');
});

test('a version 1 origin is enough to repair a skill', async (t) => {
  const { world } = unpack(t);
  for (const path of ['home/worktrees', `home/store/v1/sets/${SET.slice(7)}`]) removeTree(world.path(path));
  const file = join(world.store, 'skills', /sha256:(\w+)\n$/.exec(fixture('lock'))[1], 'SKILL.md');
  edit(file, '');
  await world.ok(world.dir, 'verify --repair');
  assert.equal(read(file), skillText('pdf').replace('name: pdf', 'name: vendor-pdf'));
});
