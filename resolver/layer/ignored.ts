// What the owner of a layer keeps out of git. In a repository git is asked; elsewhere the .gitignore files are read.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import ignore from 'ignore';
import pLimit from 'p-limit';
import type { Context } from '../../support/context.ts';
import { ignoring, MISSING } from '../../support/error.ts';
import { isWithin, slashed } from '../../support/files.ts';
import { git } from '../../support/git.ts';
import { decode } from '../../support/text.ts';

/** Asks about one file or folder. No folder on the way to `path` is a link. */
export interface Question {
  path: string;
  isFolder: boolean;
  /** A link to a folder is a file to git, but it is copied as a folder. */
  isLink: boolean;
  /** Its name, or that of a folder between it and the skill, starts with a dot. */
  isHidden: boolean;
  /** Where the skill's `SKILL.md` lies, and where it leads if it is a link. */
  skillFiles: readonly string[];
}

export type IgnoreCheck = ReturnType<typeof openIgnores>;
type Repository = ReturnType<typeof openRepository>;

/** Answers are kept, so this serves one reading of the layers. */
export function openIgnores(context: Context) {
  const limit = pLimit(8);
  const repositoryOf = memoize((folder): Repository | undefined => {
    if (existsSync(join(folder, '.git'))) return openRepository(context, folder, limit);
    return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
  });
  const ruleFilesOf = memoize((folder): RuleFile[] => {
    const isTop = dirname(folder) === folder || repositoryOf(folder)?.root === folder;
    return [...(isTop ? [] : ruleFilesOf(dirname(folder))), ...readRuleFile(folder)];
  });

  return {
    /**
     * A rule that covers the skill's `SKILL.md`, like the `*` of a dotfiles repository, does not tell secrets from the
     * rest. It keeps out hidden files alone, and the other rules hold as usual.
     */
    async isIgnored(question: Question): Promise<boolean> {
      const { path, isFolder, isLink, isHidden, skillFiles } = question;
      const repository = repositoryOf(dirname(path));
      const byRules = () => ruleFilesOf(dirname(path)).reduce((soFar, file) => file(question) ?? soFar, false);
      const ignored = await repository?.ignores(path);
      if (ignored === undefined || (!ignored && isLink && isFolder)) return byRules();
      if (!ignored || isHidden) return ignored;
      const beside = skillFiles.filter((file) => repositoryOf(dirname(file)) === repository);
      const isSkillIgnored = (await Promise.all(beside.map((file) => repository?.ignores(file)))).includes(true);
      return !isSkillIgnored || byRules();
    },
    /** Whether a link is tracked by a repository and leads out of it. Somebody other than the user may have made it. */
    async leavesRepository(link: string, target: string): Promise<boolean> {
      const repository = repositoryOf(dirname(link));
      return repository !== undefined && !isWithin(repository.root, target) && repository.mayTrack(link);
    },
  };
}

function openRepository(context: Context, root: string, limit: ReturnType<typeof pLimit>) {
  const nameOf = (path: string) => slashed(relative(root, path));
  const list = async (args: string[], input?: string) => {
    const options = { cwd: root, input, accept: 'any' } as const;
    const { status, stdout } = await limit(() => git(context, ['-c', 'core.fsmonitor=false', ...args], options));
    return status === 0 || status === 1 ? new Set(stdout.toString().split('\0')) : undefined;
  };

  let batch: { names: string[]; ignored: Promise<Set<string> | undefined> } | undefined;
  let running: Promise<unknown> | undefined;
  const askNext = async () => {
    await running;
    await setImmediate();
    const input = batch?.names.join('\0');
    batch = undefined;
    const ignored = list(['check-ignore', '-z', '--stdin'], input);
    running = ignored;
    return ignored;
  };
  let tracked: Promise<Set<string> | undefined> | undefined;
  return {
    root,
    // Gives nothing if git will not read the repository, as when another user owns it.
    // Questions that come while git is running are put to its next run together, so it runs about once for each depth.
    ignores: memoize(async (path) => {
      // Without the dot, git would read a leading colon as an option.
      const name = `./${nameOf(path)}`;
      batch ??= { names: [], ignored: askNext() };
      batch.names.push(name);
      return (await batch.ignored)?.has(name);
    }),
    async mayTrack(link: string) {
      tracked ??= list(['ls-files', '-z']);
      return (await tracked)?.has(nameOf(link)) ?? true;
    },
  };
}

/** What one .gitignore says of a path, if it says anything. */
type RuleFile = (question: Question) => boolean | undefined;

function readRuleFile(folder: string): RuleFile[] {
  const bytes = ignoring([...MISSING, 'EACCES', 'EISDIR'], () => readFileSync(join(folder, '.gitignore')));
  if (!bytes) return [];
  const lines = decode(bytes).split(/\r?\n/);
  const compile = (rules: string[]) => ignore({ ignorecase: false, allowRelativePaths: true }).add(rules);
  const nameOf = (path: string) => slashed(relative(folder, path));
  const all = compile(lines);
  // The rules without those that would hide the skill's own SKILL.md.
  const narrowed = memoize((skillFile) => compile(lines.filter((line) => !compile([line]).ignores(nameOf(skillFile)))));
  const answer: RuleFile = ({ path, isFolder, isHidden, skillFiles }) => {
    const covered = skillFiles.find((file) => isWithin(folder, file) && all.ignores(nameOf(file)));
    const rules = covered && !isHidden ? narrowed(covered) : all;
    const { ignored, unignored } = rules.test(nameOf(path) + (isFolder ? '/' : ''));
    return ignored || unignored ? ignored : undefined;
  };
  return [answer];
}

function memoize<T>(compute: (key: string) => T): (key: string) => T {
  const known = new Map<string, T>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as T;
  };
}
