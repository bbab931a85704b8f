import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createWorld, read, skillText } from '../helpers/world.ts';

const fetched = ({ skills }) => skills.flatMap(({ name, fetched }) => (fetched ? name : []));

test("a bare repository gives the pins of its HEAD's branch, its own folders among them", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  world.git(project, 'switch', '-qc', 'trunk');
  world.commit(project, { 'own/notes/SKILL.md': skillText('notes') });
  await world.ok(project, 'add ./own --all');
  world.commit(project);
  world.git(world.dir, 'clone', '-q', '--mirror', project, 'mirror.git');
  const fetch = (args, home) =>
    world.json(world.path('mirror.git'), args, { env: { SKILLMOUNT_HOME: world.path(home) } });
  assert.deepEqual(fetched(await fetch('fetch', 'one')), ['docx', 'notes', 'pdf']);
  assert.deepEqual(fetched(await fetch('fetch --base main', 'two')), ['docx', 'pdf']);
  assert.equal((await fetch('export --format tar ../set.tar', 'two')).skills.length, 3);
});

test('--lock - reads standard input, as it was saved, and refuses an empty one', async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const piped = (input, args) => {
    const running = world.launch(world.dir, `${args} --lock -`, { env: { SKILLMOUNT_HOME: world.path('cold') } });
    running.child.stdin.end(input);
    return running.done;
  };
  const lock = read(project, '.skillmount.lock.yaml');
  const { stdout } = await piped(`\ufeff${lock.replaceAll('\n', '\r\n')}`, 'fetch --json');
  assert.deepEqual(fetched(JSON.parse(stdout)), ['docx', 'pdf']);
  await piped(lock, 'export --format dir out');
  assert.equal(read(world.dir, 'out/pdf/SKILL.md'), skillText('pdf'));
  assert.match((await piped('', 'fetch')).stderr, /the piped lock is empty/);
});
