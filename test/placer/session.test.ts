import assert from 'node:assert/strict';
import { existsSync, readdirSync, readlinkSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { needs } from '../helpers/needs.ts';
import { BIN, createWorld, eventually, read, skillText, write } from '../helpers/world.ts';

const FILE = '.claude/settings.local.json';
const skillsIn = (worktree) => readdirSync(join(worktree, '.claude/skills'));
const hookIn = (worktree) => JSON.parse(read(worktree, FILE)).hooks?.SessionStart[0].hooks[0].command;

async function placedProject(t, flags = []) {
  const world = createWorld(t);
  const { project, upstream } = await world.project();
  await world.ok(project, ['place', ...flags]);
  return { world, project, upstream, hook: hookIn(project) };
}

/** Moves the base on from another worktree, as a pull does. */
async function pull(world, project, command = 'remove docx', files = {}) {
  const other = world.worktree(project, 'teammate');
  if (command) await world.ok(other, `${command} --no-place`);
  world.git(project, 'merge', '-q', '--ff-only', world.commit(other, files));
}

/** Runs a hook as Claude Code does, but without skillmount's variables. The agent ends with it, unless `pid` is given. */
async function start(world, cwd, hook, { source = 'startup', pid, env } = {}) {
  const running = world.start('/bin/sh', ['-c', `export CLAUDE_PID=${pid ?? '$$'}; ${hook}`], {
    cwd,
    env: { SKILLMOUNT_HOME: undefined, CLAUDECODE: '1', ...env },
  });
  running.child.stdin.on('error', () => {}).end(JSON.stringify({ source }));
  const { status, stdout, stderr } = await running.done;
  assert.deepEqual([status, stderr], [0, '']);
  const { systemMessage, hookSpecificOutput } = JSON.parse(stdout || '{}');
  return { said: systemMessage, reload: hookSpecificOutput?.reloadSkills ?? false };
}

test('a session gets the pins that a pull has brought, and the first own skill beside them', async (t) => {
  const { world, project, hook } = await placedProject(t, ['--agent', 'claude-code,github-copilot']);
  await pull(world, project, 'remove docx', { '.claude/skills/mine/SKILL.md': skillText('mine') });

  assert.deepEqual(await start(world, project, hook), { said: undefined, reload: true });

  assert.deepEqual(skillsIn(project), ['mine', 'pdf']);
  assert.equal(world.changes(project), '');
});

test('a session places a worktree that nobody placed, but not after unplace or --no-follow', async (t) => {
  const { world, project, hook } = await placedProject(t);
  const [fresh, unplaced, job] = ['fresh', 'unplaced', 'job'].map((name) => world.worktree(project, name));
  await world.ok(unplaced, 'unplace');
  await world.ok(job, 'place --no-follow');
  await pull(world, project);

  for (const worktree of [fresh, unplaced, job]) await start(world, worktree, hook);

  assert.deepEqual([skillsIn(fresh), skillsIn(job), hookIn(job)], [['pdf'], ['docx', 'pdf'], undefined]);
  assert.ok(!existsSync(join(unplaced, '.claude')));
});

test('a resumed conversation keeps its skills, and is told that they are old', async (t) => {
  const { world, project, hook } = await placedProject(t);
  assert.equal((await start(world, project, hook, { source: 'resume' })).said, undefined);
  await pull(world, project);

  const { said } = await start(world, project, hook, { source: 'resume' });

  assert.match(said, /out of date.*this conversation began with them.*skillmount place/);
  assert.deepEqual(skillsIn(project), ['docx', 'pdf']);
});

test('skills do not change under an agent that is still running in the worktree', async (t) => {
  const { world, project, hook } = await placedProject(t);
  const agent = world.start('sleep', ['600']);
  await start(world, project, hook, { pid: agent.child.pid });
  await pull(world, project);

  assert.match((await start(world, project, hook)).said, /another agent is running/);
  assert.deepEqual(skillsIn(project), ['docx', 'pdf']);

  await agent.stop();
  await start(world, project, hook);
  assert.deepEqual(skillsIn(project), ['pdf']);
});

test('an agent under exec counts as running', needs('bwrap', 'namespaces'), async (t) => {
  const { world, project, hook } = await placedProject(t);
  const agent = world.launch(project, ['exec', '--', 'sh', '-c', 'echo ready; cat']);
  await eventually(() => agent.stdout.includes('ready'));
  await pull(world, project);

  assert.match((await start(world, project, hook)).said, /another agent is running/);
  assert.deepEqual(skillsIn(project), ['docx', 'pdf']);

  agent.child.stdin.end();
  await agent.done;
  await start(world, project, hook);
  assert.deepEqual(skillsIn(project), ['pdf']);
});

test('a repository that has moved still follows', async (t) => {
  const { world, project, hook } = await placedProject(t);
  await pull(world, project);
  renameSync(project, world.path('moved'));

  await start(world, world.path('moved'), hook);

  assert.deepEqual(skillsIn(world.path('moved')), ['pdf']);
});

test('a session keeps a trial', async (t) => {
  const { world, project, hook } = await placedProject(t);
  await world.ok(project, 'remove docx');

  await start(world, project, hook);

  assert.deepEqual(skillsIn(project), ['pdf']);
});

test('a failure is shown, and the session starts with the skills that it had', async (t) => {
  const { world, project, hook } = await placedProject(t);
  await pull(world, project, null, { '.skillmount.yaml': 'skills: [' });

  const { said, reload } = await start(world, project, hook);

  assert.match(said, /^skillmount: the skills may be old or missing: .*\.skillmount\.yaml.*run: skillmount place$/s);
  assert.deepEqual([reload, skillsIn(project)], [false, ['docx', 'pdf']]);
});

test('the hook does nothing under another agent, or where the home is absent', async (t) => {
  const { world, project, hook } = await placedProject(t);
  await pull(world, project);
  const link = readlinkSync(join(project, '.claude/skills'));
  const nothing = { said: undefined, reload: false };

  assert.deepEqual(await start(world, project, hook, { env: { CLAUDECODE: undefined } }), nothing);
  assert.deepEqual(await start(world, project, hook.replace(world.home, world.path('absent'))), nothing);

  assert.equal(readlinkSync(join(project, '.claude/skills')), link);
  assert.ok(!existsSync(world.path('absent')));
});

test("the hook's paths stay text, and it does nothing once they lead nowhere", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();
  const odd = write(world.path(`it's "$(touch pwned)" \`touch pwned\` \\ *\n;é`), {});
  const [bin, env] = [join(odd, 'skillmount'), { SKILLMOUNT_HOME: join(odd, 'home') }];
  symlinkSync(BIN, bin);
  const run = (command) => world.start(process.execPath, [bin, command], { cwd: project, env }).done;
  assert.equal((await run('place')).status, 0);
  const hook = hookIn(project);
  await pull(world, project);

  assert.deepEqual(await start(world, project, hook), { said: undefined, reload: true });
  assert.deepEqual([skillsIn(project), world.changes(project)], [['pdf'], '']);

  write(project, { [FILE]: JSON.stringify(JSON.parse(read(project, FILE))) });
  assert.equal((await run('unplace')).status, 0);
  assert.ok(!existsSync(join(project, FILE)));
  rmSync(bin);
  assert.deepEqual(await start(world, project, hook, { env: { PATH: odd } }), { said: undefined, reload: false });
});

test("pi's extension is hidden, and goes with --no-follow", async (t) => {
  const world = createWorld(t);
  const { project } = await world.project();

  await world.ok(project, 'place --agent pi');
  assert.match(read(project, '.pi/extensions/skillmount/index.ts'), /session_start/);
  assert.equal(world.changes(project), '');

  await world.ok(project, 'place --no-follow');
  assert.ok(!existsSync(join(project, '.pi/extensions')));
});
