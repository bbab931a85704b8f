import assert from 'node:assert/strict';
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createWorld, ROOT, read, write } from '../helpers/world.ts';

test('a warm place, status or hook loads three files, and no parser or server', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  write(world.user, { '.config/skillmount/config.yaml': 'agents: [claude-code]\n' });
  await world.ok(project, 'place');
  write(world.dir, {
    'trace.cjs': `process.on('exit', () => console.error(Object.keys(require.cache).slice(1).join('\\n')));`,
  });

  for (const command of ['place', 'status', 'hook run']) {
    const { stderr } = await world.ok(project, command, { env: { NODE_OPTIONS: `-r ${world.path('trace.cjs')}` } });
    const files = stderr.trim().split('\n');
    assert.equal(files.length, 3, stderr);
    const packages = files.flatMap((file) => read(file).match(/(?<=^\/\/ .*node_modules\/)[^/]+/gm) ?? []);
    assert.deepEqual([...new Set(packages)].sort(), ['commander', 'fastest-levenshtein']);
  }
});

test('what was kept of the settings and of the base gives way to an edit and to a new commit', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const placed = async () => (await world.json(project, 'place')).links.map(({ path }) => path);
  const asksGit = async () => /git cat-file/.test((await world.ok(project, 'place --verbose')).stderr);
  write(world.user, { '.config/skillmount/config.yaml': 'agents: [claude-code]\n' });
  assert.deepEqual(await placed(), ['.claude/skills']);
  assert.equal(await asksGit(), false);

  write(world.user, { '.config/skillmount/config.yaml': 'agents: [pi]\n' });
  assert.deepEqual(await placed(), ['.claude/skills', '.pi/skills']);

  await world.ok(project, 'remove pdf --no-place');
  world.commit(project);
  assert.equal(await asksGit(), true);
  assert.deepEqual(readdirSync(join(project, '.pi/skills')), ['docx']);
});

test('a token in the settings is never copied into the home', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  write(world.user, { '.config/skillmount/config.yaml': 'site_tokens:\n  skills.example.test: hunter2\n' });

  await world.ok(project, 'list');

  const parsed = join(world.home, 'parsed');
  for (const name of readdirSync(parsed)) assert.doesNotMatch(read(parsed, name), /hunter2/);
});

test('a link in the place of a parsed lock is replaced, and never written through', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(project, 'list');
  const parsed = join(world.home, 'parsed');
  write(world.dir, { 'notes.txt': 'mine' });
  for (const name of readdirSync(parsed)) write(parsed, { [name]: { link: world.path('notes.txt') } });

  await world.ok(project, 'list');

  assert.equal(read(world.dir, 'notes.txt'), 'mine');
});

test('what one build parsed is not read by another build of the same version, nor by the source', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  await world.ok(project, 'list');
  const other = world.path('other');
  for (const file of world.git(ROOT, '-c', 'safe.directory=*', 'ls-files', '-co', '--exclude-standard').split('\n'))
    if (!file.startsWith('test/')) cpSync(join(ROOT, file), join(other, file));
  write(other, {
    node_modules: { link: join(ROOT, 'node_modules') },
    'cli/main.ts': `${read(ROOT, 'cli/main.ts')}\nprocess.title = 'other';\n`,
  });
  const node = async (...args) => {
    const { status, stderr } = await world.start(process.execPath, args, { cwd: other }).done;
    assert.equal(status, 0, stderr);
    return readdirSync(join(world.home, 'parsed')).length;
  };
  const list = (...command) => node(...command, '-C', project, 'list');
  await node('--import', 'tsx', 'scripts/build.ts');

  const ours = await list(join(ROOT, 'dist/cli/main.cjs'));
  assert.equal(await list(join(ROOT, 'dist/cli/main.cjs')), ours);
  const theirs = await list('dist/cli/main.cjs');
  assert.ok(theirs > ours);
  assert.ok((await list('--import', 'tsx', 'cli/main.ts')) > theirs);
});
