import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { read, write } from '../helpers/world.ts';
import { compare } from './compare.ts';

/** Debian's pygit2 is for Debian's Python, which need not be the first on PATH. */
const PYTHON = ['python3', '/usr/bin/python3'].find((one) => spawnSync(one, ['-c', 'import pygit2']).status === 0);
const LOG_HOOK = 'git diff --cached --name-only >> ../hook.log';

/** Commits all that git offers, and gives what the pre-commit hook saw. */
async function commitAll({ run, world, project }) {
  write(project, { 'notes.md': `${world.git(project, 'rev-parse', 'HEAD')}\n` });
  rmSync(world.path('hook.log'), { force: true });
  await run('git add --all');
  await run('git commit -q -m notes');
  return read(world.path('hook.log'));
}

compare("husky's hook runs and sees the same files", {
  files: { '.husky/pre-commit': `${LOG_HOOK}\n` },
  prepare: ({ run }) => run('husky'),
  observe: commitAll,
  expected: /^notes\.md\n$/,
});

compare("lefthook's hook runs and sees the same files", {
  files: { 'lefthook.yml': `pre-commit:\n  commands:\n    log:\n      run: ${LOG_HOOK}\n` },
  prepare: ({ run }) => run('lefthook install'),
  observe: commitAll,
  expected: /^notes\.md\n$/,
});

compare('git-lfs stores and restores a file, and its hooks stay', {
  files: { '.gitattributes': '*.bin filter=lfs -text\n' },
  requires: ['git-lfs'],
  prepare: ({ run }) => run('git lfs install --local'),
  async observe({ run, project }) {
    write(project, { 'model.bin': 'weights\n' });
    await run('git add --all');
    await run('git commit -q --allow-empty -m model');
    rmSync(join(project, 'model.bin'));
    await run('git checkout -q HEAD -- model.bin');
    // This fails if a hook of its own has been changed.
    await run('git lfs update');
    return (await run('git show HEAD:model.bin')) + read(project, 'model.bin') + (await run('git ls-files'));
  },
  expected: /^version https:\/\/git-lfs.*\nweights\n/s,
});

compare('libgit2 sees the same status', {
  prepare: ({ project }) => write(project, { 'new.md': 'new\n' }),
  requires: PYTHON ? [] : ['pygit2'],
  observe: ({ run }) => run([PYTHON, '-c', 'import pygit2; print(*pygit2.Repository(".").status())']),
  expected: /^new\.md\n$/,
});
