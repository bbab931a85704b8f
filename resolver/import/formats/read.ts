import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { SkillmountError } from '../../../support/error.ts';
import { readIfExists } from '../../../support/files.ts';
import { parseYaml, text } from '../../../support/yaml-file.ts';
import { COMMIT } from '../../source/grammar.ts';
import { apm } from './apm.ts';
import { readDotagents } from './dotagents.ts';
import { type ForeignLock, readItem } from './lock.ts';
import { skillsCli } from './skills-cli.ts';

const KNOWN = ['skills-lock.json', '.coding-owl.lock.yaml', 'apm.lock.yaml', 'agents.toml', 'agents.lock'];

const owlItem = z.object({ source: text, ref: text.optional(), commit: z.string().regex(COMMIT) });
const codingOwl = z
  .object({ apiVersion: z.literal('codingowl.dev/v1'), skills: z.record(text, z.unknown()) })
  .transform(({ skills }) => ({
    entries: Object.entries(skills).flatMap(([name, item]) =>
      readItem(name, item, owlItem, (skill) => ({ name, ...skill, paths: ['.'] })),
    ),
  }));

/** The known files in a folder. dotagents' two are read together, so one stands for both. */
export function findLocks(folder: string): string[] {
  const names = KNOWN.filter((name) => existsSync(join(folder, name)));
  const files = names.filter((name) => name !== 'agents.lock' || !names.includes('agents.toml'));
  if (files.length > 0) return files.map((name) => join(folder, name));
  throw new SkillmountError(
    'not-found',
    `${folder} has none of ${KNOWN.join(', ')}`,
    'name the file: skillmount import <file>',
  );
}

/** dotagents' files are known by their names. The others are known by their keys, and JSON is YAML too. */
export function readLock(file: string): ForeignLock {
  const bytes = readIfExists(file);
  if (!bytes) throw new SkillmountError('not-found', `there is no file ${file}`, 'check the path');
  const [, stem] = /^(.*agents)\.lock$/s.exec(file) ?? /^(.*)\.toml$/s.exec(file) ?? [];
  if (stem) return readDotagents(saved(`${stem}.toml`), saved(`${stem}.lock`));

  const { data } = parseYaml(bytes, file, z.looseObject({}));
  const isApm = 'lockfile_version' in data || Array.isArray(data.dependencies);
  const schema = 'apiVersion' in data ? codingOwl : isApm ? apm : 'skills' in data ? skillsCli : undefined;
  if (schema) return { files: [file], ...parseYaml<Omit<ForeignLock, 'files'>>(bytes, file, schema).data };
  throw new SkillmountError(
    'invalid-file',
    `${file} is not a lock that can be imported`,
    `give one of ${KNOWN.join(', ')}`,
  );
}

function saved(file: string) {
  const bytes = readIfExists(file);
  return bytes && { file, bytes };
}
