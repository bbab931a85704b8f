// The lock files of other installers, read into one shape.
import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { FileEntry } from '../../cache/digest.ts';
import { readVerified } from '../../cache/read.ts';
import { SkillmountError } from '../../support/error.ts';
import { parseYaml, text } from '../../support/yaml-file.ts';
import { COMMIT } from '../source/grammar.ts';

export interface ForeignSkill {
  /** Absent where the other tool takes every skill that it finds at `path`. */
  name?: string;
  source: string;
  ref?: string;
  commit?: string;
  path?: string;
  /** The `skills` CLI's hash of the folder. */
  hash?: string;
}

export const FOREIGN_LOCKS = ['skills-lock.json', '.coding-owl.lock.yaml', 'apm.lock.yaml'];

const maybe = text.optional();
const commit = z.string().regex(COMMIT, 'is not a full commit id');

const skillsCli = z
  .object({
    skills: z.record(
      text,
      z.object({ source: text, sourceUrl: maybe, ref: maybe, sourceType: text, skillPath: maybe, computedHash: maybe }),
    ),
  })
  .transform(({ skills }) =>
    Object.entries(skills).map(
      ([name, { source, sourceUrl, sourceType, ref, skillPath, computedHash }]): ForeignSkill => {
        const isGit = ['github', 'gitlab', 'git', 'local'].includes(sourceType);
        const spelt = sourceUrl ?? (sourceType === 'gitlab' && !source.includes(':') ? `gitlab:${source}` : source);
        return { name, source: isGit ? spelt : `${sourceType}::${source}`, ref, path: skillPath, hash: computedHash };
      },
    ),
  );

const codingOwl = z
  .object({
    apiVersion: z.literal('codingowl.dev/v1'),
    skills: z.record(text, z.object({ source: text, ref: maybe, commit })),
  })
  .transform(({ skills }) =>
    Object.entries(skills).map(([name, skill]): ForeignSkill => ({ name, ...skill, path: '.' })),
  );

const apmDependency = z.object({
  repo_url: text,
  host: maybe,
  resolved_ref: maybe,
  resolved_commit: maybe,
  virtual_path: maybe,
  local_path: maybe,
  skill_subset: z.array(text).optional(),
});

const apm = z.object({ dependencies: z.array(apmDependency) }).transform(({ dependencies }) =>
  dependencies.flatMap(
    ({
      repo_url,
      host,
      resolved_ref: ref,
      resolved_commit,
      virtual_path: path,
      local_path,
      skill_subset,
    }): ForeignSkill[] => {
      const url = host && host !== 'github.com' && !repo_url.includes(':') ? `https://${host}/${repo_url}` : repo_url;
      const from = local_path
        ? { source: local_path }
        : { source: url, ref, commit: commit.safeParse(resolved_commit).data, path };
      return skill_subset?.length ? skill_subset.map((name) => ({ ...from, name })) : [from];
    },
  ),
);

/** Tells the format by its keys, so the file may have any name. JSON is YAML too. */
export function parseForeignLock(bytes: Buffer, file: string): ForeignSkill[] {
  const { data } = parseYaml(bytes, file, z.looseObject({}));
  const schema =
    'apiVersion' in data ? codingOwl : 'dependencies' in data ? apm : 'skills' in data ? skillsCli : undefined;
  if (schema) return parseYaml<ForeignSkill[]>(bytes, file, schema).data;
  throw new SkillmountError(
    'invalid-file',
    `${file} is not a lock that can be imported`,
    `give one of ${FOREIGN_LOCKS.join(', ')}`,
  );
}

/** The `skills` CLI's hash: each file's path and then its content, in collation order, without node_modules. */
export function skillsCliHash(folder: string, files: readonly FileEntry[]): string {
  const hash = createHash('sha256');
  for (const file of files.toSorted((a, b) => a.path.localeCompare(b.path, 'en'))) {
    if (/(^|\/)node_modules\//.test(file.path)) continue;
    hash.update(file.path);
    for (const chunk of readVerified(folder, file)) hash.update(chunk);
  }
  return hash.digest('hex');
}
