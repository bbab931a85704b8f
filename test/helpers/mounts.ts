import { readFileSync } from 'node:fs';
import { BIN, eventually } from './world.ts';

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
