// No service manager runs in a test. Stand-ins start what the file says, and systemd's own tools read the unit.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { DOMParser } from '@xmldom/xmldom';
import { asMacOs, createMachine, METHOD_NEEDS, withTools } from '../helpers/mounts.ts';
import { needs } from '../helpers/needs.ts';
import { BIN, createWorld, read, write } from '../helpers/world.ts';

const UNIT = '.config/systemd/user/skillmount.service';
const NO_MANAGER = '#!/bin/sh\necho Failed to connect to bus >&2; exit 1\n';

const SYSTEMCTL = `#!/bin/sh
echo "$*" >> "$HOME/calls"
case $2 in
enable) eval "set -- $(sed -n 's/^ExecStart=//p' "$HOME/${UNIT}")"
  "$@" >/dev/null 2>&1 & echo $! > "$HOME/pid" ;;
disable) pid=$(cat "$HOME/pid") && rm "$HOME/pid" && while kill "$pid"; do sleep 0.05; done ;;
esac
`;

test('systemd reads the unit back word for word', needs('systemd-analyze'), async (t) => {
  const world = createWorld(t);
  const odd = world.path('a b%h$HOME"\'\\;');
  const env = { ...withTools(world, { systemctl: NO_MANAGER }), SKILLMOUNT_HOME: odd };
  const args = ['service', 'install', '--listen', 'share.sock', '--allow-host', odd];
  const { stderr } = await world.ok(world.dir, args, { env });
  assert.match(
    stderr,
    /not started: Failed to connect to bus; .* run: systemctl --user enable --now skillmount.service/,
  );

  const verify = (env) =>
    world.start('systemd-analyze', ['--user', '--man=no', 'verify', join(world.user, UNIT)], {
      env: { XDG_RUNTIME_DIR: world.dir, ...env },
    }).done;
  assert.deepEqual(await verify(), { status: 0, signal: null, stdout: '', stderr: '' });
  const dump = (await verify({ SYSTEMD_LOG_LEVEL: 'debug' })).stdout;
  assert.ok(dump.includes(`Environment: SKILLMOUNT_HOME=${odd}\n`), dump);
  // The dump is quoted for a shell, and systemd turns $$ into $ only as it starts the program.
  const words = await world.start('sh', ['-c', `printf '%s\\n' ${/Command Line: (.*)/.exec(dump)[1]}`]).done;
  const serve = ['serve', '--listen', world.path('share.sock'), '--allow-host', odd];
  assert.deepEqual(words.stdout.replace('$$', '$').trim().split('\n'), [process.execPath, BIN, ...serve]);
});

test('install refuses what serve would, and writes no unit', async (t) => {
  const world = createWorld(t);
  const env = withTools(world, { systemctl: NO_MANAGER });
  for (const [flags, message, status] of [
    ['--listen foo', /no port/, 2],
    ['--pull github.com/*', /not a prefix/, 2],
    ['--max-size lots', /size/, 2],
    ['--from nowhere', /not a URL/, 2],
    ['--public-url ftp://x', /--public-url/, 2],
    ['--tls-cert nope', /both a certificate and a key/, 2],
    ['--tls-cert nope --tls-key nope', /cannot use nope/, 1],
  ]) {
    await world.fails(world.dir, `service install ${flags}`, message, { env, status });
  }
  assert.ok(!existsSync(join(world.user, UNIT)));
});

test("a team's share is installed with its options, and its token is kept off the command line", async (t) => {
  const world = createWorld(t);
  const env = { ...withTools(world, { systemctl: NO_MANAGER }), SKILLMOUNT_SECRETS: 'keys', https_proxy: 'proxy:3128' };
  const flags = '--pull a.org b.org --from https://:hush@c.org --public-url https://d.org/x --max-size 5G';
  await world.ok(world.dir, `service install ${flags}`, { env });
  const unit = read(world.user, UNIT).replaceAll('"', '');
  assert.match(
    unit,
    / --pull a.org --pull b.org --from https:\/\/c.org --public-url https:\/\/d.org\/x --max-size 5G\n/,
  );
  for (const line of ['SKILLMOUNT_TOKEN=hush', `SKILLMOUNT_SECRETS=${world.path('keys')}`, 'https_proxy=proxy:3128'])
    assert.ok(unit.includes(`Environment=${line}\n`), line);
  assert.equal(statSync(join(world.user, UNIT)).mode & 0o777, 0o600);
});

test('a unit that skillmount did not write is neither replaced nor removed', async (t) => {
  const world = createWorld(t);
  write(world.user, { [UNIT]: '[Service]\nExecStart=/bin/true\n' });
  const env = withTools(world, { systemctl: NO_MANAGER });
  for (const verb of ['install', 'uninstall'])
    await world.fails(world.dir, `service ${verb}`, /did not create/, { env });
  assert.equal(read(world.user, UNIT), '[Service]\nExecStart=/bin/true\n');
});

test('the launchd agent is XML that holds absolute paths', async (t) => {
  const world = createWorld(t);
  const launchctl = `#!/bin/sh\necho "$*" >> "$HOME/calls"; [ $1 != bootstrap ] || { echo refused >&2; exit 5; }\n`;
  const env = { ...asMacOs(world, { launchctl }), SKILLMOUNT_HOME: world.path('R&D <home>') };
  await world.fails(world.dir, 'service install', /did not start: refused/, {
    env: { ...env, SKILLMOUNT_TIMEOUT: '1' },
  });

  const file = join(world.user, 'Library/LaunchAgents/skillmount.serve.plist');
  const plist = new DOMParser({ onError: assert.fail }).parseFromString(readFileSync(file, 'utf8'), 'text/xml');
  const strings = Array.from(plist.getElementsByTagName('string'), (node) => node.textContent);
  const command = [process.execPath, BIN, 'serve', '--listen', '127.0.0.1:4918'];
  assert.deepEqual(strings.slice(0, 7), ['skillmount.serve', ...command, env.SKILLMOUNT_HOME]);
  assert.ok(read(world.user, 'calls').includes(`bootstrap gui/${process.getuid()} ${file}\n`));
  assert.equal((await world.json(world.dir, 'service uninstall', { env })).removed, true);
  assert.ok(!existsSync(file));
});

test('a second install on macOS waits until launchd has let the old share go', async (t) => {
  const world = createWorld(t);
  // As launchd does, bootout returns at once, and bootstrap fails until the old share has gone.
  const launchctl = `#!/bin/sh
cd "$HOME"
case $1 in
bootout) [ -e pid ] && echo 3 > refusals ;;
bootstrap)
  if [ -e pid ]; then
    left=$(cat refusals); echo $((left - 1)) > refusals
    [ $left = 0 ] || { echo 'Bootstrap failed: 5: Input/output error' >&2; exit 5; }
    kill $(cat pid); while [ -e "$SKILLMOUNT_HOME/../first.sock" ]; do sleep 0.05; done
  fi
  socket=$(grep -o '/[^>]*[.]sock' "$3")
  '${process.execPath}' '${BIN}' serve --listen "$socket" >/dev/null 2>&1 & echo $! > pid ;;
esac
`;
  const env = asMacOs(world, { launchctl });
  world.onCleanup(() => process.kill(Number(read(world.user, 'pid')), 'SIGKILL'));
  for (const socket of ['first.sock', 'second.sock']) {
    const { url } = await world.json(world.dir, `service install --listen ${socket}`, { env });
    assert.equal(url, `unix:${world.path(socket)}`);
  }
});

describe('the service', { ...needs(...METHOD_NEEDS.rclone), concurrency: 2 }, () => {
  async function withSystemd(t) {
    const machine = await createMachine(t);
    Object.assign(machine.world.env, withTools(machine.world, { systemctl: SYSTEMCTL }));
    const shares = async () => (await machine.processes()).filter((line) => / serve /.test(line));
    return { ...machine, shares, file: join(machine.world.user, UNIT) };
  }

  test('starts the share, restarts it when installed again, and is removed', async (t) => {
    const { json, shares, file } = await withSystemd(t);
    assert.deepEqual(await json('service install'), { manager: 'systemd', file, url: 'http://127.0.0.1:4918' });
    assert.equal((await json('service install --listen 127.0.0.1:4919')).url, 'http://127.0.0.1:4919');
    assert.equal((await shares()).length, 1);
    assert.equal((await json('service uninstall')).removed, true);
    assert.deepEqual(await shares(), []);
    assert.ok(!existsSync(file));
    assert.equal((await json('service uninstall')).removed, false);
  });

  test('takes over from the share that mount started, and outlives the mount', async (t) => {
    const { json, ok, shares, world } = await withSystemd(t);
    const { url } = await json('mount --method rclone --listen 127.0.0.1:0');
    assert.equal((await json('service install')).url, url);
    assert.equal((await json('mount')).changed, false);
    await ok('unmount');
    assert.deepEqual((await shares()).map(Number.parseFloat), [Number(read(world.user, 'pid'))]);
  });

  test('is stopped, with the flag to pass, if its port is taken', async (t) => {
    const { fails, world } = await withSystemd(t);
    await world.serve(['--listen', '127.0.0.1:4918'], { env: { SKILLMOUNT_HOME: world.path('other') } });
    await fails('service install', /did not start\nhint: .*--listen.*journalctl/, { env: { SKILLMOUNT_TIMEOUT: '1' } });
    assert.match(read(world.user, 'calls'), /disable --now skillmount.service\n$/);
  });
});
