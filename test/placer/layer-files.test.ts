import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { chmodSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createWorld, eventually, read, skillText, write } from '../helpers/world.ts';

const SKILL = { 'a/SKILL.md': skillText('a'), 'a/scripts/run.py': '' };
const SECRETS = { 'a/.env': 'KEY=1', 'a/.venv/lib/x.py': '', 'a/scripts/token.json': '' };
const CLEAN = ['SKILL.md', 'scripts/run.py'];

/** Places a layer in a new project, and gives the files of its skill `a` with the warnings. */
async function placeLayer(world, layer) {
  const project = world.repo('project');
  const { stderr } = await world.ok(project, ['place', '--skills-from', layer]);
  const placed = join(project, '.claude/skills/a/');
  const files = readdirSync(placed, { recursive: true }).filter((path) => statSync(join(placed, path)).isFile());
  return { files: files.sort(), stderr, placed };
}

test("what a layer's git ignores stays out and is named, but not what it tracks or has yet to", async (t) => {
  const world = createWorld(t);
  write(world.user, { '.config/git/ignore': '.env\n' });
  const layer = world.repo('layer', { ...SKILL, 'a/kept.json': '' });
  write(layer, { ...SECRETS, '.gitignore': '*.json\n', '.git/info/exclude': '.venv/\n', 'a/:new *.md': '' });
  // Walking this would pass the limit on depth.
  write(layer, { [`a/.venv/${'deep/'.repeat(40)}x`]: '' });

  const { files, stderr } = await placeLayer(world, layer);

  assert.deepEqual(files, [':new *.md', 'SKILL.md', 'kept.json', 'scripts/run.py']);
  assert.match(stderr, /a: left out \.env, \.venv, scripts\/token\.json, which git ignores/);
});

for (const [where, prepare] of Object.entries({
  'in no repository': () => {},
  'in a repository': (world) => world.git(world.user, 'init', '-q'),
  'in a repository that git refuses': (world) => write(world.user, { '.git': 'gitdir: nowhere\n' }),
})) {
  test(`.gitignore files count ${where}, as people save them`, async (t) => {
    const world = createWorld(t);
    const layer = write(join(world.user, 'skills'), {
      ...SKILL,
      ...SECRETS,
      '.gitignore': '\uFEFF.env\r\n# Python\r\n.venv/\r\nvenv/\r\n*.json\r\n*.py\r\n',
      'a/scripts/.gitignore': '!run.py\n.gitignore\n',
      'a/venv': { link: write(world.path('venvs/a'), { 'lib.txt': '' }) },
    });
    prepare(world);
    assert.deepEqual((await placeLayer(world, layer)).files, CLEAN);
  });

  for (const rule of ['*', '/skills/']) {
    test(`a layer that ${rule} ignores whole ${where} loses only hidden files and what other rules name`, async (t) => {
      const world = createWorld(t);
      write(world.user, { '.gitignore': `token.json\n${rule}\n` });
      const layer = write(join(world.user, 'skills'), { ...SKILL, ...SECRETS });
      prepare(world);
      assert.deepEqual((await placeLayer(world, layer)).files, CLEAN);
    });
  }
}

test('a skill that is a clone of its own goes by its own rules', async (t) => {
  const world = createWorld(t);
  const layer = world.repo('layer', { '.gitignore': '/a\n' });
  world.repo('layer/a', { 'SKILL.md': skillText('a'), '.gitignore': 'token.json\n' });
  write(layer, { 'a/token.json': '' });
  assert.deepEqual((await placeLayer(world, layer)).files, ['.gitignore', 'SKILL.md']);
});

test('what only its owner can read stays out, through a link too', async (t) => {
  const world = createWorld(t);
  write(world.dir, { 'key.pem': '', 'closed/open.txt': '' });
  const layer = write(world.path('layer'), {
    ...SKILL,
    ...SECRETS,
    'a/group.md': '',
    'a/key': { link: '../../key.pem' },
    'a/open': { link: '../../closed/open.txt' },
  });
  for (const path of ['a/.env', 'a/SKILL.md', 'a/scripts/token.json', '../key.pem'])
    chmodSync(join(layer, path), 0o600);
  for (const path of ['.', 'a/.venv', '../closed']) chmodSync(join(layer, path), 0o700);
  chmodSync(join(layer, 'a/group.md'), 0o640);

  const { files, stderr } = await placeLayer(world, layer);

  assert.deepEqual(files, ['SKILL.md', 'group.md', 'scripts/run.py']);
  assert.match(stderr, /a: left out \.env, \.venv, key, open, scripts\/token\.json, which only the owner can read/);
});

test('a layer made under umask 077 loses only hidden files, and links to private files outside it', async (t) => {
  const world = createWorld(t);
  const mine = write(world.path('mine'), { 'key.pem': '' });
  const layer = write(join(mine, 'layer'), {
    ...SKILL,
    'a/.env': '',
    'a/key': { link: '../../key.pem' },
    'a/shared.md': { link: '../shared.md' },
    'shared.md': '',
  });
  spawnSync('chmod', ['-R', 'go=', mine]);
  assert.deepEqual((await placeLayer(world, layer)).files, [...CLEAN, 'shared.md']);
});

test('a layer whose files are links, as home-manager makes them, is followed', async (t) => {
  const world = createWorld(t);
  const store = write(world.path('nix/store'), {
    'x-SKILL.md': skillText('a'),
    'y-scripts/run.py': { executable: '#!/bin/sh\n' },
    'files/SKILL.md': { link: '../x-SKILL.md' },
  });
  const layer = write(join(world.user, '.config/skills'), {
    'a/SKILL.md': { link: join(store, 'files/SKILL.md') },
    'a/scripts': { link: join(store, 'y-scripts') },
  });

  const { files, stderr, placed } = await placeLayer(world, layer);

  assert.deepEqual(files, CLEAN);
  assert.doesNotMatch(stderr, /left out/);
  assert.equal(statSync(join(placed, 'scripts/run.py')).mode & 0o777, 0o555);
});

test('a link brings in nothing ignored, nothing of the worktree, and nothing that a clone points at outside itself', async (t) => {
  const world = createWorld(t);
  write(world.dir, { 'notes.txt': '' });
  const layer = world.repo('layer', {
    ...SKILL,
    '.gitignore': '.env\n',
    '.env': '',
    'a/cloned': { link: '../../notes.txt' },
    'a/config': { link: '../.git/config' },
    'a/settings': { link: '../.env' },
    'a/up': { link: '..' },
  });
  write(layer, { 'a/mine': { link: '../../notes.txt' }, 'a/readme': { link: '../../project/README.md' } });

  const { files, stderr } = await placeLayer(world, layer);

  assert.deepEqual(files, ['SKILL.md', 'mine', 'scripts/run.py']);
  for (const name of ['cloned', 'config', 'readme', 'settings', 'up']) assert.match(stderr, RegExp(`out .*${name},`));
  write(layer, { 'a/SKILL.md': { link: '../../project/README.md' } });
  const { status, stdout } = await world.run(world.path('project'), 'place');
  assert.equal(status, 1);
  assert.match(stdout, /a\/SKILL\.md, since the link leads into the worktree/);
});

test('a pinned folder keeps the files that a layer would lose', async (t) => {
  const world = createWorld(t);
  const folder = write(world.path('folder'), { ...SKILL, 'a/.env': 'KEY=1', '.gitignore': '.env\n' });
  chmodSync(join(folder, 'a/.env'), 0o600);
  const project = world.repo('project');
  await world.ok(project, ['add', folder]);
  await world.ok(project, 'place --preview');
  assert.equal(read(project, '.claude/skills/a/.env'), 'KEY=1');
});

test('place --watch does not watch an ignored folder until it is ignored no more', async (t) => {
  const world = createWorld(t);
  const project = world.repo('project');
  const layer = write(world.path('layer'), { ...SKILL, 'a/data/x': 'v1', '.gitignore': 'data\n' });
  const watcher = world.launch(project, ['place', '--watch', '--skills-from', layer]);
  await eventually(() => watcher.stdout.includes('\n'));
  const isWatched = (path) => {
    const pattern = `^inotify .* ino:${statSync(join(layer, path)).ino.toString(16)} `;
    return spawnSync('grep', ['-rqs', pattern, `/proc/${watcher.child.pid}/fdinfo`]).status === 0;
  };
  assert.deepEqual(['a/scripts', 'a/data'].map(isWatched), [true, false]);

  write(layer, { '.gitignore': '' });

  await eventually(() => isWatched('a/data') && readdirSync(join(project, '.claude/skills/a')).includes('data'));
});
