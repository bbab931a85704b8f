// The real hook managers, with the system's git and with one that has hooks in its config.
import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { hookProblem } from '../helpers/hooks.ts';
import { needs } from '../helpers/needs.ts';
import { createWorld, read, skills, write } from '../helpers/world.ts';
import { TOOLS, TOOLS_BIN } from '../neighbours/tools.ts';

const CONDA = join(TOOLS, '../.conda/bin');
const NEEDS = existsSync(CONDA) ? needs('namespaces') : { skip: 'needs test/neighbours/.conda, which .ci/run makes' };
const THEIRS = 'touch "$HOME/ran"';

/** Each has a post-merge hook of the project's. */
const MANAGERS = {
  'no manager': { files: { '.git/hooks/post-merge': { executable: `#!/bin/sh\n${THEIRS}\n` } }, install: ['true'] },
  husky: { files: { '.husky/post-merge': `${THEIRS}\n` }, install: [join(TOOLS_BIN, 'husky')] },
  lefthook: {
    files: {
      'lefthook.yml': `post-merge:\n  jobs:\n    - run: ${THEIRS}\npost-checkout:\n  jobs:\n    - run: 'true'\n`,
    },
    install: [join(TOOLS_BIN, 'lefthook'), 'install', '--force'],
  },
  'pre-commit': {
    files: {
      '.pre-commit-config.yaml': `default_install_hook_types: [post-merge, post-checkout]
repos:
- repo: local
  hooks:
  - { id: theirs, name: theirs, language: system, entry: sh -c '${THEIRS}', always_run: true, stages: [post-merge] }\n`,
    },
    install: [join(CONDA, 'pre-commit'), 'install'],
  },
};

const placed = (worktree) => readdirSync(join(worktree, '.claude/skills')).join(' ');

/** A clone whose origin has gone on to drop docx. */
async function setUp(t, manager, isNewGit) {
  const world = createWorld(t);
  if (isNewGit) world.env.PATH = `${write(world.path('bin'), { git: { link: join(CONDA, 'git') } })}:${world.env.PATH}`;
  const { project: origin } = await world.project(skills('docx', 'pdf', 'xlsx'));
  world.commit(origin, manager.files);
  world.git(world.dir, 'clone', '-q', origin, 'clone');
  const clone = write(world.path('clone'), manager.files);
  await world.ok(origin, 'remove docx');
  world.commit(origin);
  const offline = async (cwd, ...command) => {
    const { status, stdout, stderr } = await world.start('unshare', ['-rn', ...command], { cwd }).done;
    assert.equal(status, 0, stdout + stderr);
    assert.doesNotMatch(stdout + stderr, /skillmount: /);
  };
  return { world, origin, clone, offline };
}

for (const isNewGit of [false, true]) {
  describe(isNewGit ? 'hooks in the config' : 'hooks in files', NEEDS, () => {
    for (const [name, manager] of Object.entries(MANAGERS)) {
      for (const isFirst of isNewGit || name === 'no manager' ? [true] : [true, false]) {
        test(`with ${name}, installed ${isFirst ? 'before' : 'after'} ours and again, both run`, async (t) => {
          const { world, clone, offline } = await setUp(t, manager, isNewGit);
          const job = world.path('job');
          if (isFirst) await offline(clone, ...manager.install);
          await world.ok(clone, 'hook install');
          await offline(clone, ...manager.install);

          await offline(clone, 'git', 'worktree', 'add', '-qb', 'job', job);
          assert.equal(placed(job), 'docx pdf xlsx');
          assert.equal(await hookProblem(world, job), undefined);
          await offline(job, ...manager.install);
          await offline(clone, 'git', 'pull', '-q');
          assert.deepEqual([placed(clone), existsSync(join(world.user, 'ran'))], ['pdf xlsx', true]);
          await offline(job, 'git', 'merge', '-q', 'main');
          assert.equal(placed(job), 'pdf xlsx');
          assert.deepEqual([world.changes(clone), world.changes(job)], ['', '']);
          assert.equal(await hookProblem(world, clone), undefined);

          await world.ok(clone, 'hook uninstall');
          await offline(clone, 'git', 'worktree', 'add', '-q', '../later');
          assert.ok(!existsSync(world.path('later/.claude')));
          assert.deepEqual([world.changes(clone), world.changes(job)], ['', '']);
          assert.doesNotMatch(read(clone, '.git/config') + read(clone, '.git/info/exclude'), /skillmount.hook/);
        });
      }
    }

    test('a rebase and a commit of the pins place, and any other commit does not', async (t) => {
      const { world, origin, clone } = await setUp(t, MANAGERS['no manager'], isNewGit);
      await world.ok(clone, 'hook install');
      world.commit(clone, { 'work.txt': 'x' });
      world.git(clone, 'pull', '-q', '--rebase');
      assert.equal(placed(clone), 'pdf xlsx');

      await world.ok(origin, 'remove xlsx');
      const pins = ['.skillmount.yaml', '.skillmount.lock.yaml'].map((file) => [file, read(origin, file)]);
      world.commit(clone, Object.fromEntries(pins));
      assert.equal(placed(clone), 'pdf');

      await world.ok(clone, 'unplace');
      world.commit(clone, { 'work.txt': 'y' });
      assert.ok(!existsSync(join(clone, '.claude/skills')));
    });
  });
}

test("with an older git, doctor fails until the user's own lefthook rc has our line", NEEDS, async (t) => {
  const { lefthook } = MANAGERS;
  const rc = `\ufeffrc: '"\${XDG_CONFIG_HOME:-$HOME/.config}/lefthookrc"' # ours\r\n`;
  const files = { 'lefthook.yml': rc + lefthook.files['lefthook.yml'] };
  const { world, clone, offline } = await setUp(t, { files }, false);
  await world.ok(clone, 'hook install');
  const { message, hint } = await hookProblem(world, clone);
  assert.match(message, /lefthook's next install drops/);

  write(world.user, { '.config/lefthookrc': `${hint.split('rc file: ')[1]}\n` });
  await offline(clone, ...lefthook.install);
  assert.equal(await hookProblem(world, clone), undefined);
  await offline(clone, 'git', 'pull', '-q');
  assert.equal(placed(clone), 'pdf xlsx');
});

test(
  'with hooks in the config, a tracked hooks folder is no obstacle, and an older git is noticed',
  NEEDS,
  async (t) => {
    const files = { 'tools/dispatch': { executable: '#!/bin/sh\nbasename "$0" > "$HOME/ran"\n' } };
    const { world, clone } = await setUp(t, { files: { ...files, 'tools/post-checkout': { link: 'dispatch' } } }, true);
    world.git(clone, 'config', 'core.hooksPath', 'tools');
    for (const _ of ['once', 'twice']) await world.ok(clone, 'hook install');

    assert.equal(placed(world.worktree(clone, 'job')), 'docx pdf xlsx');
    assert.deepEqual([read(world.user, 'ran'), world.changes(clone)], ['post-checkout\n', '']);
    assert.match((await hookProblem(world, clone, { PATH: process.env.PATH })).message, /does not run skillmount/);
  },
);
