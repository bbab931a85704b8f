// The share beside nginx and rclone: repeated requests, first requests, and what a first listing does to others.
import { availableParallelism } from 'node:os';
import { type Answer, ask, askEach, checkAnswers, GET, type Kind, LIST, load, onCore, STAT } from '../client.ts';
import { walk } from '../corpus.ts';
import { type Files, folder, KB, MB, type Random, skill, times } from '../generate.ts';
import { lacking } from '../lab.ts';
import { type Bench, lazy, type Side, time } from '../measure.ts';
import { type Host, NGINX, newHost, publish, RCLONE, type Running, type Server, SHARE, start } from '../servers.ts';

const SERVERS = [SHARE, NGINX, RCLONE];
const NO_PINNING = lacking('taskset') ?? (availableParallelism() < 2 ? 'needs two cores' : undefined);

const LOADS: [work: string, kind: Kind, paths: RegExp][] = [
  ['GET, 4 KB', GET, /\/pages\/.+/],
  ['GET, 1 MB', GET, /\.ttf$/],
  ['PROPFIND, Depth 0', STAT, /\/pages\/.+/],
  ['PROPFIND, 20 entries', LIST, /\/pages\/$/],
  ['PROPFIND, 250 entries', LIST, /\/icons\/$/],
];

/** Many files and folders of each size that `LOADS` names, and one folder as long as the longest public set. */
function loadShape(random: Random): Files {
  const skills = times(
    16,
    (at): Files => [
      ...skill(random, at, 1, 0),
      ...folder(`skills/skill-${at}/pages`, 20, '.md', () => random.text(4 * KB)),
      ...folder(`skills/skill-${at}/icons`, 250, '.svg', () => random.text(200)),
      ...folder(`skills/skill-${at}/fonts`, 1, '.ttf', () => random.bytes(MB)),
    ],
  );
  return [...skills.flat(), ...folder('skills/skill-0/many', 2500, '.svg', () => random.text(200))];
}

export async function share(bench: Bench): Promise<void> {
  const { corpus, race } = bench;
  const host = await newHost();
  const pathsOf = (set: string) => walk(host.store, `/sets/${set}/`);
  const shaped = pathsOf(await publish(host, await corpus.generate('load', loadShape)));
  const matching = (pattern: RegExp) => [...shaped.files, ...shaped.folders].filter((path) => pattern.test(path));
  await repeats(bench, host, matching);

  /** Each sample has a new server, which has answered a few hundred requests for other paths. */
  const onNewServer = (measure: (running: Running) => Promise<number>): Side[] =>
    SERVERS.map((server) => ({
      name: server.name,
      skip: server.skip ?? NO_PINNING,
      async sample() {
        const running = await startPinned(server, host);
        for (const kind of [GET, STAT]) await askEach(running, kind, matching(/\/pages\/.+/));
        await askEach(running, LIST, matching(/\/(pages|fonts|skill-\d+)\/$/));
        return measure(running).finally(running.stop);
      },
    }));

  const sets = { small: pathsOf(await publish(host, corpus.small)), large: pathsOf(await publish(host, corpus.large)) };
  for (const role of ['small', 'large'] as const) {
    const { folders, files } = sets[role];
    const crawl = (kind: Kind, paths: string[]) => onNewServer((running) => timeEach(host, running, kind, paths));
    await race({ work: `first PROPFIND of each folder, ${role}`, sides: crawl(LIST, folders), seconds: 4 });
    await race({ work: `first GET of each file, ${role}`, sides: crawl(GET, files) });
  }
  const big = [...matching(/\/many\/$/), '/skills/', ...sets.large.folders.slice(0, 1)];
  const sides = onNewServer((running) => longestStall(host, running, big, matching(/\/pages\/.+/)));
  await race({ work: 'longest stall behind a first listing', sides });
}

async function repeats({ plan, race }: Bench, host: Host, matching: (pattern: RegExp) => string[]): Promise<void> {
  const started: Running[] = [];
  const baseline: Server = {
    name: 'baseline',
    skip: plan.baseline ? undefined : 'needs --baseline',
    command: (_, address) => [process.execPath, String(plan.baseline), 'serve', '--listen', address],
  };
  const lanes = [...SERVERS, baseline].map((server) => ({
    name: server.name,
    skip: server.skip ?? NO_PINNING ?? lacking('wrk'),
    server: lazy(async () => {
      const running = await startPinned(server, host);
      started.push(running);
      return running;
    }),
  }));
  for (const [work, kind, pattern] of LOADS) {
    const sides = lanes.map(({ name, skip, server }) => {
      const warmUp = lazy(async () => {
        const answers = await askEach(await server(), kind, matching(pattern));
        checkAnswers(host.store, kind, answers);
        await load(await server(), kind, answers);
        return answers;
      });
      return { name, skip, sample: async () => load(await server(), kind, await warmUp()) };
    });
    await race({ work: `repeated ${work}`, sides, unit: 'req/s' });
  }
  for (const { stop } of started) await stop();
}

function startPinned(server: Server, host: Host): Promise<Running> {
  return start(server, host, (command) => onCore(0, command));
}

async function timeEach({ store }: Host, running: Running, kind: Kind, paths: string[]): Promise<number> {
  const { ms, result } = await time(() => askEach(running, kind, paths));
  checkAnswers(store, kind, result);
  return ms;
}

/** The slowest of one client's small GETs, while another lists the big folders for the first time. */
async function longestStall({ store }: Host, running: Running, big: string[], [small = '']: string[]): Promise<number> {
  const probes: { ms: number; result: Answer }[] = [];
  let isListing = true;
  async function probe(): Promise<void> {
    while (isListing) probes.push(await time(() => ask(running, GET, small)));
  }
  const list = () =>
    askEach(running, LIST, big).finally(() => {
      isListing = false;
    });
  const [, listings] = await Promise.all([probe(), list()]);
  checkAnswers(store, LIST, listings);
  checkAnswers(
    store,
    GET,
    probes.map(({ result }) => result),
  );
  return Math.max(...probes.map(({ ms }) => ms));
}
