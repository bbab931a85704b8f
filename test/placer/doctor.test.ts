import assert from 'node:assert/strict';
import { chmodSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { createMachine, METHOD_NEEDS, withTools } from '../helpers/mounts.ts';
import { needs } from '../helpers/needs.ts';
import { createWorld, skills, write } from '../helpers/world.ts';

/** What doctor has to say beyond "ok", as `<check> <level>: <message> | <hint>`. */
async function complaints(world, options) {
  const { status, stdout, stderr } = await world.run(world.dir, 'doctor --json', options);
  const { ok, findings } = JSON.parse(stdout || assert.fail(stderr));
  assert.equal(status, ok ? 0 : 1);
  assert.equal(ok, !findings.some(({ level }) => level === 'failure'));
  return findings
    .filter(({ level }) => level !== 'ok')
    .map(({ check, level, message, hint }) => `${check} ${level}: ${message} | ${hint}`)
    .join('\n');
}

async function placed(world) {
  const { project } = await world.project(skills('pdf'));
  const job = world.worktree(project, 'job');
  await Promise.all([project, job].map((worktree) => world.ok(worktree, 'place')));
  return { project, job };
}

describe('doctor', { concurrency: 2 }, () => {
  test('passes on a new machine, and makes no home', async (t) => {
    const world = createWorld(t);
    assert.equal(await complaints(world), '');
    assert.ok(!existsSync(world.home));
  });

  test('warns of a layer that has changed since it was placed', async (t) => {
    const world = createWorld(t);
    const [project, layer] = [world.repo('project'), write(world.path('layer'), skills('mine'))];
    await world.ok(project, ['place', '--skills-from', join(layer, 'skills')]);
    write(layer, skills('more'));
    assert.match(await complaints(world), /^worktree warning: .* the layers have changed .* place$/);
  });

  test('gives a line for each check on a machine in use', async (t) => {
    const world = createWorld(t);
    write(world.user, { '.config/git/ignore': '\ufeff.env\r\n*.log' });
    await placed(world);
    const { url } = await world.serve();
    const [git, ...lines] = (await world.ok(world.dir, 'doctor')).stdout.trim().split('\n');
    assert.match(git, /^git +ok +git version \d/);
    assert.deepEqual(lines, [
      `store     ok  1 skill and 1 set intact in ${world.home}`,
      `server    ok  the share answers at ${url}`,
      'mount     ok  nothing is mounted; links read the cache directly',
      'worktree  ok  2 worktrees placed and intact',
      'ignore    ok  nothing that is placed would be published',
    ]);
  });

  test('finds a git that is missing or too old', async (t) => {
    const world = createWorld(t);
    assert.equal(
      await complaints(world, { env: { PATH: world.dir } }),
      'git failure: git is not on PATH | install git',
    );
    const env = withTools(world, { git: '#!/bin/sh\necho git version 2.9.5\n' });
    assert.match(await complaints(world, { env }), /^git failure: git version 2.9.5 is too old/);
  });

  test('finds damage and an open home, and its mends work', async (t) => {
    const world = createWorld(t);
    const { job } = await placed(world);
    const file = join(job, '.claude/skills/pdf/SKILL.md');
    chmodSync(file, 0o644);
    writeFileSync(file, 'edited');
    chmodSync(world.home, 0o755);
    const found = await complaints(world);
    assert.match(found, /^store failure: .*SKILL.md has changed.* \| run: skillmount verify --repair$/m);
    assert.match(found, /^store warning: other users can enter .* \| run: chmod 700 /m);
    assert.equal(found.match(/^worktree failure/gm).length, 2);

    await world.ok(world.dir, 'verify --repair');
    chmodSync(world.home, 0o700);
    assert.equal(await complaints(world), '');
  });

  test('names the broken worktree, goes on past a damaged record, and skips a removed worktree', async (t) => {
    const world = createWorld(t);
    const { project, job } = await placed(world);
    rmSync(join(job, '.claude/skills'));
    write(world.home, { 'worktrees/0.json': '{"vers' });
    const [record, link, ...rest] = (await complaints(world)).split('\n');
    assert.match(record, /^worktree failure: the placement record .*0.json cannot be read/);
    assert.match(
      link,
      new RegExp(`^worktree failure: ${job}: .claude/skills is missing.* skillmount -C ${job} place$`),
    );
    assert.deepEqual(rest, []);

    await world.ok(world.dir, 'unmount');
    write(world.home, { 'worktrees/0.json': null });
    world.git(project, 'worktree', 'remove', '--force', job);
    assert.equal(await complaints(world), '');
  });

  test('finds a share that does not answer, and a service that is not running', async (t) => {
    const world = createWorld(t);
    const server = await world.serve();
    server.child.kill('SIGSTOP');
    const found = await complaints(world, { env: { SKILLMOUNT_TIMEOUT: '0.3' } });
    await server.stop('SIGKILL');
    assert.match(found, /^server failure: cannot reach the share/);
    assert.equal(await complaints(world), '');

    await world.ok(world.dir, 'service install', { env: withTools(world, { systemctl: '#!/bin/sh\nexit 1\n' }) });
    assert.match(await complaints(world), /^server failure: .* \| run: skillmount service install$/);
    assert.equal(await complaints(world, { env: { SKILLMOUNT_HOME: world.path('other') } }), '');
  });

  test('finds a bind that was made writable, which mount mends', needs(...METHOD_NEEDS.bind), async (t) => {
    const machine = await createMachine(t);
    await machine.ok('mount');
    await machine.out('mount -o remount,bind,rw "$1"', machine.mountPoint);
    assert.match(await complaints(machine.world), /^mount failure: .* is writable \| run: skillmount mount$/);
    await machine.ok('mount');
    assert.equal(await complaints(machine.world), '');
  });

  test(
    'finds a token that the user cannot read, and its mend works',
    needs(...METHOD_NEEDS.bind, 'sudo'),
    async (t) => {
      const machine = await createMachine(t);
      await machine.ok('token');
      const user = await machine.user();
      await machine.out('chown 0 "$1/token"', machine.home);
      assert.match((await user.run('doctor')).stdout, /you cannot read .*token/);
      await user.ok('token --rotate');
      await user.ok('doctor');
    },
  );

  test('finds a cache that is full or read-only', needs(...METHOD_NEEDS.bind), async (t) => {
    const machine = await createMachine(t);
    await machine.out('mkdir "$1" && mount -t tmpfs -o size=1m,mode=700 small "$1"', machine.home);
    await machine.ok('unmount');
    assert.match(await complaints(machine.world), /^store warning: only (1.0 M|10\d\d.0 K)iB is free/);
    await machine.out('mount -o remount,ro "$1"', machine.home);
    assert.match(await complaints(machine.world), /^store warning: nothing new can be cached/);
  });
});
