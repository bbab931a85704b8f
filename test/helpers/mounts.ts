import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BIN, createWorld, eventually, NODE_PREFIX, ROOT, write } from './world.ts';

/**
 * A mount namespace of the test's own, so that nothing is ever mounted on the machine itself. Whatever is still mounted
 * below the world's folder is unmounted at the end, which also ends davfs2 and rclone.
 */
export async function mountNamespace(world) {
  const holder = world.start('unshare', ['-m', 'sh', '-c', 'echo ready; exec sleep 3600']);
  await eventually(() => holder.stdout.includes('ready'), 'the namespace exists');
  const { pid } = holder.child;
  const inside = {
    start: (cwd, argv, options) =>
      world.start('nsenter', ['-m', '-t', String(pid), 'env', '-C', cwd, ...argv], options),
    sh: (cwd, script, options) => inside.start(cwd, ['sh', '-c', script], options).done,
    skillmount: (cwd, args, options) => inside.start(cwd, [process.execPath, BIN, ...args.split(' ')], options).done,
    /** The mount table's lines for this world. */
    mounts: () =>
      readFileSync(`/proc/${pid}/mounts`, 'utf8')
        .split('\n')
        .filter((line) => line.split(' ')[1]?.startsWith(world.dir)),
  };
  world.onCleanup(async () => {
    for (const line of inside.mounts().reverse()) {
      await inside.start('/', ['umount', '-i', '-l', line.split(' ')[1].replaceAll('\\040', ' ')]).done;
    }
  });
  return inside;
}

/** A home whose path is awkward in a mount table, an option list, a unit file and a shell. */
const AWKWARD_HOME = "it's my, 100% home";
const NOBODY = 65534;

const MACHINE = ['root', 'namespaces', 'ip', 'ps', 'setpriv'];
/** For `needs`: what a machine takes to mount by each method. */
export const METHOD_NEEDS = {
  bind: MACHINE,
  davfs2: [...MACHINE, '/dev/fuse', 'mount.davfs'],
  rclone: [...MACHINE, '/dev/fuse', 'rclone', 'fusermount3'],
  all: [...MACHINE, '/dev/fuse', 'mount.davfs', 'rclone', 'fusermount3'],
};

/**
 * A world with mounts, a loopback and processes of its own. So the default port is free, mount tools leave nothing in
 * the machine's /run and /var, and whatever was started in the background ends with the test.
 */
export async function createMachine(t) {
  const world = createWorld(t);
  const home = world.path(AWKWARD_HOME);
  world.env.SKILLMOUNT_HOME = home;
  Object.assign(world, { home, store: join(home, 'store/v1') });
  const init = `set -e; ip link set lo up; mount -t tmpfs -o mode=755 run /run; mount -t tmpfs -o mode=755 cache /var/cache
    mount -t tmpfs -o mode=1777 leases /var/tmp
    echo ready; sleep 3600 & wait`;
  const holder = world.start('unshare', ['-m', '-n', '-p', '--kill-child', '--mount-proc', 'sh', '-c', init], {
    env: { PATH: `${world.env.PATH}:/usr/sbin:/sbin` },
  });
  world.onCleanup(() => holder.stop('SIGKILL'));
  await eventually(() => holder.stdout.includes('ready'), 'the namespaces exist');
  const proc = `/proc/${holder.child.pid}`;
  const enter = ['-m', '-n', '-t', String(holder.child.pid), `--pid=${proc}/ns/pid_for_children`];

  const start = (uid, cwd, argv, options) => {
    const become = uid ? ['setpriv', `--reuid=${uid}`, `--regid=${uid}`, '--clear-groups'] : [];
    return world.start('nsenter', [...enter, ...become, 'env', '-C', cwd, ...argv], options);
  };
  // Every command of this world now runs on the machine.
  world.launch = (cwd, args, { as = 0, ...options } = {}) => {
    const command = as
      ? [world.path('opt/node/bin/node'), world.path('opt/dist/cli/main.cjs')]
      : [process.execPath, BIN];
    return start(as, cwd, [...command, ...(Array.isArray(args) ? args : args.split(' '))], options);
  };

  /** One user's shell on the machine. Any user but root needs `user` to have been called. */
  const session = (as) => {
    const sh = (script, ...args) => start(as, world.dir, ['sh', '-c', script, 'sh', ...args]).done;
    return {
      run: (args, options) => world.run(world.dir, args, { as, ...options }),
      ok: (args, options) => world.ok(world.dir, args, { as, ...options }),
      json: (args, options) => world.json(world.dir, args, { as, ...options }),
      fails: (args, pattern, options) => world.fails(world.dir, args, pattern, { as, ...options }),
      sh,
      /** The output of a script that must succeed. */
      async out(script, ...args) {
        const { status, stdout, stderr } = await sh(script, ...args);
        assert.equal(status, 0, `${script}\n${stderr}`);
        return stdout;
      },
    };
  };

  const root = session(0);
  /** Every process on the machine, as `<pid> <arguments>`. */
  const processes = async () => (await root.out('ps -e -ww -o pid= -o args=')).trim().split(/\n\s*/);
  return {
    ...root,
    world,
    home,
    mountPoint: join(home, 'mnt'),
    /** The mount table's lines for mount points in this world. */
    mounts: () =>
      readFileSync(`${proc}/mounts`, 'utf8')
        .split('\n')
        .filter((line) => line.split(' ')[1]?.startsWith(world.dir) && line.split(' ')[1].endsWith('/mnt')),
    processes,
    /** Sends a signal to the one process whose arguments match, and waits for it to end if that is what it asks. */
    async signal(pattern, signal = 'KILL') {
      const matching = async () => (await processes()).filter((line) => pattern.test(line));
      const found = await matching();
      assert.equal(found.length, 1, `${pattern} matches ${found}`);
      await root.out(`kill -${signal} ${Number.parseInt(found[0], 10)}`);
      if (['KILL', 'TERM'].includes(signal)) await eventually(async () => (await matching()).length === 0);
    },
    /** Gives the world to a user who is not root, with this sudoers rule, and opens that user's shell. */
    async user(rule = 'ALL=(root) NOPASSWD: ALL') {
      write(world.dir, { sudoers: `Defaults !fqdn\nnobody ${rule}\n`, 'opt/node/.keep': '', 'opt/dist/.keep': '' });
      // The checkout and Node may be in a folder that only root can enter.
      await root.out(
        `set -e; chown -R ${NOBODY} .; chown 0:0 sudoers; chmod 440 sudoers; mount --bind sudoers /etc/sudoers
        mount --bind "$1" opt/node; mount --bind "$2" opt/dist`,
        NODE_PREFIX,
        join(ROOT, 'dist'),
      );
      // It is udev that opens FUSE to users, and a build machine may have none. So this machine gets its own node.
      await root.out('[ ! -e /dev/fuse ] || { mknod -m 666 /run/fuse c 10 229 && mount --bind /run/fuse /dev/fuse; }');
      return session(NOBODY);
    },
    session,
  };
}

/** The environment in which the command finds these scripts in place of the system's tools. */
export function withTools(world, scripts) {
  const files = Object.entries(scripts).map(([name, executable]) => [name, { executable }]);
  return { PATH: `${write(world.path('bin'), Object.fromEntries(files))}:${world.env.PATH}` };
}

/** As `withTools`, and the command believes that it runs on macOS. */
export function asMacOs(world, scripts) {
  write(world.dir, { 'macos.cjs': "Object.defineProperty(process, 'platform', { value: 'darwin' });\n" });
  return { ...withTools(world, scripts), NODE_OPTIONS: `--require ${world.path('macos.cjs')}` };
}
