import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { CONTAINERS, inContainer } from '../helpers/container.ts';
import { needs } from '../helpers/needs.ts';
import { cacheSet } from '../helpers/store.ts';
import { createWorld, eventually, read, skills, skillText, write } from '../helpers/world.ts';

/** A placed, linked worktree with an awkward name and a layer. */
async function setUp(t) {
  const world = createWorld(t);
  const { project, upstream } = await world.project();
  const worktree = world.worktree(project, `it's "odd", a:b`);
  const layer = write(world.path('layer'), { 'mine/SKILL.md': skillText('mine') });
  const { set } = await world.json(worktree, ['place', '--skills-from', layer]);
  return { world, project, upstream, worktree, set: set.slice(7) };
}

for (const uid of [4242, 0]) {
  test(
    `uid ${uid} in a container reads its one set, cannot write it, and sees nothing in git`,
    CONTAINERS,
    async (t) => {
      const { world, worktree, set } = await setUp(t);
      const other = await cacheSet(world.home, { other: { 'SKILL.md': skillText('other') } });
      const { args } = await world.json(worktree, 'container-args');
      const script = `
      cat .claude/skills/pdf/SKILL.md .claude/skills/mine/SKILL.md
      chmod u+w .claude/skills/pdf/SKILL.md 2>&1 | grep -o 'Read-only file system'
      skillmount place >&2; skillmount status >&2; git status --porcelain
      skillmount export --format dir /tmp/copy >&2; ls /tmp/copy
      ls ${world.home} ${world.home}/mnt/sets
      export SKILLMOUNT_HOME=${world.home}; skillmount place >&2; skillmount status >&2`;
      const output = await inContainer(world, args, script, { uid });
      const listing = `${world.home}:\nmnt\n\n${world.home}/mnt/sets:\n${set}\n`;
      assert.equal(output, `${skillText('pdf')}${skillText('mine')}Read-only file system\ndocx\npdf\n${listing}`);
      assert.ok(!args.join().includes(other.set));
      assert.equal(world.changes(worktree), '');
      await world.ok(worktree, 'status');
    },
  );
}

test('with --store, a running container follows a placement on the host', CONTAINERS, async (t) => {
  const { world, project, upstream, worktree } = await setUp(t);
  const { args } = await world.json(worktree, 'container-args --store');
  const script = `
    touch started; until test -f .claude/skills/xlsx/SKILL.md; do sleep 0.02; done
    skillmount place >&2; skillmount status >&2; ls ${world.home}/mnt`;
  const running = inContainer(world, args, script, { uid: 0 });
  await eventually(() => existsSync(join(worktree, 'started')));
  world.commit(upstream, skills('xlsx'));
  await world.ok(project, 'add acme/skills --skill xlsx');
  world.commit(project);
  await world.ok(worktree, 'place');
  assert.equal(await running, 'index\nsets\nskills\n');
});

for (const mountPoint of ['cache/mnt', 'skills-here']) {
  test(`a home inside the main checkout is kept out of the container, with ${mountPoint}`, CONTAINERS, async (t) => {
    const world = createWorld(t);
    const { project } = await world.project();
    const home = join(project, 'cache');
    Object.assign(world.env, { SKILLMOUNT_HOME: home, SKILLMOUNT_MOUNT_POINT: join(project, mountPoint) });
    for (const command of ['place', 'token']) await world.ok(project, command);
    const { args, mounts, set } = await world.json(project, 'container-args');
    assert.doesNotMatch(args.join(), /tmpfs/, 'Podman fills a tmpfs with what it covers');
    await world.ok(project, 'gc --older-than 0');
    const script = `
      skillmount status >&2; SKILLMOUNT_HOME=${home} skillmount place >&2; git status --porcelain
      test ! -e cache/token; test ! -e cache/store; ls ${mountPoint}/sets; ls .claude/skills/`;
    assert.equal(await inContainer(world, args, script, { uid: 0 }), `${set.slice(7)}\ndocx\npdf\n`);
    for (const command of ['unplace', 'gc --older-than 0']) await world.ok(project, command);
    assert.deepEqual(readdirSync(mounts.at(-1).source), []);
  });
}

test('a home that is the checkout itself cannot be hidden from a container, and is refused', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  world.env.SKILLMOUNT_HOME = project;
  await world.ok(project, 'place');
  await world.fails(project, 'container-args', /cannot be hidden from a container/);
});

test("Docker's client reads the printed arguments as meant", needs('docker'), async (t) => {
  const { world, project, worktree, set } = await setUp(t);
  let created;
  const engine = createServer(async (request, response) => {
    if (request.url.includes('/containers/create')) created = await json(request);
    response.writeHead(200, { 'api-version': '1.44', 'content-type': 'application/json' }).end('{"Id":"0"}');
  }).listen(world.path('engine.sock'));
  await once(engine, 'listening');
  world.onCleanup(() => engine.close().closeAllConnections());

  const { stdout } = await world.ok(worktree, 'container-args');
  const docker = `docker --host unix://${world.path('engine.sock')} create ${stdout.trim()} image`;
  assert.equal((await world.start('sh', ['-c', docker]).done).status, 0);
  const view = created.HostConfig.Mounts[2].Source;
  assert.deepEqual(readdirSync(view), [set]);
  assert.deepEqual(created.HostConfig.Mounts, [
    { Type: 'bind', Source: worktree, Target: worktree },
    { Type: 'bind', Source: `${project}/.git`, Target: `${project}/.git` },
    { Type: 'bind', Source: view, Target: `${world.home}/mnt/sets`, ReadOnly: true },
  ]);
  assert.equal(created.WorkingDir, worktree);
});

test('a container cannot choose what the next one is given, and an unplaced worktree is refused', async (t) => {
  const { world, project, worktree, set } = await setUp(t);
  const other = await cacheSet(world.home, { other: { 'SKILL.md': skillText('other') } });
  const state = join(world.git(worktree, 'rev-parse', '--absolute-git-dir'), 'skillmount');
  const forged = { ...JSON.parse(read(state, 'record.json')), set: other.set };
  forged.skills = [{ name: 'other', digest: other.digests.other }];
  write(state, { 'record.json': JSON.stringify(forged) });
  assert.equal((await world.json(worktree, 'container-args')).set, `sha256:${set}`);
  await world.fails(project, 'container-args', /no skills are placed/);
});

test('a container can write the writable skills that a main checkout keeps in the home', CONTAINERS, async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  world.env.SKILLMOUNT_HOME = join(project, 'cache');
  const manifest = read(project, '.skillmount.yaml').replace(/^version: 1/m, 'version: 2');
  world.commit(project, { '.skillmount.yaml': `${manifest}writable: [docx]\n` });
  await world.ok(project, 'place --agent gemini-cli');
  const { args } = await world.json(project, 'container-args');
  const script = 'echo made > .agents/skills/docx/out; cat .agents/skills/pdf/SKILL.md; git status --porcelain';
  assert.equal(await inContainer(world, args, script, { uid: 0 }), skillText('pdf'));
  assert.equal(read(project, '.agents/skills/docx/out'), 'made\n');
});

test('a later repository at the same path gets a view of its own, and gc removes the old one', async (t) => {
  const { world, project, worktree, set } = await setUp(t);
  const viewOf = async () => (await world.json(worktree, 'container-args')).mounts.at(-1).source;
  const old = await viewOf();
  world.git(project, 'worktree', 'remove', '--force', worktree);
  world.git(project, 'worktree', 'add', '-q', '--detach', worktree);
  const later = (await world.json(worktree, 'place')).set.slice(7);
  assert.deepEqual([readdirSync(old), readdirSync(await viewOf())], [[set], [later]]);
  await world.ok(project, 'gc');
  assert.ok(!existsSync(old));
});
