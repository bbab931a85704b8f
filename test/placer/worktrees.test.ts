import assert from 'node:assert/strict';
import { existsSync, lstatSync, readdirSync, readlinkSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { BIN, createWorld, read, skillText, write } from '../helpers/world.ts';

const paths = ({ links }) => links.map(({ path }) => path);

/** Places in `worktree`, checks that nothing shows there or changes in `others`, and that unplace undoes it all. */
async function placesCleanly(world, worktree, others = [], cwd = worktree) {
  const config = join(world.git(worktree, 'rev-parse', '--path-format=absolute', '--git-common-dir'), 'config');
  const before = [read(config), readdirSync(worktree)];
  await world.ok(cwd, 'place');
  assert.equal(read(worktree, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));
  assert.equal(world.changes(worktree), '');
  for (const other of others) {
    write(other, { '.claude/skills': { link: 'mine' } });
    assert.equal(world.changes(other), '?? .claude/skills');
    write(other, { '.claude': null });
  }
  await world.ok(cwd, 'status');
  await world.ok(cwd, 'unplace');
  assert.deepEqual([read(config), readdirSync(worktree)], before);
}

test('the main checkout, a linked worktree, a subfolder, and paths with spaces and quotes', async (t) => {
  const world = createWorld(t);
  const project = world.path(`my "big" [project]`);
  renameSync((await world.project()).project, project);
  world.commit(project, { 'src/deep/file': '' });
  const job = world.worktree(project, 'the job é');
  const sibling = world.worktree(project, 'the job é2');
  world.env.SKILLMOUNT_HOME = world.path('a home');

  await placesCleanly(world, project, [job]);
  await placesCleanly(world, job, [project, sibling], join(job, 'src/deep'));
});

test('a worktree of a bare repository', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  world.git(world.dir, 'clone', '-q', '--bare', project, 'bare.git');
  const bare = world.path('bare.git');

  await placesCleanly(world, world.worktree(bare, 'job'), [world.worktree(bare, 'other')]);
  await world.fails(bare, 'place', /not in a git worktree/);
});

test("a submodule's checkout, and a worktree of it with the submodule's name", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const outer = world.repo('outer');
  world.git(outer, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', project, 'lib');
  world.commit(outer);
  const inner = join(outer, 'lib');
  const job = world.worktree(inner, 'lib');

  await placesCleanly(world, inner, [job, outer]);
  await placesCleanly(world, job, [inner, outer]);
});

test('with extensions.worktreeConfig on, the common config is not written, and a copy of ours is inert', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  world.git(project, 'config', 'extensions.worktreeConfig', 'true');
  const job = world.worktree(project, 'job');
  const common = read(project, '.git/config');

  await world.ok(job, 'place');
  assert.equal(read(project, '.git/config'), common);
  await placesCleanly(world, world.worktree(job, 'copied'), [project, world.worktree(job, 'bystander')]);
  await world.ok(job, 'unplace');
  assert.ok(!existsSync(join(project, '.git/worktrees/job/config.worktree')));
});

test("a call from a git hook acts on the folder that it names, not on the hook's GIT_DIR", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const [job, other] = [world.worktree(project, 'job'), world.worktree(project, 'other')];
  write(project, {
    '.git/hooks/pre-commit': { executable: `#!/bin/sh\nexec '${process.execPath}' '${BIN}' -C '${other}' place\n` },
  });

  world.commit(job);

  assert.ok(existsSync(join(other, '.claude/skills/pdf')) && !existsSync(join(job, '.claude')));
  assert.equal(world.changes(other), '');
});

test('a moved worktree and a moved repository stay hidden and keep their options', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(world.worktree(project, 'job'), 'place --agent pi');
  await world.ok(project, 'place --agent codex');

  world.git(project, 'worktree', 'move', world.path('job'), world.path('moved'));
  assert.equal(world.changes(world.path('moved')), '');
  assert.deepEqual(paths(await world.json(world.path('moved'), 'status')), ['.pi/skills']);

  renameSync(project, world.path('renamed'));
  assert.equal(world.changes(world.path('renamed')), '');
  assert.deepEqual(paths(await world.json(world.path('renamed'), 'place')), ['.agents/skills']);
});

test("the project's own skills stay, with one link per skill beside them", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  world.commit(project, { '.claude/skills/own/SKILL.md': skillText('own') });
  const job = world.worktree(project, 'job');
  write(job, { '.claude/skills/draft/SKILL.md': skillText('draft') });

  assert.deepEqual(paths(await world.json(job, 'place')), ['.claude/skills/docx', '.claude/skills/pdf']);
  write(job, { '.claude/skills/new/SKILL.md': skillText('new') });
  assert.equal(world.changes(job), '?? .claude/skills/draft/SKILL.md\n?? .claude/skills/new/SKILL.md');
  assert.equal(read(`${job}/.claude/skills/pdf/SKILL.md`), skillText('pdf'));

  await world.ok(project, 'remove docx');
  world.commit(project);
  await world.ok(job, 'place');
  assert.deepEqual(readdirSync(join(job, '.claude/skills')), ['draft', 'new', 'own', 'pdf']);
  await world.ok(job, 'unplace');
  assert.deepEqual(readdirSync(join(job, '.claude/skills')), ['draft', 'new', 'own']);
});

for (const [what, files, message] of [
  [
    'a hand-made skill of that name',
    { '.claude/skills/pdf/SKILL.md': skillText('pdf') },
    /\.claude\/skills\/pdf exists and skillmount did not create it[\s\S]*--as vendor-pdf/,
  ],
  [
    'a skill with that name inside',
    { '.claude/skills/mine/SKILL.md': skillText('PDF') },
    /skills\/mine is called pdf too/,
  ],
  ["a link of the user's with that name", { '.claude/skills/pdf': { link: '/nowhere' } }, /skills\/pdf exists/],
  ['.claude is a file', { '.claude': 'x' }, /\.claude is a file/],
  ['.claude/skills is a file', { '.claude/skills': 'x' }, /\.claude\/skills is a file/],
  ['.claude leads out', { '.claude': { link: '../user' } }, /\.claude is a link .* leads out of the worktree/],
  ['.claude/skills leads out', { '.claude/skills': { link: '../../user' } }, /leads out of the worktree/],
  [
    '.claude/skills leads out in two hops',
    { '.claude/skills': { link: '../hop/skills' }, hop: { link: '../user' } },
    /leads out of the worktree/,
  ],
  ['.claude/skills leads into .git', { '.claude/skills': { link: '../.git/hooks' } }, /belongs to git/],
  ['.claude/skills loops', { '.claude/skills': { link: 'skills' } }, /loops/],
]) {
  test(`refused, with nothing written for any agent: ${what}`, async (t) => {
    const world = createWorld(t);
    const { project } = await world.project();
    write(project, files);
    const snapshot = () => [
      read(project, '.git/config'),
      world.git(project, 'status', '--porcelain', '--ignored', '-uall'),
      readdirSync(world.user),
    ];
    const before = snapshot();

    await world.fails(project, 'place --agent pi claude-code', message);

    assert.deepEqual(snapshot(), before);
  });
}

test('a committed skill clashes even when the working copy lacks it', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  world.commit(project, { '.claude/skills/pdf/SKILL.md': skillText('pdf') });
  rmSync(join(project, '.claude'), { recursive: true });
  await world.fails(project, 'place', /skills\/pdf exists/);
});

test('a committed link from .claude/skills to .agents/skills is placed where it leads, once', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  world.commit(project, { '.claude/skills': { link: '../.agents/skills' } });

  for (const _ of ['first', 'again']) {
    assert.deepEqual(paths(await world.json(project, 'place --agent claude-code codex')), ['.agents/skills']);
  }

  assert.equal(read(project, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));
  assert.equal(readlinkSync(join(project, '.claude/skills')), '../.agents/skills');
  assert.equal(world.changes(project), '');
});

test('agents come from the manifest or --agent, with one link per distinct folder', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  world.commit(project, {
    '.skillmount.yaml': read(project, '.skillmount.yaml').replace(
      '[claude-code]',
      '[pi, opencode, codex, tabnine-cli]',
    ),
  });

  assert.deepEqual(paths(await world.json(project, 'place')), [
    '.pi/skills',
    '.agents/skills',
    '.tabnine/agent/skills',
  ]);
  assert.deepEqual(paths(await world.json(project, 'place --agent openclaw')), ['skills']);
  assert.deepEqual(
    readdirSync(project).filter((name) => !/^\.(git|ignore|skillmount)/.test(name)),
    ['README.md', 'skills'],
  );
  assert.equal(world.changes(project), '');

  assert.deepEqual(paths(await world.json(project, 'place --agent pi,codex')), ['.pi/skills', '.agents/skills']);
  await world.fails(project, 'place --agent claud-code', /did you mean claude-code\?/, { status: 2 });
  await world.fails(project, 'place --agent gemini', /did you mean gemini-cli\?/, { status: 2 });
  await world.fails(project, 'place --agent constructor', /not a known agent/, { status: 2 });
  assert.match((await world.ok(project, 'place --agent github-copilot')).stderr, /--add-dir \S+\/sets\/\w{64}/);
});

test('when the last skill is removed, link and rule are gone', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(project, 'place');
  await world.ok(project, 'remove pdf docx');
  world.commit(project);

  const { set, links } = await world.json(project, 'place');

  assert.deepEqual([set, links], [null, []]);
  assert.doesNotMatch(read(project, '.git/config'), /includeIf/);
  assert.equal(lstatSync(join(project, '.claude'), { throwIfNoEntry: false }), undefined);
  write(project, { '.claude/skills': { link: 'mine' } });
  assert.equal(world.changes(project), '?? .claude/skills');
});

test('place --all brings every placed worktree up to date, and one failure holds back no other', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const [one, two, broken, unplaced] = ['one', 'two', 'broken', 'unplaced'].map((name) =>
    world.worktree(project, name),
  );
  await Promise.all([world.ok(one, 'place'), world.ok(two, 'place --agent pi'), world.ok(broken, 'place')]);
  write(broken, { '.claude/skills': 'a file' });
  world.git(project, 'worktree', 'move', two, world.path('moved'));
  await world.ok(project, 'remove docx --no-place');
  world.commit(project);

  await world.fails(project, 'place --all', /broken: \.claude\/skills is a file/);

  assert.deepEqual(readdirSync(join(one, '.claude/skills')), ['pdf']);
  assert.deepEqual(readdirSync(world.path('moved/.pi/skills')), ['pdf']);
  assert.ok(!existsSync(join(unplaced, '.claude')) && !existsSync(join(project, '.claude')));
});

test("a repository's base in the settings counts in every worktree that was given no other", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  world.git(project, 'branch', '-m', 'develop');
  world.git(project, 'branch', 'release');
  const job = world.worktree(project, 'job');
  await world.fails(job, 'place', /no base branch[\s\S]*in the settings/);
  write(world.user, { '.config/skillmount/config.yaml': `workspaces:\n  ${project}: {base: develop}\n` });

  assert.equal((await world.json(job, 'place')).base.ref, 'develop');
  world.git(project, 'branch', 'next', world.commit(job, { other: '' }));
  write(world.user, {
    '.config/skillmount/config.yaml': `workspaces:\n  ${project}: {base: next}\n  /gone: {base: a}\n`,
  });
  assert.match((await world.ok(job, 'status')).stdout, /the base is now next at/);
  assert.match((await world.ok(job, 'doctor')).stdout, /the workspace \/gone does not exist/);
  await world.ok(job, 'place --base release');
  assert.equal((await world.json(job, 'place')).base.ref, 'release');
});
