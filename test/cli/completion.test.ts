import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { needs } from '../helpers/needs.ts';
import { BIN, createWorld, eventually, write } from '../helpers/world.ts';

const SHELLS = {
  // Twice, as when a start-up file is read again.
  bash: [
    'bash --norc',
    `. /usr/share/bash-completion/bash_completion${'; eval "$(skillmount completion bash)"'.repeat(2)}`,
  ],
  zsh: ['zsh -f', 'bindkey -e; autoload compinit; compinit -uD; source <(skillmount completion zsh)'],
  fish: ['fish --no-config', 'set fish_autosuggestion_enabled 0; skillmount completion fish | source'],
};

for (const [shell, [start, setUp]] of Object.entries(SHELLS)) {
  test(`Tab completes in ${shell}`, needs('tmux', shell), async (t) => {
    const world = createWorld(t);
    const { project } = await world.project();
    write(world.dir, { 'bin/skillmount': { link: BIN } });
    const env = { ...world.env, PATH: `${world.path('bin')}:${world.env.PATH}` };
    const tmux = (...words) =>
      spawnSync('tmux', ['-f', '/dev/null', '-S', world.path('tmux'), ...words], {
        cwd: project,
        env,
        encoding: 'utf8',
      });
    const shows = (text) =>
      eventually(() => tmux('capture-pane', '-p').stdout.includes(text), `${shell} shows ${text}`);
    tmux('new-session', '-d', '-x', '200', ...start.split(' '));
    world.onCleanup(() => tmux('kill-server'));
    tmux('send-keys', `${setUp}; printf 'is %s\\n' ready`, 'Enter');
    await shows('is ready');
    assert.doesNotMatch(tmux('capture-pane', '-p').stdout, /readonly|not found|no such/i);

    for (const [typed, rest] of [
      ['unpl', 'ace'],
      ['place --prev', 'iew'],
      ['export --format o', 'ci'],
      ['place --agent pi claude-c', 'ode'],
      ['remove pdf do', 'cx'],
      ['fetch --lock READ', 'ME.md'],
    ]) {
      tmux('send-keys', 'C-u', `skillmount ${typed}`, 'Tab');
      await shows(`skillmount ${typed}${rest}`);
    }
    tmux('send-keys', 'C-u', 'skillmount verif --json', ...Array(7).fill('Left'), 'Tab');
    await shows('skillmount verify ');
  });
}

test('the candidates follow the words before the cursor', async (t) => {
  const world = createWorld(t);
  await world.project();
  const [nothingElse, paths] = [':4', ':0'];

  for (const [line, ...expected] of [
    ['comp', 'completion', nothingElse],
    ['hook r', nothingElse],
    ['--json hook u', 'uninstall', nothingElse],
    ['list -', '--help', '-C', '--json', '--verbose', '--version', nothingElse],
    ['export --format=t', 'tar', nothingElse],
    ['export --format tar ', paths],
    ['completion f', 'fish', nothingElse],
    ['completion fish ', nothingElse],
    ['-C ', paths],
    ['-C project update --dry-run ', 'docx', 'pdf', nothingElse],
    ['-C project diff --skill ', 'docx', 'pdf', nothingElse],
    ['-C project add acme/skills --skill ', nothingElse],
    ['update ', nothingElse],
    ['place --base ', nothingElse],
    ['exec --agent pi -- cat -', paths],
  ]) {
    const { stdout, stderr } = await world.ok(world.dir, `complete -- ${line}`);
    assert.deepEqual([stdout.match(/^\S+/gm).sort(), stderr], [expected.sort(), ''], line);
  }
});

test('a script is printed for PowerShell, and an unknown shell is refused', async (t) => {
  const world = createWorld(t);
  assert.match((await world.ok(world.dir, 'completion powershell')).stdout, /Register-ArgumentCompleter/);
  await world.fails(world.dir, 'completion tcsh', /bash, zsh, fish, powershell/, { status: 2 });
});
