// An agent gets what the base pins now, or a check fails and says why.
import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { needs } from '../helpers/needs.ts';
import { createWorld, read, skillText, write } from '../helpers/world.ts';

const MANIFEST = '.skillmount.yaml';
const placed = (worktree) => readdirSync(join(worktree, '.claude/skills')).join(' ');

/** A placed clone of a project that pins docx and pdf. */
async function setUp(t) {
  const world = createWorld(t);
  const { project: origin } = await world.project();
  world.git(world.dir, 'clone', '-q', origin, 'clone');
  const clone = world.path('clone');
  await world.ok(clone, 'place');
  const dropDocx = async () => {
    await world.ok(origin, 'remove docx --no-place');
    world.commit(origin);
  };
  const fails = async (worktree, said, commands = ['status', 'doctor']) => {
    for (const command of commands) {
      const { status, stdout } = await world.run(worktree, command);
      assert.match(stdout, said);
      assert.equal(status, 1);
    }
  };
  const addToManifest = (line) => world.commit(origin, { [MANIFEST]: `${read(origin, MANIFEST)}${line}\n` });
  return { world, origin, clone, dropDocx, fails, addToManifest };
}

test('status and doctor fail after a pull that changes the pins, until place', async (t) => {
  const { world, clone, dropDocx, fails } = await setUp(t);
  await dropDocx();
  world.git(clone, 'pull', '-q');
  await fails(clone, /differs from the base main in docx/);
  await world.ok(clone, 'place');
  await world.ok(clone, 'status');
  await world.ok(clone, 'doctor');
});

test('status catches git am and git reset, after which git runs no hook', async (t) => {
  const { world, origin, clone, dropDocx, fails } = await setUp(t);
  world.git(clone, 'remote', 'remove', 'origin');
  await world.ok(clone, 'hook install');
  await dropDocx();
  world.git(clone, 'am', '-q', { input: `${world.git(origin, 'format-patch', '-1', '--stdout')}\n` });
  await fails(clone, /in docx/, ['status']);
  await world.ok(clone, 'place');
  world.git(clone, 'reset', '-q', '--hard', 'HEAD^');
  await fails(clone, /in docx/, ['status']);
});

test('a branch that is merely behind means its upstream, and one with a commit of its own means itself', async (t) => {
  const { world, origin, clone, dropDocx } = await setUp(t);
  await dropDocx();
  world.git(clone, 'fetch', '-q');
  world.git(clone, 'worktree', 'add', '-q', '../job', 'origin/main');
  const job = world.path('job');

  const { base } = await world.json(job, 'place');
  assert.deepEqual(base, { ref: 'main', commit: world.git(origin, 'rev-parse', 'main'), upstream: 'origin/main' });
  assert.equal(placed(job), 'pdf');

  world.commit(clone, { own: '' });
  await world.ok(job, 'place');
  assert.equal(placed(job), 'docx pdf');
  assert.match((await world.ok(job, 'status')).stderr, /upstream of main has newer pins/);
  world.git(clone, 'pull', '-q', '--rebase');
  await world.ok(job, 'place');
  assert.equal((await world.ok(job, 'status')).stderr, '');
});

test("base: in the default branch's manifest counts for all, below --base, and for no longer than it is there", async (t) => {
  const { world, origin, clone, dropDocx, addToManifest } = await setUp(t);
  world.git(origin, 'checkout', '-qb', 'develop');
  await dropDocx();
  world.git(origin, 'checkout', '-q', 'main');
  addToManifest('base: develop');
  world.git(clone, 'pull', '-q');

  assert.equal((await world.json(clone, 'place')).base.ref, 'develop');
  assert.equal(placed(clone), 'pdf');
  assert.equal((await world.json(world.worktree(clone, 'job'), 'place --base main')).skills.length, 2);

  world.git(origin, 'revert', '--no-edit', 'HEAD');
  world.git(clone, 'pull', '-q');
  assert.equal((await world.json(clone, 'place')).base.ref, 'main');
});

const NAMES_A_BASE = {
  '--base': ({ world, clone }) => world.ok(clone, 'place --base release'),
  'the settings': ({ world, clone }) =>
    write(world.user, { '.config/skillmount/config.yaml': `workspaces: {${clone}: {base: release}}\n` }),
  'the manifest': ({ world, clone }) => world.commit(clone, { [MANIFEST]: `${read(clone, MANIFEST)}base: release\n` }),
};

for (const [where, name] of Object.entries(NAMES_A_BASE)) {
  test(`a deleted base that ${where} named falls back, and says so once`, async (t) => {
    const setting = await setUp(t);
    const { world, clone } = setting;
    world.git(clone, 'branch', 'release');
    await name(setting);
    assert.equal((await world.json(clone, 'place')).base.ref, 'release');
    world.git(clone, 'branch', '-qD', 'release');

    assert.match((await world.ok(clone, 'hook run')).stderr, /the base release does not exist, so main counts/);
    assert.equal((await world.ok(clone, 'hook run')).stderr, '');
    assert.match((await world.ok(clone, 'status')).stdout, /^base +main[\s\S]*release does not exist/);
    await world.fails(clone, 'place --base release', /release is not a branch/);
  });
}

test('a change of agents alone, on the base or in the settings, fails status until place', async (t) => {
  const { world, origin, clone, fails } = await setUp(t);
  const links = async () => (await world.json(clone, 'place')).links.map(({ path }) => path);
  world.commit(origin, { [MANIFEST]: read(origin, MANIFEST).replace('claude-code', 'pi') });
  world.git(clone, 'pull', '-q');
  await fails(clone, /in the agents/, ['status']);
  assert.deepEqual(await links(), ['.pi/skills']);

  write(world.user, { '.config/skillmount/config.yaml': 'agents: [codex]\n' });
  await fails(clone, /in the agents/, ['status']);
  assert.deepEqual(await links(), ['.pi/skills', '.agents/skills']);
  await world.ok(clone, 'status');
});

test("the hooks link the pins beside the project's first own skill, when a pull brings it", async (t) => {
  const { world, origin, clone } = await setUp(t);
  await world.ok(clone, 'hook install');
  world.commit(origin, { '.claude/skills/own/SKILL.md': skillText('own') });
  world.git(clone, 'pull', '-q');
  assert.deepEqual([placed(clone), world.changes(clone)], ['docx own pdf', '']);
});

test('status names the one command that makes room for a skill of your own', async (t) => {
  const { world, clone } = await setUp(t);
  const [, command] = /skill of your own.*: skillmount (.*)/.exec((await world.ok(clone, 'status')).stdout);
  await world.ok(clone, command);
  write(clone, { '.claude/skills/mine/SKILL.md': skillText('mine') });
  await world.ok(clone, 'place');
  assert.deepEqual([placed(clone), world.changes(clone)], ['docx mine pdf', '?? .claude/skills/mine/SKILL.md']);
});

test('a global skill that an agent would load in place of a pin fails place and status, unless it is the same', async (t) => {
  const { world, clone, fails } = await setUp(t);
  write(world.user, { '.claude/skills/pdf/SKILL.md': skillText('pdf'), '.claude/skills/pdf/metadata.json': '{}' });
  await world.ok(clone, 'status');

  write(world.user, { '.claude/skills/pdf/SKILL.md': skillText('pdf', 'old') });
  const job = world.worktree(clone, 'job');
  await fails(job, /user\/\.claude\/skills\/pdf differs from the placed skill pdf/, ['place', 'status', 'doctor']);
  assert.equal(placed(job), 'docx pdf');

  write(world.user, { '.agents/skills/word/SKILL.md': `\ufeff${skillText('docx').replaceAll('\n', '\r\n')}` });
  await world.ok(job, 'place --agent pi gemini-cli');
  await fails(job, /skills\/word differs from the placed skill docx, and codex/, ['place --agent codex']);
});

test('under exec the pin wins over a global skill', needs('bwrap'), async (t) => {
  const { world, clone } = await setUp(t);
  write(world.user, { '.claude/skills/pdf/SKILL.md': 'old', '.claude/skills/other/SKILL.md': 'other' });
  const { stdout, stderr } = await world.ok(clone, ['exec', '--', 'sh', '-c', 'cat ~/.claude/skills/*/SKILL.md']);
  assert.deepEqual([stdout, stderr], ['other', '']);
});

test('status names a placed skill that has since been blocked', async (t) => {
  const { world, clone, fails } = await setUp(t);
  const [docx] = (await world.json(clone, 'status')).skills;
  write(world.user, { '.config/skillmount/config.yaml': `blocked: ['${docx.digest}']\n` });
  await fails(clone, /problem: docx is blocked/, ['status']);
});

test('a manifest in a subfolder is named as not read', async (t) => {
  const world = createWorld(t);
  const project = world.repo('project', { [`apps/web/${MANIFEST}`]: 'version: 1\n' });
  const said = /apps\/web\/\.skillmount\.yaml is not read/;
  await world.fails(project, 'place', said);
  assert.match((await world.run(join(project, 'apps/web'), 'status')).stderr, said);
  assert.match((await world.ok(project, 'doctor')).stdout, said);
});

test('status --all and unplace --all cover the repository, and no hook undoes an unplace', async (t) => {
  const { world, clone, fails } = await setUp(t);
  const job = world.worktree(clone, 'job');
  await fails(clone, /clone: 2 skills from main.*\n.*job: .*\n.*nothing is placed/, ['status --all']);
  await fails(job, /job: nothing is placed/, ['doctor']);
  await world.ok(job, 'hook install');
  await world.ok(clone, 'status --all');

  await world.ok(job, 'unplace --all');
  for (const worktree of [clone, job]) world.git(worktree, 'checkout', '-q', '--detach');
  assert.ok(![clone, job].some((worktree) => existsSync(join(worktree, '.claude'))));
  await world.ok(job, 'doctor');

  await world.ok(job, 'place');
  world.git(job, 'clean', '-qfdx');
  world.git(job, 'checkout', '-qb', 'again');
  assert.equal(placed(job), 'docx pdf');
});

test('a warm place starts four git processes and a status three, also with base: in the manifest', async (t) => {
  const { world, origin, clone, addToManifest } = await setUp(t);
  world.git(origin, 'branch', 'develop');
  addToManifest('base: develop');
  world.git(clone, 'pull', '-q');
  await world.ok(clone, 'place');
  for (const [command, most] of Object.entries({ place: 4, status: 3 })) {
    const trace = world.path(`${command}.trace`);
    await world.ok(clone, command, { env: { GIT_TRACE: trace } });
    const calls = read(trace).match(/built-in: .*/g);
    assert.ok(calls.length <= most, calls.join('\n'));
  }
});
