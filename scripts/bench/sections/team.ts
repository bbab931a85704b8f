// Many cold jobs on an empty share that alone can reach a private git server, beside as many shallow clones.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { parse, stringify } from 'yaml';
import { checkInstalled, type Skill, type Source } from '../corpus.ts';
import { KB, skill, times } from '../generate.ts';
import { newWorktree, OURS } from '../installers.ts';
import {
  git,
  lacking,
  newUser,
  ROOT,
  type Shell,
  SKILLMOUNT,
  script,
  skillmount,
  startDaemon,
  writeFile,
} from '../lab.ts';
import { type Bench, lazy, time, type Unit } from '../measure.ts';

const [JOBS, AT_ONCE, LOCKS, SOURCES, SKILLS_A_SOURCE] = [200, 50, 40, 8, 12];
const AUTHORIZATION = `Basic ${btoa('robot:password')}`;
const LOGIN = {
  GIT_CONFIG_COUNT: '1',
  GIT_CONFIG_KEY_0: 'http.extraHeader',
  GIT_CONFIG_VALUE_0: `Authorization: ${AUTHORIZATION}`,
};

type Result = Partial<Record<'cpu' | 'wall' | 'fetches' | 'memory', number>>;

const ROWS: [work: string, key: keyof Result, unit: Unit][] = [
  ["200 cold jobs, the servers' processor time", 'cpu', 'ms'],
  ['200 cold jobs, until the last ends', 'wall', 'ms'],
  ['200 cold jobs, fetches from the git server', 'fetches', 'fetches'],
  ["200 cold jobs, the share's peak memory", 'memory', 'MiB'],
];

interface Forge {
  host: string;
  sources: Source[];
  /** Runs the jobs, and gives what they cost the git server. */
  run<T>(jobs: T[], job: (each: T) => Promise<unknown>): Promise<Required<Omit<Result, 'memory'>>>;
}

export async function team({ corpus, race }: Bench): Promise<void> {
  const sources: Source[] = [];
  for (let at = 0; at < SOURCES; at++) {
    const first = at * SKILLS_A_SOURCE;
    const source = await corpus.generate(`team-${at}`, (random) =>
      times(SKILLS_A_SOURCE, (nth) => skill(random, first + nth, 6, 8 * KB)).flat(),
    );
    sources.push(source);
  }
  const { cwd, env } = corpus.host;
  const server = await startDaemon({ cwd: ROOT, env: { ...env, GIT_PROJECT_ROOT: cwd } }, (port) =>
    script('git-server.ts', String(port), AUTHORIZATION),
  );
  const host = `127.0.0.1:${server.port}`;
  const packs = async () => Number(await (await fetch(`http://${host}/packs`)).text());
  const forge: Forge = {
    host,
    sources: sources.map((source) => ({ ...source, url: `http://${host}/${source.name}.git` })),
    async run(jobs, job) {
      const [fetches, cpu] = [await packs(), cpuOf(server.pid).children];
      const { ms } = await time(() => pLimit(AT_ONCE).map(jobs, job));
      return { wall: ms, fetches: (await packs()) - fetches, cpu: cpuOf(server.pid).children - cpu };
    },
  };

  const lanes = { [OURS.name]: lazy(() => throughShare(forge)), 'git http-backend': lazy(() => cloning(forge)) };
  for (const [work, key, unit] of ROWS) {
    const sides = Object.entries(lanes)
      .filter(([name]) => key !== 'memory' || name === OURS.name)
      .map(([name, result]) => ({
        name,
        skip: lacking('/proc/self/stat'),
        sample: async () => Number((await result())[key]),
      }));
    await race({ work, unit, sides, rounds: 1 });
  }
  await server.stop();
}

async function throughShare(forge: Forge): Promise<Result> {
  const operator = newUser(LOGIN);
  const share = await startDaemon(operator, (port) => [
    ...SKILLMOUNT,
    ...['serve', '--pull', forge.host, '--listen', `127.0.0.1:${port}`],
  ]);
  const { stdout: token } = await skillmount(operator, 'token', '--name', 'ci', '--source', `${forge.host}/seeded`);
  const access = { SKILLMOUNT_FROM: `http://127.0.0.1:${share.port}`, SKILLMOUNT_TOKEN: token.trim() };
  const pins = await pinEverything(forge.sources);
  const jobs: { shell: Shell; skills: Skill[] }[] = [];
  for (let at = 0; at < LOCKS; at++) {
    // The bits of the lock's number choose the skills from two sources, so no two locks are the same.
    const skills = [at, at + 1]
      .flatMap((nth) => forge.sources[nth % SOURCES]?.skills ?? [])
      .filter((_, nth) => ((at + 1) >> (nth % 6)) & 1);
    const project = await projectWith(skills, pins);
    for (let nth = 0; nth < JOBS / LOCKS; nth++)
      jobs.push({ shell: { ...newUser(access), cwd: (await newWorktree(project)).cwd }, skills });
  }

  const result = await forge.run(jobs, ({ shell }) => skillmount(shell, 'place', '--share-only'));
  const { own, children } = cpuOf(share.pid);
  const kibibytes = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${share.pid}/status`, 'utf8'))?.[1]);
  await share.stop();
  for (const { shell, skills } of jobs) {
    assert.equal(readdirSync(join(shell.cwd, OURS.placed)).length, skills.length);
    checkInstalled(join(shell.cwd, OURS.placed), skills);
  }
  return { ...result, cpu: result.cpu + own + children, memory: kibibytes / 1024 };
}

async function cloning({ sources, run }: Forge): Promise<Result> {
  const jobs = sources.flatMap((source) => times(JOBS / SOURCES, () => ({ source, user: newUser(LOGIN) })));
  const result = await run(jobs, ({ source, user }) => git(user, 'clone', '--depth=1', source.url, '.'));
  for (const { source, user } of jobs) checkInstalled(join(user.cwd, 'skills'), source.skills);
  return result;
}

type Pins = Record<string, { source: string }>;

async function pinEverything(sources: Source[]): Promise<Pins> {
  const author = newUser(LOGIN);
  await git(author, 'init');
  for (const { url } of sources) await skillmount(author, 'add', url, '--all', '--no-place');
  return parse(readFileSync(join(author.cwd, '.skillmount.lock.yaml'), 'utf8')).skills;
}

async function projectWith(skills: Skill[], pins: Pins): Promise<Shell> {
  const project = newUser();
  const manifest = { skills: skills.map(({ name }) => ({ source: pins[name]?.source, select: [name] })) };
  const lock = { version: 1, skills: Object.fromEntries(skills.map(({ name }) => [name, pins[name]])) };
  writeFile(join(project.cwd, '.skillmount.yaml'), stringify(manifest));
  writeFile(join(project.cwd, '.skillmount.lock.yaml'), stringify(lock));
  await git(project, 'init', '--initial-branch=main');
  await git(project, 'add', '--all');
  await git(project, 'commit', '--message=Pin skills');
  return project;
}

/** Milliseconds of user and kernel time, of a process and of its children that have ended. */
function cpuOf(pid: number): { own: number; children: number } {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').replace(/.*\) /, '').split(' ');
  // The kernel counts in hundredths of a second.
  const sumAt = (at: number) => 10 * (Number(fields[at]) + Number(fields[at + 1]));
  return { own: sumAt(11), children: sumAt(13) };
}
