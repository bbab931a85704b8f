// npm and hatchling publish every file that their own rules do not name, and they read fewer ignore files than git.
// Where they cannot see what hides a placement, the project needs lines of its own.
import { readlinkSync } from 'node:fs';
import { isAbsolute, join, posix, relative, resolve } from 'node:path';
import ignore from 'ignore';
import { parse as parseJson } from 'jsonc-parser';
import type { Context } from '../../support/context.ts';
import { ignoring } from '../../support/error.ts';
import { isWithin, lstatIfExists, readIfExists, realPath, slashed } from '../../support/files.ts';
import { git } from '../../support/git.ts';
import { appended, decode } from '../../support/text.ts';
import { replaceFile } from '../../support/write.ts';
import { agentFolder, DEFAULT_AGENTS } from '../agents.ts';
import type { Worktree } from '../repository.ts';
import { readWorkingProject } from './edit.ts';
import { parseToml, prependToList, tableAt } from './toml.ts';
import { missingForVitest } from './vitest.ts';

/** Rules that the project needs, so that a tool does not take placed files for the project's own. */
export interface MissingRules {
  message: string;
  hint: string;
  /** A file, from the repository's root, and its text with the rules in it. Absent if it has to be edited by hand. */
  mend?: { file: string; text: string };
}

const COMMENT = '# Keeps what skillmount places out of the published package.';
const GRANT = '.claude/settings.local.json';

/** Writes the rules that the project's agents need, and gives the files that it changed. */
export async function excludeFromPackages(context: Context, worktree: Worktree): Promise<string[]> {
  const changed = [];
  for (const { message, hint, mend } of await findMissingRules(context, worktree)) {
    if (mend && !lstatIfExists(join(worktree.root, mend.file))?.isSymbolicLink()) {
      replaceFile(join(worktree.root, mend.file), mend.text);
      changed.push(mend.file);
    } else context.warn('packer', `${message}; ${hint}`);
  }
  return changed;
}

/** Finds the missing rules for the `chosen` agents, or by default for the manifest's. */
export async function findMissingRules(
  context: Context,
  worktree: Worktree,
  chosen?: readonly string[],
): Promise<MissingRules[]> {
  const { root } = worktree;
  if (!['package.json', 'pyproject.toml'].some((file) => lstatIfExists(join(root, file)))) return [];
  const project = await readWorkingProject(context, worktree);
  const agents = chosen ?? project.agents ?? DEFAULT_AGENTS;
  const folders = [...new Set(agents.map(agentFolder).flatMap((folder) => [folder, followLinks(root, folder)]))];
  const files = folders.map((folder) => dotIgnoreFor(root, posix.dirname(folder)));
  if (agents.includes('claude-code')) files.push(GRANT, followLinks(root, GRANT));
  const placed = [...new Set(files)];
  // npm packs no link, but hatchling follows this one.
  const linked = agents.includes('pi') ? ['.pi/extensions/skillmount'] : [];
  return [
    ...missingForNpm(root, placed),
    ...(await missingForHatchling(context, root, folders, [...placed, ...linked])),
    ...missingForVitest(context, root, folders, project.pins),
  ];
}

/** Where `path` really is, if the project has made it or its folder a link. Our own links are the absolute ones. */
function followLinks(root: string, path: string): string {
  const link = ignoring(['EINVAL', 'ENOENT', 'ENOTDIR'], () => readlinkSync(join(root, path)));
  const target = link && !isAbsolute(link) ? posix.join(path, '..', slashed(link)) : path;
  const real = join(realPath(resolve(root, target, '..')), posix.basename(target));
  return isWithin(root, real) ? slashed(relative(root, real)) : path;
}

/** `place` puts its `.ignore` in the nearest folder where the project has none. */
function dotIgnoreFor(root: string, folder: string): string {
  const file = posix.join(folder, '.ignore');
  return folder === '.' || isOursOrAbsent(root, file) ? file : dotIgnoreFor(root, posix.dirname(folder));
}

function isOursOrAbsent(root: string, file: string): boolean {
  const text = readText(root, file);
  return text === undefined || /^# >>> skillmount\b/m.test(text);
}

/** npm packs no link, and reads our `.gitignore`. It does not read `info/exclude`, which stands in for that file. */
function missingForNpm(root: string, placed: string[]): MissingRules[] {
  const manifest = readText(root, 'package.json');
  if (manifest === undefined || !packsBeyondItsList(manifest, placed)) return [];
  const rulesFile = (folder: string) =>
    posix.join(folder, lstatIfExists(join(root, folder, '.npmignore')) ? '.npmignore' : '.gitignore');
  const rootRules = ignore().add(readText(root, rulesFile('.')) ?? '');
  return [...new Set(placed.map(posix.dirname))].flatMap((folder) => {
    const file = rulesFile(folder);
    const text = readText(root, file) ?? '';
    if ((isOursOrAbsent(root, file) && folder !== '.') || followLinks(root, file) !== file) return [];
    const rules = placed
      .filter((path) => posix.dirname(path) === folder && !rootRules.ignores(path))
      .map((path) => posix.basename(path))
      .filter((name) => !ignore().add(text).ignores(name))
      .map((name) => `/${name}`);
    if (rules.length === 0) return [];
    const newline = text.includes('\r\n') ? '\r\n' : '\n';
    return {
      message: `npm would publish ${rules.map((rule) => posix.join(folder, `.${rule}`)).join(' and ')}`,
      hint: `add ${rules.join(' and ')} to ${file}, as skillmount add does`,
      mend: { file, text: appended(text, [COMMENT, ...rules, ''].join(newline), newline) },
    };
  });
}

/** Whether package.json has no `files`, or one that takes in any of `paths`. */
function packsBeyondItsList(manifest: string, paths: string[]): boolean {
  const { files } = parseJson(manifest.replace(/^\ufeff/, '')) ?? {};
  if (!Array.isArray(files)) return true;
  const listed = ignore().add(files.map((entry) => String(entry).replace(/^\.\//, '/')));
  return paths.some((path) => listed.ignores(path));
}

/** hatchling follows links and reads the root's `.gitignore` alone. A rule there would make Gemini CLI refuse the skills. */
async function missingForHatchling(
  context: Context,
  root: string,
  folders: string[],
  placed: string[],
): Promise<MissingRules[]> {
  const pyproject = parseToml(readText(root, 'pyproject.toml'));
  if (tableAt(pyproject, ['build-system'])['build-backend'] !== 'hatchling.build') return [];
  const [file, buildKey]: [string, string[]] = parseToml(readText(root, 'hatch.toml')).build
    ? ['hatch.toml', ['build']]
    : ['pyproject.toml', ['tool', 'hatch', 'build']];
  const text = readText(root, file) ?? '';
  const sdistKey = [...buildKey, 'targets', 'sdist'];
  const [build, sdist] = [tableAt(parseToml(text), buildKey), tableAt(parseToml(text), sdistKey)];
  // Each setting of the target takes the place of the general one.
  const settings = { ...build, ...sdist };
  const listOf = (key: string) => [settings[key] ?? []].flat().map(String);

  const only = [...listOf('only-include'), ...listOf('packages')].map((path) => posix.join('/', path));
  const included = only.length > 0 ? only : listOf('include');
  // A pattern that does not start at a named folder of the root, such as `*.py` or `tests`, matches inside skills too.
  const tops = included.map((pattern) => /^(?:\/([^/*?[]+)(?:\/|$)|([^/*?[]+)\/.)/.exec(pattern)?.slice(1).join(''));
  const excluded = ignore()
    .add(settings['ignore-vcs'] ? '' : (readText(root, '.gitignore') ?? ''))
    .add(listOf('exclude'));
  const isPacked = (path: string) =>
    (tops.length === 0 || tops.some((top) => !top || top === path.split('/')[0])) && !excluded.ignores(path);

  const beside = folders.map((folder) => posix.join(folder, '../.gitignore')).filter((path) => path !== '.gitignore');
  const rules = [...new Set([...beside, ...placed])].filter(isPacked).map((path) => `/${path}`);
  for (const folder of folders.filter((one) => isPacked(`${one}/any-skill/SKILL.md`))) {
    const own = await committedIn(context, root, followLinks(root, folder));
    rules.push(`/${folder}/*`, ...own.map((name) => `!/${folder}/${name.replace(/[*?[\\]/g, '\\$&')}`));
  }
  if (rules.length === 0) return [];
  const table = 'exclude' in build && !('exclude' in sdist) ? buildKey : sdistKey;
  const mended = prependToList(text, table, 'exclude', rules, COMMENT);
  return [
    {
      message: "hatchling's sdist would publish what skillmount places",
      hint: `in ${file}, add ${JSON.stringify(rules)} to exclude under [${table.join('.')}], as skillmount add does`,
      mend: mended === undefined ? undefined : { file, text: mended },
    },
  ];
}

/** The names in `folder` that are the project's own, and stay in its package. */
async function committedIn(context: Context, root: string, folder: string): Promise<string[]> {
  const { stdout } = await git(context, ['ls-files', '-z', '--', `${folder}/`], { cwd: root });
  const paths = decode(stdout).split('\0').slice(0, -1);
  return [...new Set(paths.map((path) => path.slice(folder.length + 1).replace(/\/.*/s, '')))].filter(Boolean);
}

/** The text includes any byte-order mark, so that an edit keeps it. */
function readText(root: string, file: string): string | undefined {
  return ignoring(['EISDIR', 'ENOTDIR'], () => readIfExists(join(root, file)))?.toString();
}
