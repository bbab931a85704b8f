// What an agent does as it starts, through each kind of mount. `skillmount mount` makes them all, nginx's too.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { lacking, newUser, type Shell, skillmount } from '../lab.ts';
import { type Bench, type Side, time } from '../measure.ts';
import { type Host, NGINX, newHost, publish, RCLONE, type Running, SHARE, start } from '../servers.ts';

const SKILLS_READ = 100;

/** A way to reach the store. */
interface Route {
  name: string;
  skip?: string;
  open(): Promise<Opened>;
}

interface Opened {
  root: string;
  close(): Promise<unknown>;
}

export async function mounts({ plan, corpus, race }: Bench): Promise<void> {
  const host = await newHost();
  const set = join('sets', await publish(host, corpus.large));
  const expected = agentStart(join(host.store, set));
  const read = async ({ root }: Opened) => {
    const { ms, result } = await time(() => agentStart(join(root, set)));
    assert.deepEqual(result, expected, 'the mount shows other content');
    return ms;
  };

  async function compare(title: string, routes: Route[]): Promise<void> {
    const opened = new Map<Route, Opened>();
    const open = async (route: Route) => {
      await opened.get(route)?.close();
      opened.delete(route);
      const next = await route.open();
      opened.set(route, next);
      return next;
    };
    const sides = (sample: (route: Route) => Promise<number>): Side[] =>
      routes.map((route) => ({ ...route, sample: () => sample(route) }));
    await race({
      work: `an agent's first start, ${title}`,
      sides: sides(async (route) => read(await open(route))),
      rounds: 5,
    });
    const again = sides(async (route) => read(opened.get(route) ?? (await open(route))));
    await race({ work: `an agent's next start, ${title}`, sides: again, rounds: 5, seconds: 1 });
    for (const { close } of opened.values()) await close();
  }

  const share = await start(SHARE, host);
  const nginx = NGINX.skip ? undefined : await start(NGINX, host);
  const skips = {
    bind: plan.noIsolation,
    davfs2: plan.noIsolation ?? lacking('/dev/fuse', 'mount.davfs'),
    rclone: plan.noIsolation ?? lacking('/dev/fuse', 'fusermount3') ?? RCLONE.skip,
  };
  await compare('bind mount', [
    { name: SHARE.name, skip: skips.bind, open: () => bind(host) },
    { name: 'local disk', open: async () => ({ root: host.store, close: async () => {} }) },
  ]);
  for (const method of ['davfs2', 'rclone'] as const) {
    await compare(`${method} mount`, [
      { name: SHARE.name, skip: skips[method], open: () => webdav(method, share) },
      { name: NGINX.name, skip: skips[method] ?? NGINX.skip, open: () => webdav(method, nginx as Running) },
    ]);
  }

  await Promise.all([share.stop(), nginx?.stop()]);
}

/** Lists the skills, and reads the first hundred. */
function agentStart(folder: string): Buffer[] {
  const names = readdirSync(folder).sort().slice(0, SKILLS_READ);
  return names.map((name) => readFileSync(`${folder}/${name}/SKILL.md`));
}

function bind({ shell }: Host): Promise<Opened> {
  return mount(shell, '--method', 'bind');
}

/** As a new user, so that the client has nothing cached. */
function webdav(method: string, { url, token }: Running): Promise<Opened> {
  return mount(newUser({ SKILLMOUNT_TOKEN: token }), '--method', method, '--url', url);
}

async function mount(shell: Shell, ...flags: string[]): Promise<Opened> {
  await skillmount(shell, 'mount', ...flags);
  const root = join(shell.env.SKILLMOUNT_HOME, 'mnt');
  // Unmounted, sets would fall through to the store and be just as readable. Indexes show only through a mount.
  assert.ok(statSync(join(root, 'index')).isDirectory());
  return { root, close: () => skillmount(shell, 'unmount') };
}
