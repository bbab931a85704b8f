import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createWorld, ROOT, read } from '../helpers/world.ts';

test('every command has help with examples, and is in the reference', async (t) => {
  const world = createWorld(t);
  const { stdout } = await world.ok(world.dir, '--help');
  const commands = Array.from(
    stdout
      .split('Project:')[1]
      .split('Examples:')[0]
      .matchAll(/^ {2}([a-z-]+) /gm),
    ([, name]) => name,
  ).filter((name) => name !== 'help');
  assert.ok(commands.length >= 22, stdout);
  const reference = read(ROOT, 'docs/reference/commands.md');

  for (const command of commands) {
    const help = (await world.ok(world.dir, [command, '--help'])).stdout;
    assert.match(help, new RegExp(`Examples:\\n[\\s\\S]*skillmount (-C \\S+ )?${command}`));
    const row = reference
      .split('\n')
      .filter((line) => line.startsWith(`| \`${command}`))
      .join();
    assert.ok(row, `${command} is not in docs/reference/commands.md`);
    for (const [, flag] of help.split('Global Options')[0].matchAll(/^ {2}(?:-\w, )?(--(?!help)[\w-]+)/gm))
      assert.ok(row.includes(flag), `${command} ${flag}`);
  }
  assert.equal((await world.ok(world.dir, '--version')).stdout.trim(), JSON.parse(read(ROOT, 'package.json')).version);
});

test('a wrong call exits 2, a failure exits 1, and neither prints a result', async (t) => {
  const world = createWorld(t);
  for (const [args, message, status] of [
    ['plaec', /Did you mean place/, 2],
    ['place --nope', /unknown option/, 2],
    ['place extra', /too many arguments/, 2],
    ['place --all --watch', /cannot be used with/, 2],
    ['add', /add needs a source/, 2],
    ['add --skill pdf docx', /add needs a source/, 2],
    ['add acme/skills pdf', /write: --skill pdf/, 2],
    [`fetch --set ${'0'.repeat(64)} --from web.example/skills`, /is not a URL/, 2],
    ['remove', /missing required argument/, 2],
    ['-C /no/such/folder list', /is not a folder/, 2],
    ['list', /not in a git worktree/, 1],
  ]) {
    assert.equal((await world.fails(world.dir, args, message, { status })).stdout, '');
  }
});

test('-C and --json go before or after the command, and with --json an error is JSON too', async (t) => {
  const world = createWorld(t);
  await world.project();
  const before = await world.ok(world.dir, '-C project --json list');
  const after = await world.ok(world.dir, 'list --json -C project');
  assert.deepEqual(
    JSON.parse(before.stdout).skills.map(({ name }) => name),
    ['docx', 'pdf'],
  );
  assert.equal(after.stdout, before.stdout);

  for (const [args, ...expected] of [
    ['list --json', 1, '', 'not-found'],
    ['list --nope --json', 2, '', 'usage'],
    ['--json', 2, '', 'usage'],
  ]) {
    const { status, stdout, stderr } = await world.run(world.dir, args);
    assert.deepEqual([status, stdout, JSON.parse(stderr).error.code], expected);
  }
});

test('a reader that goes away is no crash', async (t) => {
  const world = createWorld(t);
  const running = world.launch((await world.project()).project, 'list');
  running.child.stdout.destroy();
  assert.equal((await running.done).stderr, '');
});
