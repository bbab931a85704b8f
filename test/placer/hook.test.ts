import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { installHook } from '../../library/index.ts';
import { EVENTS } from '../../placer/hooks/script.ts';
import { shellCommand } from '../../support/text.ts';
import { hookProblem } from '../helpers/hooks.ts';
import { needs, tool } from '../helpers/needs.ts';
import { BIN, createWorld, read, write } from '../helpers/world.ts';

const isNewGit = Number(/ 2\.(\d+)/.exec(execSync('git version').toString())?.[1] ?? 99) >= 54;
/** A newer git gets its hooks through its config, and no hook file is looked at. */
const FILES = { skip: isNewGit && 'needs a git before 2.54' };

const SHELL_HOOK = '#!/usr/bin/env bash\nset -eu\nbasename "$0" > "$HOME/ran"\nexit 0\n';
const NODE_HOOK = `#!${process.execPath}\nrequire('fs').writeFileSync(process.env.HOME + '/ran', 'post-checkout\\n');\n`;

const isPlaced = (worktree) => existsSync(join(worktree, '.claude/skills/pdf/SKILL.md'));

test('new worktrees and checkouts place by themselves, with no node on PATH and none of our variables', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  for (const _ of ['once', 'twice']) await world.ok(project, 'hook install');
  assert.ok(isPlaced(project));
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
  assert.match(
    failed.stderr,
    /^skillmount: not placed: cannot fetch acme\/skills.*; .+; then run: skillmount place\n$/,
  );

  const plain = world.repo('plain');
  await world.ok(plain, 'hook install');
  const quiet = await world.start('git', ['checkout', '-q', '-b', 'next'], { cwd: plain }).done;
  assert.deepEqual([quiet.status, quiet.stdout, quiet.stderr], [0, '', '']);
});

test('a moved Node, or one that crashes, costs one line and not the checkout', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const node = join(write(world.path('old'), { node: { link: process.execPath } }), 'node');
  await installHook({ cwd: project, env: world.env, command: [node, BIN] });
  const env = { PATH: write(world.path('bin'), { sh: { link: tool('sh') }, git: { link: tool('git') } }) };
  const checkout = (name) => world.start(tool('git'), ['checkout', '-qb', name], { cwd: project, env }).done;

  write(world.path('old'), { node: { executable: '#!/bin/sh\necho "TypeError: x\n  at y" >&2; exit 1' } });
  const crashed = await checkout('a');
  write(world.path('old'), { node: null });
  const moved = await checkout('b');

  assert.deepEqual([crashed.status, moved.status], [0, 0]);
  assert.match(crashed.stderr, /^skillmount: not placed: it did not run.*\n$/);
  assert.match(moved.stderr, /^skillmount: .*has moved.*\n$/);
  assert.match((await hookProblem(world, project, env)).message, /old\/node, which is gone/);
});

for (const hooksPath of ['project/.git/hooks', 'shared hooks']) {
  test(`a shell hook in ${hooksPath} still runs, and comes back as it was`, async (t) => {
    const world = createWorld(t);
    const { project } = await world.project();
    const hook = world.path(hooksPath, 'post-checkout');
    write(dirname(hook), { 'post-checkout': { executable: SHELL_HOOK } });
    if (hooksPath === 'shared hooks') world.git(project, 'config', 'core.hooksPath', dirname(hook));
    const before = readdirSync(dirname(hook));

    await world.ok(project, 'hook install');

    assert.ok(isPlaced(world.worktree(project, 'job')));
    assert.equal(read(world.user, 'ran'), 'post-checkout\n');
    await world.ok(project, 'hook uninstall');
    assert.deepEqual([read(hook), readdirSync(dirname(hook))], [SHELL_HOOK, before]);
  });
}

const TRACKED = { 'tools/post-checkout': { executable: SHELL_HOOK } };
const OBSTACLES = {
  'is a link': { ...TRACKED, '.git/hooks/post-checkout': { link: '../../tools/post-checkout' } },
  'is in a linked folder': { ...TRACKED, '.git/hooks': { link: '../tools' } },
  'is in a folder of the project': TRACKED,
  'is not a shell script': { '.git/hooks/post-checkout': { executable: NODE_HOOK } },
};

for (const [obstacle, files] of Object.entries(OBSTACLES)) {
  test(`a hook that ${obstacle} is left as it is, and the line to add is printed`, FILES, async (t) => {
    const world = createWorld(t);
    const project = world.repo('project', files);
    if (files === TRACKED) world.git(project, 'config', 'core.hooksPath', 'tools');
    const before = readdirSync(join(project, '.git/hooks'));

    const { stderr } = await world.fails(project, 'hook install', new RegExp(obstacle));

    assert.match(stderr, /^skillmount_hook=/m);
    assert.deepEqual([world.changes(project), readdirSync(join(project, '.git/hooks'))], ['', before]);
    world.git(project, 'checkout', '-qb', 'next');
    assert.equal(read(world.user, 'ran'), 'post-checkout\n');
  });
}

test(
  'the printed line can be committed: it acts where hooks were installed, and a teammate notices nothing',
  FILES,
  async (t) => {
    const world = createWorld(t);
    const { project } = await world.project();
    world.git(world.dir, 'config', '--global', 'core.hooksPath', 'tools');
    const line = (await world.fails(project, 'hook install', /of the project/)).stderr.trim().split('\n').at(-1);
    const hooks = EVENTS.map((event) => [`tools/${event}`, { executable: `#!/bin/sh -eu\n${line}\n` }]);
    world.commit(project, Object.fromEntries(hooks));

    await world.ok(project, 'hook install');

    assert.ok(isPlaced(world.worktree(project, 'job')));
    world.git(world.dir, 'clone', '-q', project, 'clone');
    const { status, stderr } = await world.start('git', ['checkout', '-qb', 'x'], { cwd: world.path('clone') }).done;
    assert.deepEqual([status, stderr, isPlaced(world.path('clone')), world.changes(project)], [0, '', false, '']);
  },
);

test('a hook that was written over ours is noticed, and installing again loses neither', FILES, async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  assert.equal(await hookProblem(world, project), undefined);
  await world.ok(project, 'hook install');
  write(project, { '.git/hooks/post-checkout': { executable: SHELL_HOOK } });
  assert.match((await hookProblem(world, project)).message, /does not run skillmount at post-checkout in/);

  await world.ok(project, 'hook install');

  assert.equal(await hookProblem(world, project), undefined);
  assert.ok(isPlaced(world.worktree(project, 'job')));
  assert.equal(read(world.user, 'ran'), 'post-checkout\n');
});

test("what release 0.1.0 installed around a user's hook goes on working, and is taken out", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const hooks = write(join(project, '.git/hooks'), {
    'post-checkout.before-skillmount': { executable: NODE_HOOK },
    'post-checkout': {
      executable: `#!/bin/sh
# >>> skillmount: place skills after a checkout
skillmount_hook="$(git rev-parse --git-common-dir)/skillmount-hook"
[ ! -f "$skillmount_hook" ] || sh "$skillmount_hook" "$@" </dev/null || true
# <<< skillmount
exec "$0.before-skillmount" "$@"
`,
    },
    '../skillmount-hook': `[ "$3" != 0 ] || exit 0\nexec ${shellCommand([process.execPath, BIN, 'hook', 'run'])}\n`,
  });
  assert.ok(isPlaced(world.worktree(project, 'before')));
  await world.ok(project, 'hook install');
  assert.ok(isPlaced(world.worktree(project, 'after')) && existsSync(join(world.user, 'ran')));

  await world.ok(project, 'hook uninstall');

  const left = readdirSync(hooks).filter((name) => !name.endsWith('.sample'));
  assert.deepEqual([left, read(hooks, 'post-checkout')], [['post-checkout'], NODE_HOOK]);
});

test(
  "hooks installed under umask 077 do not disturb a shared repository's other user",
  FILES.skip ? FILES : needs('root'),
  async (t) => {
    const world = createWorld(t);
    const project = world.repo('project');
    const sh = (script, options) => world.start('sh', ['-ec', script], { cwd: project, ...options }).done;
    await sh('git config core.sharedRepository world; rm -r .git/hooks; chmod -R a+rwX .; chmod 777 .git');
    const command = [join(write(world.path('private'), { node: { link: process.execPath } }), 'node'), BIN];
    chmodSync(world.path('private'), 0o700);
    const umask = process.umask(0o077);
    await installHook({ cwd: project, env: world.env, command }).finally(() => process.umask(umask));
    world.git(project, 'config', '--global', 'safe.directory', '*');

    const other = await sh('test -x .git/hooks/post-merge; test -r .git/skillmount-hook; git checkout -qb next', {
      uid: 4242,
      gid: 4242,
      env: { PATH: '/usr/bin:/bin' },
    });

    assert.deepEqual([other.status, other.stderr], [0, '']);
  },
);

test('a hook without the executable bit is switched off, except on Windows, which has none', FILES, async (t) => {
  const world = createWorld(t);
  const project = world.repo('project', { '.git/hooks/post-checkout': SHELL_HOOK });
  await world.fails(project, 'hook install', /is switched off/);
  write(world.dir, { 'windows.cjs': "Object.defineProperty(process, 'platform', { value: 'win32' });" });
  const bin = write(world.path('bin'), { 'git.exe': { link: tool('git') } });
  const env = { NODE_OPTIONS: `--require ${world.path('windows.cjs')}`, PATH: `${bin}:${world.env.PATH}` };
  await world.ok(project, 'hook install', { env });
  assert.match(read(project, '.git/hooks/post-checkout'), /skillmount-hook.*exit 0/s);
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
