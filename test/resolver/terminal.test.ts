import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { test } from 'node:test';
import { shellCommand } from '../../support/text.ts';
import { httpGit } from '../helpers/git-servers.ts';
import { needs } from '../helpers/needs.ts';
import { BIN, eventually, skills, skillText } from '../helpers/world.ts';
import { bothFiles, names, setUp } from './pinned.ts';

/** Runs the command in a terminal of 80 columns, which stays open and shows the exit code. */
function onTerminal(world, cwd, args) {
  const options = { cwd, env: world.env, encoding: 'utf8' };
  const tmux = (...words) =>
    spawnSync('tmux', ['-u', '-f', '/dev/null', '-S', world.path('tmux'), ...words], options).stdout;
  const command = shellCommand([process.execPath, BIN, ...args.split(' ')]);
  tmux('new-session', '-d', '-x', '80', '-y', '30', 'sh', '-c', `${command}; echo "exit $?"; read _`);
  world.onCleanup(() => tmux('kill-server'));
  const screen = () => tmux('capture-pane', '-p');
  return {
    type: (...keys) => tmux('send-keys', ...keys),
    shows: (pattern) =>
      eventually(() => [screen()].find((text) => pattern.test(text)), `the terminal shows ${pattern}`),
  };
}

test('the picker narrows by name or description, and pins what was ticked', needs('tmux'), async (t) => {
  const sheets = '---\nname: xlsx\ndescription: "Spreadsheets \\e[2J"\n---\n';
  const twin = { 'old/skills/docx/SKILL.md': skillText('docx', 'old') };
  const { world, project } = setUp(t, { ...skills('pdf', 'docx'), ...twin, 'skills/xlsx/SKILL.md': sheets });
  const terminal = onTerminal(world, project, 'add acme/skills');
  await terminal.shows(/Which of these 3 skills\?[\s\S]*docx[\s\S]*pdf[\s\S]*xlsx/);
  terminal.type('Tab', 'spread');
  assert.doesNotMatch(await terminal.shows(/spread[\s\S]*xlsx \(Spreadsheets \\u001b\[2J\)/), /pdf/);
  terminal.type('Tab', 'Enter');
  const screen = await terminal.shows(/exit 0/);
  assert.deepEqual(names(project), ['docx', 'xlsx']);
  assert.equal(screen.match(/is also called/g).length, 1);
});

test('the picker prefers a match by name to one by description', needs('tmux'), async (t) => {
  const brag = '---\nname: brag\ndescription: Lists each git commit\n---\n';
  const { world, project } = setUp(t, { ...skills('git-commit', 'pdf'), 'skills/brag/SKILL.md': brag });
  const terminal = onTerminal(world, project, 'add acme/skills');
  await terminal.shows(/Which of these 3 skills/);
  terminal.type('git commit');
  await terminal.shows(/git commit[\s\S]*1 match/);
  terminal.type('Tab', 'Enter');
  await terminal.shows(/exit 0/);
  assert.deepEqual(names(project), ['git-commit']);
});

test('leaving the picker changes nothing', needs('tmux'), async (t) => {
  const { world, project } = setUp(t);
  const terminal = onTerminal(world, project, 'add acme/skills');
  await terminal.shows(/Which of these/);
  terminal.type('Tab', 'C-c');
  await terminal.shows(/exit 130/);
  assert.deepEqual(bothFiles(project), [false, false]);
});

test("git's questions get lines of their own", needs('tmux'), async (t) => {
  const { world, project } = setUp(t);
  world.repo('tools', skills('pdf'));
  const { host } = await httpGit(world, { auth: 'me:sesame', filter: false });
  const terminal = onTerminal(world, project, `add http://${host}/tools`);
  await terminal.shows(/^Fetching http:.*tools\nUsername for/);
  terminal.type('me', 'Enter');
  await terminal.shows(/^Password for/m);
  terminal.type('sesame', 'Enter');
  assert.doesNotMatch(await terminal.shows(/^pinned +pdf[\s\S]*exit 0/m), /sesame/);
});

test('a long fetch shows its progress, which the result replaces', needs('tmux'), async (t) => {
  const noise = Array.from({ length: 20 }, (_, at) => [`skills/pdf/${at}.bin`, randomBytes(50_000)]);
  const { world, project } = setUp(t, { ...skills('pdf'), ...Object.fromEntries(noise) });
  // The second half of the pack waits until the progress has been seen.
  const seen = new EventTarget();
  const hold = { after: 500_000, until: once(seen, 'progress') };
  const { url } = await httpGit(world, { hold });
  const terminal = onTerminal(world, project, `add ${url}/github/acme/skills.git`);
  await terminal.shows(/^Receiving objects: +\d+% \(\d+\/21\)/m);
  seen.dispatchEvent(new Event('progress'));
  assert.doesNotMatch(await terminal.shows(/^pinned +pdf[\s\S]*exit 0/m), /Receiving/);
});

test('a plugin that runs something is pinned only after a yes', needs('tmux'), async (t) => {
  const plugin = { name: 'kit', mcpServers: { db: { command: 'serve-db' } } };
  for (const [answer, status] of [
    ['Enter', 1],
    ['y', 0],
  ]) {
    const { world, project } = setUp(t, { '.claude-plugin/plugin.json': JSON.stringify(plugin) });
    const terminal = onTerminal(world, project, 'add acme/skills --plugin kit');
    await terminal.shows(/MCP server db: serve-db[\s\S]*Pin kit/);
    terminal.type(answer);
    await terminal.shows(new RegExp(`exit ${status}`));
    assert.equal(bothFiles(project).every(Boolean), status === 0);
  }
});
