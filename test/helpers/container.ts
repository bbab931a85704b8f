// Containers without an engine: bubblewrap, started as root as a daemon would be, builds the file system.
import assert from 'node:assert/strict';
import { dirname } from 'node:path';
import { needs, tool } from './needs.ts';
import { BIN, eventually, NODE_PREFIX } from './world.ts';

export const CONTAINERS = needs('root', 'namespaces', 'bwrap', 'setpriv', 'nsenter', 'ip');

/** The system's programs, Node and the built command. No home folder, no git settings, no /dev/fuse. */
const IMAGE = [
  ['--dir', '/etc', '--dir', '/opt/bin'],
  ...['/usr', '/bin', '/lib', '/lib64', '/etc/alternatives'].map((path) => ['--ro-bind-try', path, path]),
  ['--ro-bind', NODE_PREFIX, '/opt/node', '--symlink', '/opt/node/bin/node', '/opt/bin/node'],
  ['--ro-bind', dirname(dirname(BIN)), '/opt/skillmount'],
  ['--symlink', '/opt/skillmount/cli/main.cjs', '/opt/bin/skillmount'],
  ['--dev', '/dev', '--proc', '/proc', '--perms', '1777', '--tmpfs', '/tmp'],
  ['--clearenv', '--setenv', 'PATH', '/opt/bin:/usr/bin:/bin', '--setenv', 'HOME', '/tmp/user'],
].flat();

/**
 * Runs a shell script as another user with no capabilities, in namespaces of its own. `args` are those of `docker run`.
 * The script must succeed, and what it printed is given back. It has no network, unless `network` is one made
 * by {@link createNetwork}.
 */
export async function inContainer(world, args, script, { uid = 4242, network } = {}) {
  const user = `setpriv --reuid ${uid} --regid ${uid} --clear-groups --bounding-set -all --inh-caps -all`.split(' ');
  const bwrap = ['bwrap', '--unshare-pid', '--unshare-ipc', '--die-with-parent', ...IMAGE, ...translate(args)];
  const command = [...bwrap, '--', ...user, 'sh', '-ec', script];
  const running = network ? (await network.attach()).start(command) : world.start('unshare', ['-n', ...command]);
  const { status, stdout, stderr } = await running.done;
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

/** A network namespace for servers, which is joined to each container's by a veth pair. Nothing leads out of it. */
export async function createNetwork(world) {
  const address = '10.49.18.1';
  const host = await networkNamespace(world);
  await host.ip('link add name br0 type bridge', `addr add ${address}/24 dev br0`, 'link set br0 up');
  let last = 1;
  return {
    address,
    start: host.start,
    async attach() {
      const id = ++last;
      const guest = await networkNamespace(world);
      await host.ip(
        `link add name veth${id} type veth peer name eth0 netns ${guest.pid}`,
        `link set veth${id} master br0 up`,
      );
      await guest.ip(`addr add 10.49.18.${id}/24 dev eth0`, 'link set eth0 up');
      return guest;
    },
  };
}

async function networkNamespace(world) {
  const holder = world.start('unshare', ['-n', 'sh', '-c', 'echo ready; exec sleep 3600']);
  await eventually(() => holder.stdout.includes('ready'), 'the namespace exists');
  const { pid } = holder.child;
  const start = (argv) => world.start('nsenter', ['-n', '-t', String(pid), ...argv]);
  const ip = async (...commands) => {
    const batch = start([tool('ip'), '-batch', '-']);
    batch.child.stdin.end(['link set lo up', ...commands, ''].join('\n'));
    const { status, stderr } = await batch.done;
    assert.equal(status, 0, stderr);
  };
  return { pid, start, ip };
}

/** Docker's arguments as bubblewrap's. Like Docker, it mounts the shorter paths first. */
function translate(args) {
  const mounts = [];
  const env = [];
  let workdir = '/tmp';
  for (let at = 0; at < args.length; at += 2) {
    const [flag, value] = args.slice(at);
    if (flag === '--mount') mounts.push(parseMount(value));
    else if (flag === '--env') env.push('--setenv', ...value.split(/=(.*)/s, 2));
    else if (flag === '--workdir') workdir = value;
    else assert.fail(`no simulation of ${flag}`);
  }
  const ordered = mounts.sort((a, b) => a.target.length - b.target.length);
  const mountOf = ({ type, source, target, readonly }) => [
    // Docker makes the folders above a mount 0755, where bubblewrap would make them 0700.
    ...['--dir', dirname(target)],
    ...(type === 'tmpfs' ? ['--tmpfs', target] : [readonly === undefined ? '--bind' : '--ro-bind', source, target]),
  ];
  return [...ordered.flatMap(mountOf), ...env, '--chdir', workdir];
}

function parseMount(csv) {
  const fields = csv.match(/"(?:[^"]|"")*"|[^,]+/g).map((field) => field.replace(/^"|"$/g, '').replaceAll('""', '"'));
  return Object.fromEntries(fields.map((field) => [field.split('=')[0], field.slice(field.indexOf('=') + 1)]));
}
