// Every other command, in a project whose skills are cached and placed, beside Node's own start.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { removeTree } from '../../../support/files.ts';
import type { Source } from '../corpus.ts';
import { OURS, pinnedProject } from '../installers.ts';
import { git, lacking, listen, newFolder, type Shell, SKILLMOUNT, skillmount, startDaemon, writeFile } from '../lab.ts';
import { type Bench, NODE, type Race } from '../measure.ts';

interface Case {
  /** The row's name, which is also the command unless `args` are given. */
  name: string;
  args?: string[];
  /** What it must print, besides exiting with 0. */
  prints: RegExp;
  /** Untimed, around each sample. */
  before?(): unknown;
  after?(): unknown;
  skip?: string;
}

export async function commands({ corpus, race }: Bench): Promise<void> {
  const directory = createServer((_, response) => response.end('{"skills":[{"name":"pdf","source":"acme/skills"}]}'));
  const SKILLS_API_URL = `http://127.0.0.1:${await listen(directory)}`;

  for (const role of ['small', 'large'] as const) {
    const project = await pinnedProject(OURS, corpus[role]);
    Object.assign(project.env, { SKILLS_API_URL });
    await skillmount(project, 'place');
    if (role === 'small') {
      for (const each of constantCases(project)) await race(raceOf(project, each, each.name));
      await race({
        work: 'serve, until it listens',
        sides: [{ name: OURS.name, sample: () => timeServe(project) }, NODE],
      });
    }
    for (const each of growingCases(project, corpus[role])) await race(raceOf(project, each, `${each.name}, ${role}`));
  }
  await once(directory.close(), 'close');
}

/** Commands that do the same work whatever the project holds. */
function constantCases(project: Shell): Case[] {
  return [
    { name: '--version', prints: /^\d+\.\d+/ },
    { name: '--help', prints: /^Usage/ },
    { name: 'token', prints: /^\w{32}/ },
    { name: 'find', args: ['find', 'pdf'], prints: /acme\/skills/ },
    { name: 'hook install', prints: /post-checkout/, after: () => skillmount(project, 'hook', 'uninstall') },
    { name: 'hook uninstall', prints: /no longer/, before: () => skillmount(project, 'hook', 'install') },
  ];
}

function growingCases(project: Shell, { url, skills }: Source): Case[] {
  const { name } = skills[0];
  const naming = new RegExp(name);
  const digest = /sha256:\w{12}/;
  const output = join(newFolder(), 'export');
  const restore = () => git(project, 'checkout', '--', '.');
  const entries = skills.map(({ name, path }) => [
    name,
    { source: url, sourceType: 'git', skillPath: `${path}/SKILL.md` },
  ]);
  const foreignLock = JSON.stringify({ version: 1, skills: Object.fromEntries(entries) });
  return [
    { name: 'list', prints: naming },
    { name: 'status', prints: digest },
    { name: 'place again', args: ['place', '--json'], prints: digest },
    { name: 'unplace', prints: /\.claude/, after: () => skillmount(project, 'place') },
    { name: 'exec', args: ['exec', '--', 'ls', '.claude/skills/'], prints: naming, skip: lacking('bwrap') },
    { name: 'container-args', prints: /sets/ },
    { name: 'warm fetch', args: ['fetch'], prints: / 0 of them fetched/ },
    { name: 'add --list', args: ['add', url, '--list'], prints: naming },
    { name: 'update with nothing new', args: ['update'], prints: /No pin moves/ },
    { name: 'remove', args: ['remove', name], prints: naming, after: restore },
    {
      name: 'import',
      args: ['import', writeFile(join(newFolder(), 'skills-lock.json'), foreignLock)],
      prints: naming,
      before: () => OURS.tracked.map((file) => removeTree(join(project.cwd, file))),
      after: restore,
    },
    ...['dir', 'tar', 'oci'].map((format) => ({
      name: `export --format ${format}`,
      args: ['export', '--format', format, output],
      prints: digest,
      after: () => removeTree(output),
    })),
    { name: 'verify', prints: /skills/ },
    { name: 'gc', prints: /removed|nothing/i },
    { name: 'doctor', prints: /git/ },
  ];
}

function raceOf(
  project: Shell,
  { name, args = name.split(' '), prints, before, after, skip }: Case,
  work: string,
): Race {
  async function sample(): Promise<number> {
    await before?.();
    const { ms, stdout } = await skillmount(project, ...args).finally(after);
    assert.match(stdout, prints);
    return ms;
  }
  return { work, sides: [{ name: OURS.name, skip, sample }, NODE], seconds: 1 };
}

async function timeServe(project: Shell): Promise<number> {
  const start = performance.now();
  const server = await startDaemon(project, (port) => [...SKILLMOUNT, 'serve', '--listen', `127.0.0.1:${port}`]);
  const ms = performance.now() - start;
  await server.stop();
  return ms;
}
