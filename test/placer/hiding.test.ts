import assert from 'node:assert/strict';
import { appendFileSync, cpSync, lstatSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createWorld, eventually, read, write } from '../helpers/world.ts';

const SECRETS = { '.env': 'KEY=1', 'notes.txt': '' };

async function placedJob(t) {
  const world = createWorld(t);
  const { project } = await world.project();
  const job = write(world.worktree(project, 'job'), SECRETS);
  return { world, project, job };
}

const WAYS = {
  'the XDG default': ({ user }) => write(user, { '.config/git/ignore': '.env\n' }),
  'core.excludesFile, saved with a BOM and CRLF and no last newline': (world) => {
    write(world.user, { ignore: '\ufeff.env\r\n*.log', '.config/git/ignore': 'notes.txt\n' });
    world.git(world.dir, 'config', '--global', 'core.excludesFile', '~/ignore');
  },
  includeIf: (world) => {
    write(world.user, { ignore: '.env\n', work: '[core]\nexcludesFile = ~/ignore\n' });
    world.git(world.dir, 'config', '--global', `includeIf.gitdir:${world.dir}/project/.path`, 'work');
  },
  "an include at the end of the repository's config": (world) => {
    write(world.user, { ignore: '.env\n', work: '[core]\nexcludesFile = ~/ignore\n' });
    appendFileSync(world.path('project/.git/config'), '[include]\npath = ~/work\n');
  },
  'a file that un-ignores .claude': ({ user }) => write(user, { '.config/git/ignore': '.env\n!.claude/**\n' }),
};

for (const [way, setUp] of Object.entries(WAYS)) {
  test(`the user's global ignore still applies, set before or after placing, by ${way}`, async (t) => {
    const { world, project, job } = await placedJob(t);
    await world.ok(write(project, SECRETS), 'place');
    setUp(world);

    for (const worktree of [job, project]) {
      await world.ok(worktree, 'place');
      assert.equal(world.changes(worktree), '?? notes.txt');
    }
  });
}

for (const command of ['status', 'list', 'update', 'fetch']) {
  test(`${command} refreshes the copy of the user's rules`, async (t) => {
    const { world, job } = await placedJob(t);
    write(world.user, { '.config/git/ignore': 'notes.txt\n' });
    await world.ok(job, 'place');
    write(world.user, { '.config/git/ignore': '.env\n' });
    assert.equal(world.changes(job), '?? .env');

    await world.ok(job, command);

    assert.equal(world.changes(job), '?? notes.txt');
  });
}

test("a running serve follows the user's rules, and their move to another file", async (t) => {
  const { world, job } = await placedJob(t);
  await world.serve();
  await world.ok(job, 'place');

  write(world.user, { '.config/git/ignore': '.env\n' });
  await eventually(() => world.changes(job) === '?? notes.txt');
  write(world.user, { other: '.env\n*.txt\n' });
  world.git(world.dir, 'config', '--global', 'core.excludesFile', '~/other');
  await eventually(() => world.changes(job) === '');
});

test('a .gitignore that un-ignores the link fails place, naming the rule, and leaves nothing to commit', async (t) => {
  const { world, project, job } = await placedJob(t);
  const config = read(project, '.git/config');
  world.commit(job, { '.gitignore': '*.log\n!.claude/**\n' });

  await world.fails(job, 'place', /\.gitignore:2: !\.claude\/\*\*/);

  assert.equal(lstatSync(join(job, '.claude'), { throwIfNoEntry: false }), undefined);
  assert.equal(read(project, '.git/config'), config);
});

test('a rule that un-ignores a link later is a problem in status, and place takes the link out', async (t) => {
  const { world, job } = await placedJob(t);
  await world.ok(job, 'place');
  world.commit(job);
  write(job, { '.gitignore': '!.claude/skills\n' });

  const { status, stdout } = await world.run(job, 'status');
  assert.equal(status, 1);
  assert.match(stdout, /hiding +BROKEN[\s\S]*\.gitignore:1: !\.claude\/skills/);
  await world.fails(job, 'place', /cannot be hidden/);
  assert.equal(world.changes(job), '?? .gitignore');
});

test('placing again and again adds one include', async (t) => {
  const { world, project, job } = await placedJob(t);
  await world.ok(job, 'place');
  const config = read(project, '.git/config');
  await world.ok(job, 'place --agent pi');
  assert.equal(read(project, '.git/config'), config);
  assert.equal(config.match(/includeIf/g).length, 1);
  assert.doesNotMatch(config, /worktreeConfig/i);
});

test('a rule appended to the file that git config names is kept', async (t) => {
  const { world, job } = await placedJob(t);
  await world.ok(job, 'place');
  appendFileSync(world.git(job, 'config', 'core.excludesFile'), '.env\n');

  await world.ok(job, 'place --agent pi');

  assert.equal(world.changes(job), '?? notes.txt');
  assert.match((await world.ok(job, 'unplace')).stderr, /no longer apply: \.env/);
});

test("once the repository has moved, the user's rules still apply, and place --all hides the links again", async (t) => {
  const { world, project, job } = await placedJob(t);
  write(world.user, { '.config/git/ignore': '.env\n' });
  for (const worktree of [project, job]) await world.ok(worktree, 'place');
  const moved = world.path('moved');
  renameSync(project, moved);
  assert.match((await world.run(world.dir, 'doctor')).stdout, /job: its repository is no longer[\s\S]*worktree repair/);
  assert.match((await world.ok(moved, 'place --all')).stderr, /skipped .*job, .*git worktree repair/);

  world.git(moved, 'worktree', 'repair');
  assert.doesNotMatch(world.changes(job), /\.env/);

  const { placements } = await world.json(moved, 'place --all');
  assert.deepEqual(
    placements.map(({ worktree }) => worktree),
    [job, moved],
  );
  assert.equal(world.changes(job), '?? notes.txt');
  assert.match((await world.ok(world.dir, 'doctor')).stdout, /2 worktrees placed and intact/);
});

test("place --all in a copy of a repository leaves the original's worktrees alone", async (t) => {
  const { world, project, job } = await placedJob(t);
  await world.ok(job, 'place');
  cpSync(project, world.path('copy'), { recursive: true });

  assert.deepEqual((await world.json(world.path('copy'), 'place --all --agent pi')).placements, []);
  assert.equal(lstatSync(join(job, '.pi'), { throwIfNoEntry: false }), undefined);
});

test("the user's rules apply when git runs from elsewhere, or on another work tree", async (t) => {
  const { world, project } = await placedJob(t);
  write(world.user, { '.config/git/ignore': '.env\n' });
  await world.ok(write(project, SECRETS), 'place');
  const dist = write(world.path('dist'), SECRETS);

  for (const tree of [project, dist]) {
    const where = [`--git-dir=${project}/.git`, `--work-tree=${tree}`];
    assert.equal(world.git(world.dir, ...where, 'ls-files', '--others', '--exclude-standard'), 'notes.txt');
  }
});
