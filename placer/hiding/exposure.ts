// Checking that git really ignores our paths: a rule of the project's can outrank ours.

import { join, posix } from 'node:path';
import type { Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { git } from '../../support/git.ts';
import { groupBy } from '../../support/text.ts';
import { lastRulesIn, readIgnoreFile } from './block.ts';
import { patternOf } from './rules.ts';

/** A path that git would still offer to commit. */
export interface Exposure {
  path: string;
  /** The negation that un-ignores it, as `file:line: pattern`. Absent if no rule matches at all. */
  rule?: string;
}

export async function findExposed(context: Context, { root }: Worktree, paths: readonly string[]): Promise<Exposure[]> {
  const doubtful = [...groupBy(paths, posix.dirname)].flatMap(([folder, inside]) => {
    // Nothing outranks the last rules of a folder's own `.gitignore`, so git need not be asked about those.
    const rules = new Set(lastRulesIn(readIgnoreFile(join(root, folder, '.gitignore'))));
    return inside.filter((path) => ![patternOf(folder, path), `!${patternOf(folder, path)}/`].some(rules.has, rules));
  });
  if (doubtful.length === 0) return [];
  const args = ['check-ignore', '--no-index', '--verbose', '--non-matching', '-z', '--stdin'];
  const input = doubtful.map((path) => `./${path}\0`).join('');
  const { stdout } = await git(context, args, { cwd: root, input, accept: [1] });
  const answers = stdout.toString().matchAll(/([^\0]*)\0([^\0]*)\0([^\0]*)\0\.\/([^\0]*)\0/g);
  return [...answers].flatMap(([, file, line, pattern = '', path = '']) => {
    if (pattern === '') return { path };
    return pattern.startsWith('!') ? { path, rule: `${file}:${line}: ${pattern}` } : [];
  });
}

export function exposureError({ path, rule }: Exposure, others: readonly Exposure[] = []): SkillmountError {
  const lines = [path, ...others.map((other) => other.path)].map((one) => `/${one}`).join(' and ');
  return new SkillmountError(
    'conflict',
    rule ? `${path} cannot be hidden from git, because of the rule ${rule}` : `${path} is not hidden from git`,
    rule
      ? `remove that rule, or add ${lines} below it`
      : `run skillmount place; if the repository's info/exclude is a link, which is never written through, add ${lines} to it first`,
  );
}
