// Adding skills to a project as a new user, with nothing cached.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { removeTree } from '../../../support/files.ts';
import { checkInstalled, type Skill, type Source } from '../corpus.ts';
import { type Installer, newProject, OURS, PEERS, runInstaller, whySkipped } from '../installers.ts';
import { type Command, git, lacking, newFolder, newUser } from '../lab.ts';
import { type Bench, NODE, SIZES, type Side } from '../measure.ts';
import type { Plan } from '../options.ts';

const GNU_TIME = '/usr/bin/time';

export async function add(bench: Bench): Promise<void> {
  const { plan, corpus, race } = bench;
  for (const size of SIZES) await raceAdd(bench, size, corpus[size]);
  await raceAddOfOne(bench, 'bulky', corpus.bulky);
  const skip = process.platform === 'linux' ? lacking(GNU_TIME) : 'needs GNU time';
  const sides = everyone(plan, (installer) => peakMemory(plan, installer, corpus.bulky), skip);
  await race({ work: 'memory for that add', sides, unit: 'MiB', rounds: 1 });
}

export function raceAdd({ plan, race }: Bench, input: string, source: Source): Promise<void> {
  const sides = [...everyone(plan, (installer) => coldAdd(plan, installer, source)), shallowClone(source)];
  return race({ work: `cold add of everything, ${input}`, sides, seconds: 6 });
}

export function raceAddOfOne({ plan, race }: Bench, input: string, source: Source): Promise<void> {
  const sides = everyone(plan, (installer) => coldAdd(plan, installer, source, source.skills[0]));
  return race({ work: `cold add of one skill, ${input}`, sides });
}

function everyone(plan: Plan, sample: (installer: Installer) => Promise<number>, skip?: string): Side[] {
  return [OURS, ...PEERS].map((installer) => ({
    name: installer.name,
    skip: skip ?? whySkipped(installer, plan),
    sample: () => sample(installer),
  }));
}

async function coldAdd(plan: Plan, installer: Installer, source: Source, skill?: Skill, wrapper?: Command) {
  const project = await newProject(installer, source);
  const command = installer.add(source, skill && [skill.name]);
  const { ms } = await runInstaller(plan, installer, project, wrapper ? [...wrapper, ...command] : command);
  checkInstalled(join(project.cwd, '.claude/skills'), skill ? [skill] : source.skills);
  // Left there, they would be written to disk during another side's turn.
  for (const folder of [project.cwd, project.env.HOME]) removeTree(folder);
  return ms;
}

/** The peak resident size of the largest process, git's included. */
async function peakMemory(plan: Plan, installer: Installer, source: Source): Promise<number> {
  const report = join(newFolder(), 'kibibytes');
  await coldAdd(plan, installer, source, source.skills[0], [GNU_TIME, '--format=%M', `--output=${report}`]);
  return Number(readFileSync(report, 'utf8')) / 1024;
}

function shallowClone(source: Source): Side {
  async function sample(): Promise<number> {
    const user = newUser();
    const { ms } = await git(user, 'clone', '--depth=1', source.url, '.');
    checkInstalled(join(user.cwd, 'skills'), source.skills);
    removeTree(user.cwd);
    return ms + (await NODE.sample());
  }
  return { name: 'git clone + node', sample };
}
