// The product as users get it: from a fresh clone, a tarball or a git URL. npm needs its registry, or its cache.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createWorld, eventually, ROOT, read, skills, skillText, write } from '../helpers/world.ts';

const npmEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_(package|lifecycle|config_local)|NODE_TEST)/.test(name)),
  ),
  npm_config_prefer_offline: 'true',
};

/** A repository of the checkout as it is now, without what git ignores. */
function freshClone(world) {
  const clone = world.path('clone');
  for (const file of world
    .git(ROOT, '-c', 'safe.directory=*', 'ls-files', '--cached', '--others', '--exclude-standard')
    .split('\n')) {
    if (existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(clone, file));
  }
  return world.repo('clone', {});
}

async function succeeds(running) {
  const { status, stdout, stderr } = await running.done;
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

/** Runs the README's walkthrough with the command that is installed under `prefix`. */
async function runWalkthrough(world, prefix) {
  const blocks = Array.from(read(ROOT, 'README.md').matchAll(/```sh\n([\s\S]*?)```/g), ([, block]) => block);
  const script = `${blocks[1]}${blocks[2]}git worktree add -q ../job`;
  const env = { PATH: `${join(prefix, 'bin')}:${process.env.PATH}` };
  world.upstream('anthropics/skills', skills('pdf', 'docx', 'xlsx'));
  await succeeds(world.start('sh', ['-ec', script], { cwd: world.repo('project'), env }));
  assert.deepEqual(readdirSync(world.path('job/.claude/skills')), ['pdf']);
  assert.equal(world.changes(world.path('job')), '');

  const server = world.start('skillmount', ['serve', '--json', '--no-auth', '--listen', '127.0.0.1:0'], { env });
  await eventually(() => server.stdout.includes('\n'));
  const [set] = readdirSync(join(world.store, 'sets'));
  assert.equal(
    await (await fetch(`${JSON.parse(server.stdout).url}/sets/${set}/pdf/SKILL.md`)).text(),
    skillText('pdf'),
  );
}

function checkContents(installed) {
  const files = readdirSync(installed, { recursive: true });
  const bytes = files.reduce((sum, file) => sum + statSync(join(installed, file)).blocks * 512, 0);
  assert.ok(bytes <= 10_000_000, `${bytes} bytes`);
  assert.deepEqual(
    readdirSync(installed).filter((name) => !name.endsWith('.md')),
    ['.dockerignore', 'Containerfile', 'LICENSE', 'dist', 'docs', 'examples', 'package.json', 'schemas'],
  );
  const code = files.filter((file) => /^dist.*js$/.test(file)).map((file) => read(installed, file));
  const notices = read(installed, 'dist/LICENSES.txt').split(/^-{80}\n/m);
  for (const name of ['chokidar', 'express', 'isomorphic-git', 'lru-cache', 'pino', 'prom-client', 'webdav-server'])
    assert.match(notices.find((notice) => notice.startsWith(`${name} `)) ?? '', /copyright|public domain/i, name);
  // A mark of our own code, of a dependency of both entries, and of one that only the command has.
  for (const mark of ['SkillmountError = class', 'process_cpu_user_seconds_total', 'commander.unknownOption'])
    assert.equal(code.filter((text) => text.includes(mark)).length, 1, mark);
}

test('on a fresh clone npm start does the main job, and what it packs does so too', async (t) => {
  const world = createWorld(t);
  const clone = freshClone(world);

  const started = world.start('npm', ['start'], { cwd: clone, env: npmEnv, detached: true });
  const ended = started.done.then(({ stdout, stderr }) => assert.fail(stdout + stderr));
  await Promise.race([
    ended,
    new Promise((resolve) => started.child.stdout.on('data', () => /http:\/\/127/.test(started.stdout) && resolve())),
  ]);
  ended.catch(() => {});
  const [, placed] = /The skills are at (.*)/.exec(started.stdout);
  assert.deepEqual(readdirSync(placed), readdirSync(join(ROOT, 'examples/skills')));
  const [[url], [token]] = [/http:\/\/127[\d.:]+/.exec(started.stdout), /^[0-9a-f]{48}$/m.exec(started.stdout)];
  assert.equal((await fetch(`${url}/-/`, { headers: { authorization: `Bearer ${token}` } })).status, 200);
  const repeated = await world.start(
    join(placed, 'flaky-test/scripts/repeat.sh'),
    ['4', 'sh', '-c', 'rm flag || { touch flag; false; }'],
    { env: { TMPDIR: world.dir } },
  ).done;
  assert.match(repeated.stdout, /^2 of 4 runs failed\n.*\na fix needs 7 clean runs/);
  process.kill(-started.child.pid, 'SIGINT');
  await eventually(() => !existsSync(join(placed, '../../..')), 'the scratch folder is removed');

  await succeeds(world.start('npm', ['pack', '--pack-destination', world.dir], { cwd: clone, env: npmEnv }));
  const tarball = world.path(readdirSync(world.dir).find((name) => name.endsWith('.tgz')));
  await succeeds(
    world.start('npm', ['install', '--global', '--prefix', world.path('prefix'), tarball], { env: npmEnv }),
  );
  await runWalkthrough(world, world.path('prefix'));
  checkContents(world.path('prefix/lib/node_modules/skillmount'));

  // The library loads from there, and its types hold under strict checking with none of our dependencies at hand.
  const consumer = write(world.path('prefix/lib'), {
    'use.mts': `import { status, type Status } from 'skillmount';\nconst result: Status = await status({ cwd: '../../job' });\nconsole.log(result.skills.length);\n// @ts-expect-error\nresult.nothing;\n`,
  });
  const types = [
    '--strict',
    '--module',
    'nodenext',
    '--types',
    'node',
    '--typeRoots',
    join(ROOT, 'node_modules/@types'),
  ];
  await succeeds(world.start(join(ROOT, 'node_modules/.bin/tsc'), [...types, 'use.mts'], { cwd: consumer }));
  assert.equal(await succeeds(world.start(process.execPath, ['use.mjs'], { cwd: consumer })), '1\n');
});

test("the README's install line gives a command that does the main job", async (t) => {
  const world = createWorld(t);
  const env = { ...npmEnv, npm_config_prefix: world.path('prefix') };

  await succeeds(world.start('sh', ['-c', 'npm ci && npm install --global .'], { cwd: freshClone(world), env }));

  await runWalkthrough(world, world.path('prefix'));
});

test('installed from a git URL, it does the main job', async (t) => {
  const world = createWorld(t);
  const url = `git+file://${freshClone(world)}`;
  const app = write(world.path('app'), { 'package.json': '{}', bin: { link: 'node_modules/.bin' } });

  await succeeds(world.start('npm', ['install', url], { cwd: app, env: npmEnv }));

  await runWalkthrough(world, app);
});
