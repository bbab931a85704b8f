// Copying a set from another machine, as a container with an empty cache does.
import { join } from 'node:path';
import { removeTree } from '../../../support/files.ts';
import { checkInstalled, type Source } from '../corpus.ts';
import { behindDelay } from '../delay.ts';
import { type Command, exec, newUser, SKILLMOUNT } from '../lab.ts';
import type { Bench } from '../measure.ts';
import { NGINX, newHost, publish, RCLONE, type Running, SHARE, start } from '../servers.ts';

const ROUND_TRIP = 20;

/** A way to copy a set: the command, and where in its user's HOME the set arrives. */
type Copier = (url: string, set: string) => { command: Command; into: string };

const fetchFrom: Copier = (url, set) => ({
  command: [...SKILLMOUNT, 'fetch', '--from', url, '--set', set],
  into: `skillmount/store/v1/sets/${set}`,
});

/** It verifies nothing, and drops the executable bits. */
const rcloneCopy: Copier = (url, set) => ({
  command: [
    'rclone',
    ...['copy', `:webdav:sets/${set}`, 'copy', '--webdav-url', url],
    ...['--transfers=16', '--checkers=16', '--no-check-dest', '--webdav-pacer-min-sleep=0'],
  ],
  into: 'copy',
});

export async function transfer({ corpus, race }: Bench): Promise<void> {
  const host = await newHost();
  const sets = { small: await publish(host, corpus.small), large: await publish(host, corpus.large) };
  const share = await start(SHARE, host);
  const nginx = NGINX.skip ? undefined : await start(NGINX, host);
  const lanes = [
    { name: SHARE.name, copier: fetchFrom, server: share },
    { name: 'skillmount from nginx', copier: fetchFrom, server: nginx, skip: NGINX.skip },
    { name: 'rclone copy', copier: rcloneCopy, server: nginx, skip: NGINX.skip ?? RCLONE.skip },
  ];

  for (const role of ['small', 'large'] as const) {
    for (const isFar of [false, true]) {
      const sides = lanes.map(({ copier, server, ...side }) => ({
        ...side,
        async sample() {
          const reached = isFar ? await behindDelay(server as Running, ROUND_TRIP) : (server as Running);
          return copy(copier, reached, sets[role], corpus[role]).finally(isFar ? reached.stop : undefined);
        },
      }));
      const work = `cold fetch --from ${isFar ? `at ${ROUND_TRIP} ms` : 'on loopback'}, ${role}`;
      await race({ work, sides, seconds: 4 });
    }
  }
  await Promise.all([share.stop(), nginx?.stop()]);
}

async function copy(copier: Copier, { url, token }: Running, set: string, source: Source): Promise<number> {
  const { env } = newUser({ SKILLMOUNT_TOKEN: token });
  const { command, into } = copier(url, set);
  const { ms } = await exec({ cwd: env.HOME, env }, command);
  checkInstalled(join(env.HOME, into), source.skills);
  removeTree(env.HOME);
  return ms;
}
