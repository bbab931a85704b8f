import assert from 'node:assert/strict';
import { existsSync, lstatSync, readdirSync, readlinkSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createWorld, read, skills, skillText, write } from '../helpers/world.ts';

const LOCK = '.skillmount.lock.yaml';
const pdfIn = (worktree) => read(worktree, '.claude/skills/pdf/SKILL.md');
const V2 = { 'skills/pdf/SKILL.md': skillText('pdf', 'v2') };

test('add, commit, place: the link leads to the set with the documented digest', async (t) => {
  const world = createWorld(t);
  const files = {
    'a/SKILL.md': '---\nname: a\ndescription: d\n---\nv1\n',
    'a/scripts/x.sh': { executable: '#!/bin/sh\n' },
  };
  const { project, upstream } = await world.project(files);
  const job = world.worktree(project, 'job');

  const placement = await world.json(job, 'place');

  const set = '647c453f8975b5a33625666210cce551adb10fd6aa08ee2a84b5c4594a9dadb2';
  const target = join(world.home, 'mnt/sets', set);
  assert.deepEqual(placement, {
    worktree: job,
    set: `sha256:${set}`,
    base: { ref: 'main', commit: world.git(project, 'rev-parse', 'main') },
    preview: false,
    problems: [],
    links: [{ path: '.claude/skills', target }],
    skills: [
      {
        name: 'a',
        origin: 'lock',
        source: 'acme/skills',
        ref: 'main',
        commit: world.git(upstream, 'rev-parse', 'main'),
        path: 'a',
        digest: 'sha256:737551bd97e5da1574ce850e4344d5bbc1149b264bb63ba31602992bc82ff13d',
      },
    ],
  });
  assert.equal(readlinkSync(join(job, '.claude/skills')), target);
  assert.equal(statSync(join(job, '.claude/skills/a/scripts/x.sh')).mode & 0o777, 0o555);
});

test('upstream moves, and a fresh clone with an empty cache still gets the pinned bytes', async (t) => {
  const world = createWorld(t);
  const { project, upstream } = await world.project();
  world.commit(upstream, V2);
  world.git(world.dir, 'clone', '-q', project, 'clone');

  await world.ok(world.path('clone'), 'place', { env: { SKILLMOUNT_HOME: world.path('other-home') } });

  assert.equal(pdfIn(world.path('clone')), skillText('pdf', 'v1'));
});

test('reverting the lock rolls back, with upstream gone', async (t) => {
  const world = createWorld(t);
  const { project, upstream } = await world.project();
  const job = world.worktree(project, 'job');
  world.commit(upstream, V2);
  await world.ok(project, 'update');
  world.commit(project);
  await world.ok(job, 'place');
  assert.equal(pdfIn(job), skillText('pdf', 'v2'));

  renameSync(upstream, `${upstream}.gone`);
  world.git(project, 'revert', '--no-edit', 'HEAD');
  await world.ok(job, 'place');

  assert.equal(pdfIn(job), skillText('pdf', 'v1'));
});

test('editing or committing the lock in a worktree changes nothing, until --preview asks for it', async (t) => {
  const world = createWorld(t);
  const { project, upstream } = await world.project();
  const job = world.worktree(project, 'job');
  const { set } = await world.json(job, 'place');
  world.commit(upstream, V2);

  await world.ok(job, 'update');
  assert.match((await world.ok(job, 'place')).stderr, /not the working copy's.*--preview/);
  assert.equal((await world.json(job, 'place')).set, set);
  const edited = world.commit(job);
  assert.equal((await world.json(job, 'place')).set, set);

  // Neither a tag with the branch's name nor a replace ref stands in for the base.
  world.git(job, 'tag', 'main');
  world.git(job, 'replace', 'refs/heads/main', edited);
  assert.equal((await world.json(job, 'place')).set, set);

  await world.ok(job, 'place --preview');
  assert.equal(pdfIn(job), skillText('pdf', 'v2'));
  assert.match((await world.ok(job, 'status')).stdout, /this is a trial/);
  assert.equal((await world.json(job, 'place')).set, set);
});

test('a wrong digest is refused, and the old link stays', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const job = world.worktree(project, 'job');
  const { links } = await world.json(job, 'place');
  const cached = readdirSync(join(world.store, 'skills'));
  world.commit(project, { [LOCK]: read(project, LOCK).replace(/sha256:\w+/, `sha256:${'0'.repeat(64)}`) });

  await world.fails(job, 'place', /docx in acme\/skills at \w+ does not match the lock[\s\S]*skillmount update docx/);

  assert.equal(readlinkSync(join(job, '.claude/skills')), links[0].target);
  assert.deepEqual(readdirSync(join(world.store, 'skills')), cached);
  assert.equal(world.changes(job), '');
});

test('ten worktrees hold ten links and one copy, and the main checkout is untouched', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const jobs = Array.from({ length: 10 }, (_, at) => world.worktree(project, `job${at}`));

  await Promise.all(jobs.map((job) => world.ok(job, 'place')));

  for (const job of jobs) {
    assert.ok(lstatSync(join(job, '.claude/skills')).isSymbolicLink());
    assert.equal(world.changes(job), '');
  }
  const copies = jobs.map((job) => statSync(join(job, '.claude/skills/pdf/SKILL.md')));
  assert.equal(new Set(copies.map(({ ino }) => ino)).size, 1);
  assert.equal(copies[0].nlink, 2);
  assert.ok(!existsSync(join(project, '.claude')));
  write(project, { '.claude/skills': { link: 'mine' }, '.claude/settings.local.json': '{}' });
  assert.equal(world.changes(project), '?? .claude/settings.local.json\n?? .claude/skills');
});

for (const folder of ['.config', '.meta']) {
  test(`manifest and lock are read from ${folder}, and edited there`, async (t) => {
    const world = createWorld(t);
    world.upstream('acme/skills', skills('pdf', 'docx'));
    const project = world.repo('project', { [`${folder}/.skillmount.yaml`]: 'version: 1\n' });

    await world.ok(project, 'add acme/skills --skill pdf');
    assert.equal(world.changes(project), `M ${folder}/.skillmount.yaml\n?? ${folder}/${LOCK}`);
    world.commit(project);
    await world.ok(project, 'place');

    assert.deepEqual(readdirSync(join(project, '.claude/skills')), ['pdf']);
  });
}

test("the base is origin/HEAD's branch: the local one, or the remote's where there is none", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  world.git(project, 'branch', '-m', 'main', 'trunk');
  world.git(world.dir, 'clone', '-q', project, 'clone');
  const clone = world.path('clone');
  const local = world.commit(clone);
  world.git(clone, 'checkout', '-q', '-b', 'main');
  world.commit(clone);

  assert.deepEqual((await world.json(clone, 'place')).base, { ref: 'trunk', commit: local });
  world.git(clone, 'branch', '-D', 'trunk');
  assert.deepEqual((await world.json(clone, 'place')).base, {
    ref: 'trunk',
    commit: world.git(project, 'rev-parse', 'trunk'),
  });

  // The last placement's base outranks a change to origin/HEAD.
  world.git(clone, 'symbolic-ref', 'refs/remotes/origin/HEAD', 'refs/heads/main');
  assert.equal((await world.json(clone, 'place')).base.ref, 'trunk');
});

test('with no main there is master, and with neither the error names --base', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(project, 'place');
  world.git(project, 'branch', '-m', 'main', 'master');
  assert.equal((await world.json(project, 'place')).base.ref, 'master');
  world.git(project, 'branch', '-m', 'master', 'trunk');
  await world.fails(project, 'place', /no base branch[\s\S]*--base/);
  await world.fails(project, 'place --base nope', /nope is not a branch, tag or commit/);
  assert.equal((await world.json(project, 'place --base trunk')).base.ref, 'trunk');
});

test('a worktree remembers --base, HEAD as the commit it was, until --reset', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const job = world.worktree(project, 'job');
  await world.ok(job, 'remove docx');
  const commit = world.commit(job);
  await world.ok(job, 'place --base HEAD');
  await world.ok(job, 'remove pdf');
  world.commit(job);

  assert.deepEqual((await world.json(job, 'place')).base, { ref: commit, commit });
  assert.deepEqual(readdirSync(join(job, '.claude/skills')), ['pdf']);
  assert.match((await world.ok(job, 'status')).stdout, new RegExp(`remembers +--base ${commit}`));
  assert.equal((await world.json(job, 'fetch')).base.commit, commit);

  await world.ok(job, 'place --reset');
  assert.deepEqual(readdirSync(join(job, '.claude/skills')), ['docx', 'pdf']);
});

test("a new worktree does not inherit a removed one's options through its name", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(world.worktree(project, 'job'), 'place --agent pi');
  world.git(project, 'worktree', 'remove', world.path('job'));
  const job = world.worktree(project, 'job');

  assert.deepEqual(
    (await world.json(job, 'place')).links.map(({ path }) => path),
    ['.claude/skills'],
  );
  assert.equal(world.changes(job), '');
});

test('a lock that is not on the base yet says to commit it, and no lock at all says to add', async (t) => {
  const world = createWorld(t);
  world.upstream('acme/skills', skills('pdf'));
  const project = world.repo('project');
  await world.fails(project, 'place', /nothing to place[\s\S]*skillmount add/);
  await world.ok(project, 'add acme/skills --no-place');
  await world.fails(project, 'place', /not on main[\s\S]*commit it[\s\S]*--preview/);
  assert.ok(!existsSync(join(project, '.claude')));
});

test('fetch fills the cache for a later place, and touches no worktree', async (t) => {
  const world = createWorld(t);
  const { project, upstream } = await world.project();
  const env = { SKILLMOUNT_HOME: world.path('empty-home') };

  const fetched = await world.json(project, 'fetch', { env });
  assert.deepEqual(
    fetched.skills.map(({ name, fetched }) => [name, fetched]),
    [
      ['docx', true],
      ['pdf', true],
    ],
  );
  assert.ok(!existsSync(join(project, '.claude')));

  renameSync(upstream, `${upstream}.gone`);
  assert.equal((await world.json(project, 'place', { env })).set, fetched.set);
});

test('the hint for a clash renames the pin without moving it, whatever its ref', async (t) => {
  const world = createWorld(t);
  const upstream = world.upstream('acme/skills', skills('pdf', 'docx'));
  world.git(upstream, 'checkout', '-q', '-b', 'stable');
  const project = world.repo('project', { '.claude/skills/pdf/SKILL.md': skillText('pdf', 'own') });
  await world.ok(project, 'add acme/skills --skill pdf,docx --ref stable --no-place');
  world.commit(project);
  world.commit(upstream, V2);
  world.git(upstream, 'checkout', '-q', 'main');

  const { stderr } = await world.fails(project, 'place', /exists/);
  await world.ok(project, /skillmount (add .*)/.exec(stderr)[1]);
  world.commit(project);
  await world.ok(project, 'place');

  assert.equal(
    read(project, '.claude/skills/vendor-pdf/SKILL.md'),
    skillText('pdf', 'v1').replace('name: pdf', 'name: vendor-pdf'),
  );
});

test('branches that each add a skill merge, by keeping both sides where the lines are neighbours', async (t) => {
  const world = createWorld(t);
  world.upstream('acme/skills', skills('a', 'b', 'c', 'd', 'e'));
  const project = world.repo('project');
  await world.ok(project, 'add acme/skills --skill b c');
  world.commit(project);
  const commits = {};
  for (const name of ['a', 'd', 'e']) {
    const job = world.worktree(project, name);
    await world.ok(job, `add acme/skills --skill ${name}`);
    commits[name] = world.commit(job);
  }

  for (const name of ['a', 'd']) world.git(project, 'merge', '--no-edit', commits[name]);
  assert.equal((await world.start('git', ['merge', commits.e], { cwd: project }).done).status, 1);
  const resolved = (file) => read(project, file).replace(/^[<=>]{7}.*\n/gm, '');
  world.commit(project, { [LOCK]: resolved(LOCK), '.skillmount.yaml': resolved('.skillmount.yaml') });

  assert.equal((await world.json(project, 'place')).skills.map(({ name }) => name).join(''), 'abcde');
});

test('a sparse checkout that leaves the manifest out can place, and cannot start a second one', async (t) => {
  const world = createWorld(t);
  world.upstream('acme/skills', skills('pdf', 'docx'));
  const project = world.repo('project', { '.config/.skillmount.yaml': 'version: 1\n', 'src/a': '' });
  await world.ok(project, 'add acme/skills --skill pdf');
  world.commit(project);
  world.git(project, 'sparse-checkout', 'set', 'src');

  await world.ok(project, 'place');
  await world.fails(project, 'add acme/skills --skill docx', /git sparse-checkout add \.config/);
  assert.equal(world.changes(project), '');
});

test("an edit to the repository's own skill moves no pin, on a machine with an empty cache either", async (t) => {
  const world = createWorld(t);
  const project = world.repo('project', skills('pdf'));
  await world.ok(project, 'add ./skills');
  world.commit(project);
  world.commit(project, V2);

  const { stderr } = await world.ok(project, 'place', { env: { SKILLMOUNT_HOME: world.path('empty-home') } });

  assert.equal(pdfIn(project), skillText('pdf', 'v1'));
  assert.match(stderr, /has changed since it was pinned/);
});
