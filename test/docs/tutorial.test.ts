import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { BIN, createWorld, eventually, ROOT, read, skills, write } from '../helpers/world.ts';

const SHARE = 'http://127.0.0.1:4918';

test('each command of the tutorial succeeds and prints what the page shows', async (t) => {
  const world = createWorld(t);
  world.upstream('anthropics/skills', skills('pdf', 'docx'));
  const bin = write(world.path('bin'), { skillmount: { executable: `#!/bin/sh\nexec node '${BIN}' "$@"\n` } });
  const practice = write(world.path('practice'), {});
  const env = { PATH: `${bin}:${process.env.PATH}` };
  const shell = world.start('sh', [], { cwd: practice, env });
  const steps = stepsOf(read(ROOT, 'docs/tutorial.md'));
  assert.ok(steps.length > 20);

  let share = SHARE;
  for (const { command, shown } of steps) {
    let printed = '';
    if (command === 'skillmount serve') {
      // This is the second terminal. It takes a free port, since the default one may be in use.
      const server = world.launch(practice, 'serve --listen 127.0.0.1:0');
      await eventually(() => server.stdout.includes('Sign in'));
      [share] = /http:\S+/.exec(server.stdout);
      printed = server.stdout.replaceAll(share, SHARE);
    } else {
      printed = await type(shell, command.replaceAll(SHARE, share));
    }
    assert.match(printed, patternOf(shown), `${command}\n${printed}`);
  }
  assert.deepEqual(readdirSync(practice), []);
});

/** The commands in the page's `console` blocks, each with the lines that are shown under it. */
function stepsOf(page) {
  return Array.from(page.matchAll(/^```console\n(.*?)^```/gms))
    .flatMap(([, block]) => block.split(/^\$ /m).slice(1))
    .map((step) => ({ command: step.split('\n')[0], shown: step.slice(step.indexOf('\n') + 1) }));
}

/** Runs a command, which must succeed, in the one shell that keeps the reader's folder and variables. */
async function type(shell, command) {
  shell.stdout = '';
  shell.child.stdin.write(`{ ${command}; } 2>&1 </dev/null; echo "<exit $?>"\n`);
  const [, printed, status] = await eventually(() => /^(.*)<exit (\d+)>\n$/s.exec(shell.stdout), command);
  assert.equal(status, '0', `${command}\n${printed}`);
  return printed;
}

/** Matches exactly the text that is shown, where `…` stands for any text. */
function patternOf(shown) {
  const parts = shown.split(/(?<=^|\n)…\n|…/).map((part) => part.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'));
  return new RegExp(`^${parts.join('.*')}$`, 's');
}
