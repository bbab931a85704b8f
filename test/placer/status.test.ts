import assert from 'node:assert/strict';
import { chmodSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createWorld, read, skillText, write } from '../helpers/world.ts';

async function placed(t) {
  const world = createWorld(t);
  const { project, upstream } = await world.project();
  const job = world.worktree(project, 'job');
  await world.ok(job, 'place');
  const problems = async () => {
    const { status, stdout } = await world.run(job, 'status --json');
    const found = JSON.parse(stdout).problems;
    assert.equal(status, found.length > 0 ? 1 : 0);
    return found.map(({ check, message, hint }) => `${check}: ${message}; ${hint}`).join('\n');
  };
  return { world, project, upstream, job, problems };
}

test('status names the base, each skill and its source, the share and every check', async (t) => {
  const { world, project, upstream, job } = await placed(t);
  const [base, pinned] = [project, upstream].map((repo) => world.git(repo, 'rev-parse', '--short=12', 'main'));
  const { stdout } = await world.ok(job, 'status');
  for (const line of [
    `base +main at ${base}`,
    'share +not mounted',
    'link +ok',
    'content +ok',
    'hiding +ok',
    'grant +ok',
    `  pdf +acme/skills, main at ${pinned}`,
  ]) {
    assert.match(stdout, new RegExp(`^${line}`, 'm'));
  }
  const unplaced = await world.run(project, 'status');
  assert.equal(unplaced.status, 1);
  assert.match(unplaced.stdout, /nothing is placed[\s\S]*skillmount place/);
});

const MENDABLE = {
  'git clean -fdx': [({ world, job }) => world.git(job, 'clean', '-fdx'), /^link: .* is missing[\s\S]*^grant: /m],
  'a link to another set': [
    ({ world, job }) => write(job, { '.claude/skills': { link: join(world.home, 'mnt/sets', 'a'.repeat(64)) } }),
    /^link: .* was retargeted/,
  ],
  'a deleted .gitignore': [({ job }) => rmSync(join(job, '.claude/.gitignore')), /^hiding: /],
  'a deleted mount point': [({ world }) => rmSync(join(world.home, 'mnt'), { recursive: true }), /^link: .* dangles/],
  'a deleted record': [
    ({ world }) => rmSync(join(world.home, 'worktrees'), { recursive: true }),
    /^placement: .*no record/,
  ],
  'a new mount point': [
    ({ world }) => write(world.user, { '.config/skillmount/config.yaml': 'mount_point: ~/skills' }),
    /^link: .*no longer the mount point/,
  ],
  'a grant taken out': [({ job }) => write(job, { '.claude/settings.local.json': '{}' }), /^grant: /],
  'an edit through the link': [
    ({ job }) => {
      chmodSync(join(job, '.claude/skills/pdf/SKILL.md'), 0o644);
      writeFileSync(join(job, '.claude/skills/pdf/SKILL.md'), 'edited');
    },
    /^content: .*pdf\/SKILL\.md has changed/,
  ],
};

for (const [what, [harm, said]] of Object.entries(MENDABLE)) {
  test(`status exits 1 after ${what}, and place mends it`, async (t) => {
    const setting = await placed(t);
    const { world, job, problems } = setting;
    harm(setting);
    assert.match(await problems(), said);

    await world.ok(job, 'place');

    assert.equal(await problems(), '');
    assert.equal(read(job, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));
    assert.equal(world.changes(job), '');
  });
}

test('a link that the user pointed elsewhere is reported, and neither place nor unplace removes it', async (t) => {
  const { world, job, problems } = await placed(t);
  write(job, { '.claude/skills': { link: world.user } });

  assert.match(await problems(), /retargeted to .*user; run: rm /);
  await world.fails(job, 'place', /skillmount did not make/);
  await world.ok(job, 'unplace');

  assert.equal(readlinkSync(join(job, '.claude/skills')), world.user);
});

test('a checkout that replaces the link hides none of the new skills, and place links beside them', async (t) => {
  const { world, project, job, problems } = await placed(t);
  world.git(job, 'checkout', '-q', world.commit(project, { '.claude/skills/own/SKILL.md': skillText('own') }));
  write(job, { '.claude/skills/new/SKILL.md': skillText('new') });

  assert.equal(world.changes(job), '?? .claude/skills/new/SKILL.md');
  assert.match(await problems(), /^link: .* replaced by a folder/);
  await world.ok(job, 'place');

  assert.equal(await problems(), '');
  assert.equal(read(job, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));
  assert.equal(world.changes(job), '?? .claude/skills/new/SKILL.md');
});

test("a base that has moved on, or a working copy's other lock, is said, and only other pins are a failure", async (t) => {
  const { world, project, job } = await placed(t);
  write(job, { '.skillmount.lock.yaml': read(job, '.skillmount.lock.yaml').replaceAll('\n', '\r\n') });
  assert.doesNotMatch((await world.ok(job, 'status')).stdout, /note/);

  world.commit(project, { other: '' });
  assert.match((await world.ok(job, 'status')).stdout, /main has moved on to \w+, with the same lock/);
  await world.ok(job, 'remove pdf --no-place');
  assert.match((await world.ok(job, 'status')).stdout, /working copy's lock differs/);
  await world.ok(project, 'remove docx --no-place');
  world.commit(project);
  const { status, stdout } = await world.run(job, 'status');
  assert.equal(status, 1);
  assert.match(stdout, /with another lock[\s\S]*differs from the base main in docx/);
});

test('a layer that was edited is said, and one that is gone is a failure', async (t) => {
  const { world, job, problems } = await placed(t);
  const layer = write(world.path('layer'), { 'mine/SKILL.md': skillText('mine') });
  const isSaid = async () => /the layers have changed/.test((await world.ok(job, 'status')).stdout);
  await world.ok(job, ['place', '--skills-from', layer]);
  assert.equal(await isSaid(), false);
  write(layer, { 'mine/notes.md': 'new' });
  assert.equal(await isSaid(), true);
  await world.ok(job, 'place');
  assert.equal(await isSaid(), false);
  rmSync(layer, { recursive: true });
  assert.match(await problems(), /^layer: the layer .* is not a folder/);
});
