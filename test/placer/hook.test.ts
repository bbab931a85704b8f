import assert from 'node:assert/strict';
import { existsSync, readdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { tool } from '../helpers/needs.ts';
import { createWorld, read, write } from '../helpers/world.ts';

const isPlaced = (worktree) => existsSync(join(worktree, '.claude/skills/pdf/SKILL.md'));

test('new worktrees and checkouts place by themselves, with no node on PATH and none of our variables', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  for (const _ of ['once', 'twice']) await world.ok(project, 'hook install');
  const bin = write(world.path('bin'), { sh: { link: tool('sh') } });

  const env = { PATH: bin, SKILLMOUNT_HOME: undefined };
  const added = await world.start(tool('git'), ['worktree', 'add', '-q', '../job'], { cwd: project, env }).done;

  const job = world.path('job');
  assert.deepEqual([added.status, added.stderr], [0, '']);
  await world.ok(job, 'status');
  await world.ok(project, 'remove docx');
  world.commit(project);
  world.git(job, 'checkout', '-q', '-b', 'next');
  assert.deepEqual(readdirSync(join(job, '.claude/skills')), ['pdf']);

  await world.ok(project, 'hook uninstall');
  assert.ok(!isPlaced(world.worktree(project, 'later')) && !existsSync(join(project, '.git/hooks/post-checkout')));
});

test('a failing place never fails the checkout, and a repository with no skills hears nothing', async (t) => {
  const world = createWorld(t);
  const { project, upstream } = await world.project();
  await world.ok(project, 'hook install');
  renameSync(upstream, `${upstream}.gone`);
  const env = { SKILLMOUNT_HOME: world.path('empty-home') };
  const failed = await world.start('git', ['worktree', 'add', '-q', '../job'], { cwd: project, env }).done;
  assert.equal(failed.status, 0);
  assert.match(failed.stderr, /cannot fetch acme\/skills/);

  const plain = world.repo('plain');
  await world.ok(plain, 'hook install');
  const quiet = await world.start('git', ['checkout', '-q', '-b', 'next'], { cwd: plain }).done;
  assert.deepEqual([quiet.status, quiet.stdout, quiet.stderr], [0, '', '']);
});

const HOOKS = {
  'a shell hook that ends in exit': '#!/usr/bin/env bash\nset -eu\necho "$3" > "$HOME/ran"\nexit 0\n',
  'a hook in another language': `#!${process.execPath}\nrequire('fs').writeFileSync(process.env.HOME + '/ran', process.argv[4] + '\\n');\n`,
};

for (const [what, text] of Object.entries(HOOKS)) {
  for (const hooksPath of ['project/.git/hooks', 'shared hooks']) {
    test(`${what} in ${hooksPath} still runs, and comes back as it was`, async (t) => {
      const world = createWorld(t);
      const { project } = await world.project();
      const hook = world.path(hooksPath, 'post-checkout');
      write(dirname(hook), { 'post-checkout': { executable: text } });
      if (hooksPath === 'shared hooks') world.git(project, 'config', 'core.hooksPath', dirname(hook));
      const before = readdirSync(dirname(hook));

      await world.ok(project, 'hook install');

      assert.ok(isPlaced(world.worktree(project, 'job')));
      assert.equal(read(world.user, 'ran'), '1\n');
      await world.ok(project, 'hook uninstall');
      assert.deepEqual([read(hook), readdirSync(dirname(hook))], [text, before]);
    });
  }
}

test('a hook that is committed or global names no path of this machine, and acts only where it was installed', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  world.git(project, 'config', 'core.hooksPath', '.githooks');
  assert.match((await world.ok(project, 'hook install')).stderr, /commit it/);
  assert.ok(![world.dir, process.execPath].some((path) => read(project, '.githooks/post-checkout').includes(path)));
  world.commit(project);
  assert.ok(isPlaced(world.worktree(project, 'job')));

  world.git(world.dir, 'config', '--global', 'core.hooksPath', join(project, '.githooks'));
  world.git(world.dir, 'clone', '-q', project, 'clone');
  assert.ok(!isPlaced(world.path('clone')));
});

test('the hook installs from a bare repository, and restoring a file does not end a preview', async (t) => {
  const world = createWorld(t);
  world.git(world.dir, 'clone', '-q', '--bare', (await world.project()).project, 'bare.git');
  await world.ok(world.path('bare.git'), 'hook install');
  const job = world.worktree(world.path('bare.git'), 'job');
  assert.equal((await world.json(world.path('bare.git'), 'place --all')).placements.length, 1);
  await world.ok(job, 'remove docx');
  await world.ok(job, 'place --preview');

  world.git(job, 'checkout', '--', 'README.md');

  assert.deepEqual(readdirSync(join(job, '.claude/skills')), ['pdf']);
});
