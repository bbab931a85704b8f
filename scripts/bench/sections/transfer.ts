// Copying a set from another machine, as a container with an empty cache does.
import { join } from 'node:path';
import { removeTree } from '../../../support/files.ts';
import { checkInstalled, type Source } from '../corpus.ts';
import { LINK, overLink } from '../delay.ts';
import { type Command, exec, newUser, SKILLMOUNT } from '../lab.ts';
import { type Bench, SIZES } from '../measure.ts';
import { NGINX, newHost, publish, RCLONE, SHARE, start } from '../servers.ts';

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

const shallowClone: Copier = (url) => ({ command: ['git', 'clone', '--depth=1', url, 'clone'], into: 'clone/skills' });

export async function transfer({ corpus, race }: Bench): Promise<void> {
  const host = await newHost();
  const sets = { small: await publish(host, corpus.small), large: await publish(host, corpus.large) };
  const share = await start(SHARE, host);
  const nginx = NGINX.skip ? undefined : await start(NGINX, host);

  for (const size of SIZES) {
    const lanes = [
      { name: SHARE.name, copier: fetchFrom, url: share.url },
      { name: 'rclone copy', copier: rcloneCopy, url: nginx?.url ?? '', skip: NGINX.skip ?? RCLONE.skip },
      { name: 'shallow clone', copier: shallowClone, url: corpus[size].url },
    ];
    for (const isFar of [false, true]) {
      const sides = lanes.map(({ copier, url, ...side }) => {
        const copyFrom = (url: string) => copy(copier(url, sets[size]), host.token, corpus[size]);
        return { ...side, sample: () => (isFar ? overLink(url, copyFrom) : copyFrom(url)) };
      });
      const where = isFar ? `at ${LINK.roundTrip} ms and ${LINK.megabits} Mbit/s` : 'on loopback';
      await race({ work: `cold fetch --from ${where}, ${size}`, sides, seconds: 4 });
    }
  }
  await Promise.all([share.stop(), nginx?.stop()]);
}

async function copy({ command, into }: ReturnType<Copier>, token: string, source: Source): Promise<number> {
  const { env } = newUser({ SKILLMOUNT_TOKEN: token });
  const { ms } = await exec({ cwd: env.HOME, env }, command);
  checkInstalled(join(env.HOME, into), source.skills);
  removeTree(env.HOME);
  return ms;
}
