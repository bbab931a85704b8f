// A repository that the released 0.1.0 placed, with an include in the git config for each worktree.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { appendFileSync, chmodSync, existsSync, readdirSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { status, unplace } from '../../library/index.ts';
import { removeTree } from '../../support/files.ts';
import { runReleased } from '../helpers/released.ts';
import { createWorld, ROOT, read, skillText, write } from '../helpers/world.ts';
import { sized } from './rig.ts';

const SETTINGS = '{"env": {"KEY": "sk-secret"}}';

/** A main checkout with private settings, a worktree with a skill of its own and an added rule, and a removed one. */
async function placedByRelease(t, { worktreeConfig = false } = {}) {
  const world = createWorld(t);
  const { project } = await world.project();
  world.git(project, 'config', 'includeIf.gitdir:/elsewhere/.path', 'mine');
  if (worktreeConfig) world.git(project, 'config', 'extensions.worktreeConfig', 'true');
  const config = read(project, '.git/config');
  const [job, removed] = ['job', 'removed'].map((name) => world.worktree(project, name));
  world.commit(job, { '.claude/skills/own/SKILL.md': skillText('own') });
  write(project, { '.claude/settings.local.json': SETTINGS });
  chmodSync(join(project, '.claude/settings.local.json'), 0o600);
  for (const worktree of [project, job, removed]) runReleased(world, '0.1.0', worktree, 'place');
  appendFileSync(world.git(job, 'config', 'core.excludesFile'), '*.log\n');
  write(job, { 'debug.log': '' });
  world.git(project, 'worktree', 'remove', removed);
  // git copies the main checkout's config.worktree, include and all.
  const unplaced = world.worktree(project, 'unplaced');
  return { world, project, job, unplaced, config };
}

async function assertMigrated({ world, project, job, config }) {
  assert.equal(read(project, '.git/config'), config);
  const inGit = readdirSync(join(project, '.git'), { recursive: true }).map((path) => join(project, '.git', path));
  assert.deepEqual(
    inGit.filter((path) => /config\.(worktree|lock)$|skillmount\/(\S*config|exclude)$/.test(path)),
    [],
  );
  const open = inGit.filter((path) => statSync(path).isFile() && statSync(path).mode & 0o077);
  assert.ok(!open.some((path) => read(path).includes('sk-secret')));
  assert.equal(read(project, '.git/info/exclude').match(/^\*\.log$/gm).length, 1);
  write(world.user, { '.config/git/ignore': '.env\n' });
  for (const cwd of [project, job]) {
    assert.equal(world.changes(write(cwd, { '.env': '' })), '');
    assert.deepEqual((await status({ cwd, env: world.env })).problems, []);
  }
}

for (const worktreeConfig of [false, true]) {
  test(`one place moves every worktree over, with extensions.worktreeConfig ${worktreeConfig}`, async (t) => {
    const scene = await placedByRelease(t, { worktreeConfig });
    const { world, project, job, unplaced } = scene;
    assert.match((await world.ok(job, 'status')).stderr, /0\.1\.0 has left includes.*skillmount place/);
    assert.equal((await world.run(job, 'doctor')).status, 1);

    assert.match((await world.ok(unplaced, 'place')).stderr, /moved the ignore rules.*info\/exclude: \*\.log/);

    await assertMigrated(scene);
    await world.ok(job, 'doctor');
    for (const cwd of [project, job]) await unplace({ cwd, env: world.env });
    assert.deepEqual(readdirSync(join(project, '.claude')), ['settings.local.json']);
    assert.equal(read(project, '.claude/settings.local.json'), SETTINGS);
    assert.deepEqual(readdirSync(join(job, '.claude'), { recursive: true }).sort(), [
      'skills',
      'skills/own',
      'skills/own/SKILL.md',
    ]);
  });
}

for (const command of ['unplace', 'update', 'gc']) {
  test(`${command} migrates too`, async (t) => {
    const scene = await placedByRelease(t);
    await scene.world.ok(scene.unplaced, command);
    await assertMigrated(scene);
  });
}

test('a worktree that is out of reach stays hidden, through info/exclude', async (t) => {
  const scene = await placedByRelease(t);
  const { world, project, job } = scene;
  renameSync(job, `${job}.away`);
  await world.ok(project, 'place');
  renameSync(`${job}.away`, job);
  await assertMigrated(scene);

  await world.ok(job, 'place');
  assert.deepEqual([existsSync(join(job, '.claude/.gitignore')), world.changes(job)], [true, '']);
  assert.doesNotMatch(read(project, '.git/info/exclude'), /\.claude/);
});

test('killed at any write of the migration, nothing shows in git and the next command finishes it', async (t) => {
  const scene = await placedByRelease(t);
  const { world, project, job, unplaced } = scene;
  const names = readdirSync(world.dir);
  execFileSync('tar', ['-cf', 'before.tar', ...names], { cwd: world.dir });
  const preload = `--require ${JSON.stringify(join(ROOT, 'test/stress/kill-at-write.cjs'))}`;

  // The stress run takes every write.
  for (let at = 1; ; at += sized(5, 1)) {
    const { signal, stderr } = await world.run(unplaced, 'unplace', {
      env: { NODE_OPTIONS: preload, KILL_AT: `${at}` },
    });
    if (!signal) return assert.ok(Number(/writes: (\d+)/.exec(stderr)[1]) > 30);
    assert.deepEqual([world.changes(project), world.changes(job)], ['', ''], `write ${at}`);

    await unplace({ cwd: unplaced, env: world.env });
    await assertMigrated(scene);
    await unplace({ cwd: project, env: world.env });
    assert.equal(read(project, '.claude/settings.local.json'), SETTINGS, `write ${at}`);
    for (const name of names) removeTree(world.path(name));
    execFileSync('tar', ['-xpf', 'before.tar'], { cwd: world.dir });
  }
});
