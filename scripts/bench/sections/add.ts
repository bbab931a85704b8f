// Adding skills to a project as a new user, with nothing cached.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { removeTree } from '../../../support/files.ts';
import { checkInstalled, type Skill, type Source } from '../corpus.ts';
import { type Installer, newProject, OURS, PEERS, whySkipped } from '../installers.ts';
import { exec, git, lacking, newFolder, newUser } from '../lab.ts';
import { type Bench, NODE, type Side } from '../measure.ts';

const GNU_TIME = '/usr/bin/time';

export async function add({ plan, corpus, race }: Bench): Promise<void> {
  const everyone = (sample: (installer: Installer) => Promise<number>, skip?: string): Side[] =>
    [OURS, ...PEERS].map((installer) => ({
      name: installer.name,
      skip: skip ?? whySkipped(installer, plan),
      sample: () => sample(installer),
    }));

  for (const role of ['small', 'large'] as const) {
    const sides = everyone((installer) => coldAdd(installer, corpus[role]));
    await race({ work: `cold add of everything, ${role}`, sides: [...sides, shallowClone(corpus[role])], seconds: 12 });
  }

  const { bulky } = corpus;
  const [skill] = bulky.skills;
  await race({
    work: 'cold add of one skill, bulky',
    sides: everyone((installer) => coldAdd(installer, bulky, skill)),
  });
  const skip = process.platform === 'linux' ? lacking(GNU_TIME) : 'needs GNU time';
  const sides = everyone((installer) => peakMemory(installer, bulky, skill), skip);
  await race({ work: 'memory for that add', sides, unit: 'MiB', rounds: 1 });
}

async function coldAdd(installer: Installer, source: Source, skill?: Skill, wrapper?: [string, ...string[]]) {
  const project = await newProject(installer, source);
  const command = installer.add(source, skill && [skill.name]);
  const { ms } = await exec(project, wrapper ? [...wrapper, ...command] : command);
  checkInstalled(installer.added(project), skill ? [skill] : source.skills);
  // Left there, they would be written to disk during another side's turn.
  for (const folder of [project.cwd, project.env.HOME]) removeTree(folder);
  return ms;
}

/** The peak resident size of the largest process, git's included. */
async function peakMemory(installer: Installer, source: Source, skill: Skill): Promise<number> {
  const report = join(newFolder(), 'kibibytes');
  await coldAdd(installer, source, skill, [GNU_TIME, '--format=%M', `--output=${report}`]);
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
