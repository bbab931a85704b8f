import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createWorld, write } from '../helpers/world.ts';

test("--verbose shows git's calls, requests and the cache's decisions, and no token", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const { url, token } = await world.serve();
  const env = { SKILLMOUNT_HOME: world.path('client') };
  const from = url.replace('//', `//:${token}@`);

  const { stderr } = await world.ok(project, `place --verbose --from ${from}`, { env });

  for (const line of [/git rev-parse/, /git exited 0/, /cache: set \w+ lacks 2 of 2/, /POST \S+\/-\/bulk answered 200/])
    assert.match(stderr, line);
  assert.ok(!stderr.includes(token));
  assert.match((await world.ok(project, 'place --verbose', { env })).stderr, /lacks 0 of 2/);
  assert.equal((await world.ok(project, 'place', { env })).stderr, '');
});

test('--verbose hides the password in the URL of a source', async (t) => {
  const world = createWorld(t);
  const { url } = await world.serve();

  const { stderr } = await world.run(
    world.repo('project'),
    `add ${url.replace('//', '//me:hunter2@')}/x.git --verbose`,
  );

  assert.match(stderr, /git .* clone /);
  assert.doesNotMatch(stderr, /hunter2/);
});

test('with --json each warning has its code, and each trace is a line of JSON', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  write(world.user, { '.config/skillmount/config.yml': '' });

  const { stderr } = await world.ok(project, 'list --json --verbose');

  const events = stderr.trim().split('\n').map(JSON.parse);
  assert.deepEqual(
    events.flatMap(({ code }) => code ?? []),
    ['settings'],
  );
  assert.ok(events.some(({ trace }) => trace?.startsWith('git ')));
});
