import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { read, skillText, write } from '../../helpers/world.ts';
import { createScene, LAYOUTS } from '../compare.ts';

const VERSIONS = { oldest: /version 2\.31\./, newest: /version (2\.[5-9]\d|[3-9])\./ };

/** Each gives a checkout of the project. */
const CHECKOUTS = {
  'a main checkout': (_world, project) => project,
  'a linked worktree': (world, project) => world.worktree(project, 'linked'),
  "a bare repository's worktree"(world, project) {
    world.git(world.dir, 'clone', '-q', '--bare', project, 'bare.git');
    return world.worktree(world.path('bare.git'), 'linked');
  },
  'a submodule'(world, project) {
    const outer = world.repo('outer');
    world.git(outer, '-c', 'protocol.file.allow=always', 'submodule', '-q', 'add', project, 'inner');
    world.commit(outer);
    return join(outer, 'inner');
  },
};

for (const [age, version] of Object.entries(VERSIONS)) {
  for (const [kind, checkOut] of Object.entries(CHECKOUTS)) {
    for (const [layout, files] of Object.entries(LAYOUTS)) {
      test(`the ${age} git sees no placement and keeps its config in ${kind}, with ${layout}`, async (t) => {
        const { world, project, run, skillmount } = await createScene(
          t,
          files,
          join(process.env.INSTALLED, age, 'bin'),
        );
        assert.match(await run('git version'), version);
        const cwd = checkOut(world, project);
        const before = gitFiles(world, ['config', 'config.worktree', 'exclude']);
        const configs = gitFiles(world, ['config', 'config.worktree']);

        await skillmount('place', { cwd });
        assert.equal(read(cwd, '.claude/skills/pdf/SKILL.md'), skillText('pdf'));
        assert.deepEqual(gitFiles(world, ['config', 'config.worktree']), configs);
        write(world.user, { '.config/git/ignore': '.env\n' });
        write(cwd, { '.env': 'KEY=1\n', '.claude/agents/new.md': 'new\n' });
        assert.equal(world.changes(cwd), '?? .claude/agents/new.md');
        write(cwd, { '.env': null, '.claude/agents': null });
        assert.equal(world.changes(world.git(cwd, 'rev-parse', '--show-superproject-working-tree') || cwd), '');
        await skillmount('status', { cwd });

        await skillmount('unplace', { cwd });
        assert.equal(world.git(cwd, 'status', '--porcelain', '--ignored'), '');
        assert.deepEqual(gitFiles(world, ['config', 'config.worktree', 'exclude']), before);
      });
    }
  }
}

/** The content of every file with one of these names, in every repository. */
function gitFiles(world, names) {
  const paths = readdirSync(world.dir, { recursive: true }).filter((path) => names.includes(basename(path)));
  return Object.fromEntries(paths.map((path) => [path, read(world.dir, path)]));
}
