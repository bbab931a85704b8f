import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { appendFileSync, cpSync, existsSync, lstatSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { rulesIn, withRules } from '../../placer/hiding/block.ts';
import { needs } from '../helpers/needs.ts';
import { BIN, createWorld, read, write } from '../helpers/world.ts';

const rulesOf = (...path) =>
  read(...path)
    .split(/\r?\n/)
    .filter((line) => /^[^#]/.test(line));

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
    await world.ok(job, 'place');
    await world.ok(job, 'list', { env: { HOME: write(world.path('stranger'), {}) } });

    for (const worktree of [job, project]) assert.equal(world.changes(worktree), '?? notes.txt');
  });
}

test('place writes no git config, and unplace leaves the worktree and the git folder as they were', async (t) => {
  const { world, project, job } = await placedJob(t);
  const look = () => [read(project, '.git/config'), read(project, '.git/info/exclude'), world.changes(job)];
  const listing = () => [project, job].map((folder) => readdirSync(folder, { recursive: true }).sort());
  const before = [look(), listing()];

  await world.ok(job, 'place --agent claude-code pi codex');
  assert.deepEqual(look(), before[0]);
  assert.deepEqual(
    ['.gitignore', '.ignore'].map((name) => rulesOf(job, '.claude', name)),
    [['/.gitignore', '.skillmount-tmp.*', '/.ignore', '/s\\kills', '!/skills/', '/settings.local.json'], ['/skills']],
  );

  await world.ok(job, 'unplace');
  // This mark alone stays, so that no hook places the worktree again.
  rmSync(join(project, '.git/worktrees/job/skillmount-unplaced'));
  assert.deepEqual([look(), listing()], before);
});

test('a rule in the root that un-ignores .claude does not show the link', async (t) => {
  const { world, job } = await placedJob(t);
  world.commit(job, { '.gitignore': '!.claude/**\n' });
  await world.ok(job, 'place');
  assert.equal(world.changes(job), '');
});

test("a real folder that takes the link's place shows in git", async (t) => {
  const { world, job } = await placedJob(t);
  world.commit(job);
  await world.ok(job, 'place');
  write(job, { '.claude/skills': null });
  write(job, { '.claude/skills/own/SKILL.md': '' });
  assert.equal(world.changes(job), '?? .claude/skills/own/SKILL.md');
});

const TAKEN = {
  tracked: (world, job) => world.commit(job, { '.claude/.gitignore': '*.log\n' }),
  "the user's own": (_, job) => write(job, { '.claude/.gitignore': '*.log\n' }),
  'tracked, with our rules in it': async (world, job) => {
    await world.ok(job, 'place');
    world.git(job, 'add', '--force', '.claude/.gitignore');
    world.commit(job);
  },
};

for (const [how, take] of Object.entries(TAKEN)) {
  test(`where the .gitignore is ${how}, info/exclude hides the link until no worktree needs it`, async (t) => {
    const { world, project, job } = await placedJob(t);
    const other = world.worktree(project, 'other');
    const exclude = '\ufeff# mine\r\n*.bak\r\n';
    write(project, { '.git/info/exclude': exclude });
    for (const worktree of [job, other]) await take(world, worktree);
    const look = () => [read(job, '.claude/.gitignore'), world.changes(job)];
    const before = look();

    for (const worktree of [job, other]) await world.ok(worktree, 'place');
    assert.equal(rulesOf(project, '.git/info/exclude').filter((rule) => rule === '!/.claude/skills/').length, 1);
    await world.ok(other, 'unplace');
    assert.deepEqual(look(), before);

    await world.ok(job, 'unplace');
    assert.deepEqual([look(), read(project, '.git/info/exclude')], [before, exclude]);
  });
}

test("gc takes a removed worktree's rules out of info/exclude, and the root gets no .gitignore", async (t) => {
  const { world, project, job } = await placedJob(t);
  const exclude = read(project, '.git/info/exclude');
  world.commit(job);
  await world.ok(job, 'place --agent openclaw');
  assert.deepEqual([existsSync(join(job, '.gitignore')), rulesOf(job, '.ignore')], [false, ['/skills']]);

  world.git(project, 'worktree', 'remove', job);
  await world.ok(project, 'gc');

  assert.equal(read(project, '.git/info/exclude'), exclude);
});

test("a .ignore of the project's own is left alone, and the one above it takes our rule", async (t) => {
  const { world, job } = await placedJob(t);
  world.commit(job, { '.claude/.ignore': 'drafts\n' });
  await world.ok(job, 'place');
  assert.deepEqual([rulesOf(job, '.ignore'), world.changes(job)], [['/.claude/skills'], '']);
});

test('an info/exclude that is a link is not written through, and the lines that place asks for are enough', async (t) => {
  const { world, project, job } = await placedJob(t);
  world.commit(job, { '.claude/.gitignore': '' });
  write(project, { '.git/info/exclude': { link: join(write(world.user, { shared: '' }), 'shared') } });

  await world.fails(job, 'place', /info\/exclude is a link.* add \/\.claude\/skills and \/\.claude\/\.ignore to it/);
  assert.deepEqual([read(world.user, 'shared'), world.changes(job)], ['', '']);

  write(world.user, { shared: '/.claude/skills\n/.claude/.ignore\n' });
  await world.ok(job, 'place');
  assert.equal(world.changes(job), '');
});

test('a tracked .gitignore that un-ignores the link fails place, naming the rule, and leaves nothing behind', async (t) => {
  const { world, project, job } = await placedJob(t);
  const exclude = read(project, '.git/info/exclude');
  world.commit(job, { '.claude/.gitignore': '*.log\n!skills\n' });

  await world.fails(job, 'place', /\.claude\/\.gitignore:2: !skills/);

  assert.deepEqual([readdirSync(join(job, '.claude')), read(project, '.git/info/exclude')], [['.gitignore'], exclude]);
  assert.equal(JSON.parse((await world.run(job, 'status --json')).stdout).placed, false);
});

test('a rule that un-ignores a link later is a problem in status, and place takes the link out', async (t) => {
  const { world, job } = await placedJob(t);
  world.commit(job);
  await world.ok(job, 'place');
  appendFileSync(join(job, '.claude/.gitignore'), '!skills\n');

  const { status, stdout } = await world.run(job, 'status');
  assert.equal(status, 1);
  assert.match(stdout, /hiding +BROKEN[\s\S]*\.gitignore:\d+: !skills/);
  await world.fails(job, 'place', /cannot be hidden/);
  assert.equal(world.changes(job), '');
});

test("the user's lines in our .gitignore stay, even once an editor has saved it with a BOM and CRLF", async (t) => {
  const { world, job } = await placedJob(t);
  world.commit(job);
  await world.ok(job, 'place');
  write(job, { '.claude/.gitignore': `\ufeff${read(job, '.claude/.gitignore')}*.log\n`.replaceAll('\n', '\r\n') });

  await world.ok(job, 'place');
  assert.equal(world.changes(job), '');
  await world.ok(job, 'unplace');
  assert.equal(read(job, '.claude/.gitignore'), '\ufeff*.log\r\n');
});

test('any rules go into any ignore file and come out again, and the rest stays', () => {
  const line = fc.stringMatching(/^[ -~\xe9]*$/).filter((text) => !text.includes('skillmount'));
  const rule = fc.string({ unit: 'grapheme', minLength: 1 }).map((name) => `/${name}`);
  const property = fc.property(fc.array(line), fc.array(rule, { minLength: 1 }), fc.array(rule), (lines, a, b) => {
    const text = lines.map((one) => `${one}\n`).join('');
    assert.deepEqual(rulesIn(withRules(withRules(text, b), a)), a);
    assert.equal(withRules(withRules(text, a) + text, []), text + text);
  });
  fc.assert(property, { seed: 1 });
});

test(
  'after one user places under umask 077 in a shared repository, git works for another',
  needs('root'),
  async (t) => {
    const { world, project } = await placedJob(t);
    world.commit(project, { '.claude/.gitignore': '' });
    execFileSync(
      'sh',
      ['-c', 'rm -r .git/info && chgrp -R 4242 . && chmod -R g+rwX,o= . && find . -type d -exec chmod g+s {} +'],
      { cwd: project },
    );

    const script = ['-c', 'umask 077; exec "$@"', 'sh', process.execPath, BIN, 'place', '--agent', 'claude-code', 'pi'];
    assert.equal((await world.start('sh', script, { cwd: project }).done).status, 0);

    write(world.dir, { 'other.gitconfig': '[safe]\ndirectory = *\n' });
    const asOther = { cwd: project, uid: 4242, gid: 4242, env: { GIT_CONFIG_GLOBAL: world.path('other.gitconfig') } };
    const { status, stdout, stderr } = await world.start('git', ['status', '--porcelain', '-uall'], asOther).done;
    assert.deepEqual([status, stdout, stderr], [0, '', '']);
    assert.equal((await world.start('git', ['clean', '-fdxq'], asOther).done).status, 0);
  },
);

test("once the repository has moved, the user's rules still apply, and the links stay hidden", async (t) => {
  const { world, project, job } = await placedJob(t);
  write(world.user, { '.config/git/ignore': '.env\n' });
  for (const worktree of [project, job]) await world.ok(worktree, 'place');
  const moved = world.path('moved');
  renameSync(project, moved);
  assert.match((await world.run(world.dir, 'doctor')).stdout, /job: its repository is no longer[\s\S]*worktree repair/);
  assert.match((await world.ok(moved, 'place --all')).stderr, /skipped .*job, .*git worktree repair/);

  world.git(moved, 'worktree', 'repair');
  assert.equal(world.changes(job), '?? notes.txt');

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
