import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import * as library from '../../dist/lib/library/index.js';
import { createWorld, ROOT, read, skillText } from '../helpers/world.ts';

test('one process places many worktrees at once, fetching once, and serves what it placed', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const jobs = Array.from({ length: 12 }, (_, at) => world.worktree(project, `job${at}`));
  const events = [];
  const common = { env: world.env, home: world.path('empty-home'), onProgress: (event) => events.push(event) };

  const placements = await Promise.all([...jobs, jobs[0]].map((cwd) => library.place({ ...common, cwd })));

  assert.equal(new Set(placements.map(({ set }) => set)).size, 1);
  assert.deepEqual(
    events
      .filter(({ detail, code }) => !detail && code !== 'waiting')
      .map(({ type, name, source }) => `${type} ${name ?? source}`),
    ['fetch acme/skills', 'cached docx', 'cached pdf'],
  );
  for (const cwd of jobs) assert.equal((await library.status({ ...common, cwd })).ok, true);
  assert.equal((await library.fetch({ ...common, cwd: project })).set, placements[0].set);

  const share = await library.serve({ ...common, listen: '127.0.0.1:0' });
  world.onCleanup(share.close);
  const headers = { authorization: `Bearer ${(await library.token(common)).token}` };
  const response = await fetch(`${share.url}/sets/${placements[0].set.slice(7)}/pdf/SKILL.md`, { headers });
  assert.equal(await response.text(), skillText('pdf'));

  await Promise.all(jobs.map((cwd) => library.unplace({ ...common, cwd })));
  assert.doesNotMatch(read(project, '.git/config'), /includeIf/);
  assert.deepEqual((await library.verify({ ...common, cwd: project })).checked, { skills: 2, sets: 1 });
  assert.deepEqual((await library.gc({ ...common, olderThan: '0' })).sets, [placements[0].set]);
});

test('a failure is a SkillmountError with a code and a hint', async (t) => {
  const world = createWorld(t);
  await assert.rejects(library.place({ cwd: world.dir, env: world.env }), (error) => {
    assert.ok(error instanceof library.SkillmountError);
    assert.deepEqual([error.code, error.hint.includes('-C')], ['not-found', true]);
    return true;
  });
});

test('a call that would act on the wrong folder, for no agent or on part of a command is refused', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const here = { cwd: project, env: world.env };
  for (const call of [
    () => library.unplace(project),
    () => library.status(pathToFileURL(project)),
    () => library.place({ ...here, agents: [] }),
    () => library.exec({ ...here, command: 'true' }),
  ]) {
    await assert.rejects(call, { code: 'usage' });
  }
  assert.ok(!existsSync(join(project, '.claude')));
});

test('an abort ends a fetch that hangs, with its reason, and leaves nothing behind', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const silent = createServer().listen(0, '127.0.0.1');
  await once(silent, 'listening');
  world.onCleanup(() => silent.close());
  world.git(
    world.dir,
    'config',
    '--global',
    `url.git://127.0.0.1:${silent.address().port}/.insteadOf`,
    'https://github.com/acme/',
  );
  const [controller, home, reason] = [new AbortController(), world.path('empty-home'), new Error('enough')];

  const placing = assert.rejects(
    library.place({ cwd: project, env: world.env, home, signal: controller.signal }),
    reason,
  );
  const [connection] = await once(silent, 'connection');
  controller.abort(reason);

  await Promise.all([placing, once(connection.resume(), 'close')]);
  assert.ok(!existsSync(join(project, '.claude')));
  assert.deepEqual(readdirSync(join(home, 'store/claims')), []);
});

test('the example orchestrator runs, and the library prints nothing of its own', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();

  const example = [join(ROOT, 'examples/orchestrator.mjs'), 'ls', '.claude/skills/'];
  const { status, stdout, stderr } = await world.start(process.execPath, example, { cwd: project }).done;

  assert.deepEqual([status, stderr], [0, '']);
  const jobs = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  assert.deepEqual(
    jobs.map((job) => [job.intact, job.stdout]),
    Array(3).fill([true, 'docx\npdf\n']),
  );
  assert.equal(world.git(project, 'worktree', 'list').split('\n').length, 1);
});
