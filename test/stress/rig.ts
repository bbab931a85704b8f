// The stress tests run in a quick form by default, and at full size with SKILLMOUNT_STRESS=long (npm run stress).
// Only the long form judges time. SKILLMOUNT_SEED changes every random choice.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { BIN, read, skillText } from '../helpers/world.ts';

export const LONG = process.env.SKILLMOUNT_STRESS === 'long';
const SEED = process.env.SKILLMOUNT_SEED ?? '1';

export function sized(quick, long) {
  return LONG ? long : quick;
}

/** Gives a function that draws a whole number below its argument. Each test has a sequence of its own. */
export function seeded(t) {
  t.diagnostic(`SKILLMOUNT_SEED=${SEED}`);
  let draws = 0;
  return (below) => {
    const bytes = createHash('sha256').update(`${SEED} ${t.name} ${draws++}`).digest();
    return Math.floor((bytes.readUInt32BE() / 2 ** 32) * below);
  };
}

export function times(count, make) {
  return Array.from({ length: count }, (_, at) => make(at));
}

/** A source of `count` skills, in which every file names its skill and the version. `bulk` bytes do not compress. */
export function sourceFiles(prefix, count, version, bulk = 2000) {
  const skill = (name) => [
    [`skills/${name}/SKILL.md`, skillText(name, version)],
    [`skills/${name}/scripts/run.sh`, { executable: `#!/bin/sh\necho ${name} ${version}\n` }],
    [`skills/${name}/data.txt`, bulkOf(name, version, bulk)],
  ];
  return Object.fromEntries(times(count, (at) => skill(`${prefix}${at}`)).flat());
}

/** The one version that a worktree shows, in every file of `count` skills. */
export function versionShown(worktree, count) {
  const folder = join(worktree, '.claude/skills');
  const names = readdirSync(folder);
  assert.equal(names.length, count);
  const version = read(folder, names[0], 'SKILL.md').split('\n').at(-2);
  for (const name of names) {
    const data = read(folder, name, 'data.txt');
    assert.equal(read(folder, name, 'SKILL.md'), skillText(name, version));
    assert.equal(read(folder, name, 'scripts/run.sh'), `#!/bin/sh\necho ${name} ${version}\n`);
    assert.equal(data, bulkOf(name, version, Number.parseInt(data, 10)));
  }
  return version;
}

/** A project whose branches `v1` and `v2` pin those versions of `count` skills. It is on `main`, which is at `v1`. */
export async function twoVersions(world, count, bulk = 2000) {
  const { upstream, project } = await world.project(sourceFiles('s', count, 'v1', bulk));
  world.git(project, 'branch', 'v1');
  world.git(project, 'switch', '-qc', 'v2');
  world.commit(upstream, sourceFiles('s', count, 'v2', bulk));
  await world.ok(project, 'update --no-place');
  world.commit(project);
  world.git(project, 'switch', '-q', 'main');
  await world.ok(project, 'gc --older-than 0');
  return { upstream, project };
}

/** Serves the world's `acme/*` by the git protocol on loopback, to commands that are given its `env`. */
export async function gitDaemon(world) {
  const args = ['daemon', '--inetd', '--export-all', '--log-destination=none', `--base-path=${world.path('github')}`];
  const relay = await startRelay(world, () => {
    const { stdin, stdout } = spawn('git', args, { env: world.env, stdio: ['pipe', 'pipe', 'ignore'] });
    return { to: stdin, from: stdout };
  });
  const env = {
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: `url.git://127.0.0.1:${relay.port}/acme/.insteadOf`,
    GIT_CONFIG_VALUE_0: 'https://github.com/acme/',
  };
  return Object.assign(relay, { env });
}

export function relayTo(world, url) {
  return startRelay(world, () => {
    const socket = connect(Number(new URL(url).port), '127.0.0.1');
    return { to: socket, from: socket };
  });
}

/** Runs the command under GNU time. `prefix` can wrap it in another program. */
export async function measured(world, cwd, args, { prefix = [], ...options } = {}) {
  const report = world.path('time.txt');
  const command = [...prefix, process.execPath, BIN, ...args.split(' ')];
  const result = await world.start('time', ['-qf', '%e %U %S %M', '-o', report, ...command], { cwd, ...options }).done;
  const [seconds, user, system, kibibytes] = read(report).split(' ').map(Number);
  return { ...result, seconds, cpu: user + system, megabytes: Math.round((kibibytes * 1024) / 1e6) };
}

/** Notes the first packet of each connection, and drops a connection once it has carried `cutAfter` bytes back. */
async function startRelay(world, open) {
  const relay = { port: 0, requests: [], cutAfter: Number.POSITIVE_INFINITY };
  const server = createServer((client) => {
    const { to, from } = open();
    let left = relay.cutAfter;
    client.once('data', (first) => relay.requests.push(first.toString()));
    client.on('error', () => {}).on('close', () => to.destroy());
    client.pipe(to.on('error', () => {}));
    from.on('end', () => client.end());
    from.on('data', (bytes) => {
      if (left > 0) client[bytes.length < left ? 'write' : 'end'](bytes.subarray(0, left));
      left -= bytes.length;
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  world.onCleanup(() => void server.close());
  return Object.assign(relay, { port: server.address().port });
}

function bulkOf(name, version, size) {
  return `${size} ${createHash('shake256', { outputLength: size }).update(`${name} ${version}`).digest('base64')}`;
}
