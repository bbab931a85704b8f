// Following submodules: each is opened at the commit that its parent names, and shown in its place in the parent's tree.
import { posix } from 'node:path';
import type { Context } from '../../../support/context.ts';
import { recoverable, SkillmountError } from '../../../support/error.ts';
import { decode, redact } from '../../../support/text.ts';
import { checkAllowed } from '../address.ts';
import type { GitSpec, Opened, OpenOptions } from '../spec.ts';
import { contains, joinPath, listingCounter, readHeads, type Tree } from '../tree.ts';
import { graft, mountOf } from './graft.ts';

/** Each one costs a fetch, and submodules can hold each other many times over. */
const MOST_SUBMODULES = 64;
const SCP = /^(?:(\w[\w.-]*)@)?(\w[\w.-]+):(?![:-]|\/\/)([^@]+)$/;

/**
 * A new pin records the submodules that its files come from. A pin that is fetched opens only those, so one that records
 * none has the same digest in every release.
 */
export async function withSubmodules(
  context: Context,
  spec: OpenOptions<GitSpec>,
  root: Tree,
  open: (spec: OpenOptions<GitSpec>) => Promise<Opened>,
): Promise<Pick<Opened, 'tree' | 'partOf'>> {
  const pinned = spec.pinned?.flatMap(({ submodules = [] }) => submodules);
  if (!root.list('').has('.gitmodules') || pinned?.length === 0) return { tree: root };

  const mounts = [{ at: '', tree: root, spec }];
  const count = listingCounter(spec.source);
  let tried = 0;
  for (const parent of mounts) {
    const urls = await submoduleUrls(parent.tree);
    const found = await explore(parent.tree, parent.at, count);
    for (const { path, commit, isInSkill } of found.submodules) {
      const at = joinPath(parent.at, path);
      const isWanted = pinned?.some((inner) => contains(at, inner)) ?? mayHoldSkills(spec, found, at, isInSkill);
      const url = urls.get(path);
      if (!url || !isWanted || ++tried > MOST_SUBMODULES) continue;
      try {
        const child = { ...submoduleSource(parent.spec, url), commit, whole: spec.whole };
        checkAllowed(context, child.source);
        mounts.push({ at, tree: (await open(child)).tree, spec: child });
      } catch (cause) {
        const error = recoverable(cause);
        if (pinned) throw error;
        context.warn('skipped', `skipped the submodule ${at}: ${error.message}`);
      }
    }
  }

  const partOf = (_: string, ids: readonly string[]) => {
    const submodules = [...new Set(ids.flatMap((id) => mounts[mountOf(id)]?.at || []))].sort();
    return submodules.length > 0 ? { submodules } : {};
  };
  return { tree: graft(mounts), partOf };
}

/** For each of these submodules, a sentence that names the source to add in its place. */
export async function describeSubmodules(tree: Tree, paths: readonly string[]): Promise<string[]> {
  const urls = paths.length > 0 ? await submoduleUrls(tree) : undefined;
  return paths.map(
    (path) =>
      `${path} is a submodule, which is not fetched; for its skills, run: skillmount add ${redact(urls?.get(path) ?? '<its URL>')}`,
  );
}

/** The URL of each submodule that `.gitmodules` names, by its path. */
async function submoduleUrls(tree: Tree): Promise<Map<string | undefined, string | undefined>> {
  const file = tree.list('').get('.gitmodules');
  const bytes = file?.kind === 'file' ? (await readHeads(tree, [file.id], 1 << 20)).get(file.id) : undefined;
  const sections = (bytes ? decode(bytes) : '').split(/^[ \t]*\[/m).slice(1);
  const value = (section: string, key: string) =>
    new RegExp(`^[ \\t]*${key}[ \\t]*=(.*)`, 'im')
      .exec(section)?.[1]
      ?.trim()
      .replace(/^"(.*)"$/, '$1');
  return new Map(sections.map((section) => [value(section, 'path'), value(section, 'url')]));
}

/** Most submodules are libraries or test tools, which are large and whose skills the source's author does not ship. */
function mayHoldSkills(spec: OpenOptions<GitSpec>, found: Explored, at: string, isInSkill: boolean): boolean {
  const { path: scope = '.', names = [], submodules = [] } = spec;
  if ([scope, ...submodules].some((path) => contains(at, path))) return true;
  if (isInSkill) return false;
  if (found.linked.some((target) => contains(at, target))) return true;
  if (scope !== '.') return contains(scope, at);
  return (
    /(^|\/)(skills|plugins)(\/|$)/.test(at) || found.skills.size === 0 || names.some((name) => !found.skills.has(name))
  );
}

interface Explored {
  submodules: { path: string; commit: string; isInSkill: boolean }[];
  /** The names of the folders that are skills. */
  skills: Set<string>;
  /** Where links lead, from the source's root. */
  linked: string[];
}

async function explore(tree: Tree, at: string, count: (path: string) => void): Promise<Explored> {
  const found: Explored = { submodules: [], skills: new Set(), linked: [] };
  const folders = tree.list('').has('.gitmodules') ? [{ path: '', isInSkill: false }] : [];
  for (const folder of folders) {
    const entries = tree.list(folder.path);
    if (entries.has('SKILL.md')) found.skills.add(posix.basename(folder.path));
    const isInSkill = folder.isInSkill || entries.has('SKILL.md');
    for (const [name, { kind, id }] of entries) {
      if (/^\.{0,2}$/.test(name)) continue;
      const path = joinPath(folder.path, name);
      count(path);
      if (kind === 'folder') folders.push({ path, isInSkill });
      if (kind === 'submodule') found.submodules.push({ path, commit: id, isInSkill });
      if (kind === 'link') found.linked.push(posix.join(at, folder.path, await tree.linkTarget(id)));
    }
  }
  return found;
}

/**
 * Where a submodule is fetched from. The source's author wrote `written`, so it may choose https or the transport that
 * the user chose for the parent, and never a path on this machine.
 */
function submoduleSource(parent: GitSpec, written: string): GitSpec {
  const from = parent.url;
  const [, user, host, path] = SCP.exec(from) ?? [];
  const [, , writtenHost, writtenPath] = SCP.exec(written) ?? [];
  const base = host ? undefined : new URL(`${from}/`);
  let url: string | undefined;
  if (/^\.\.?\//.test(written)) {
    const joined = posix.join(path ?? '', written);
    url = base ? URL.parse(written, base.href)?.href : `${user ? `${user}@` : ''}${host}:${joined}`;
  } else if (writtenHost && base?.protocol.startsWith('http') && writtenHost === base.hostname) {
    // Authors often write ssh for a host that the user reaches over https.
    url = `${base.origin}/${writtenPath}`;
  } else url = written;

  const transportOf = (text: string) => (SCP.test(text) ? 'ssh:' : /^\w+:(?=\/\/\w)/.exec(text)?.[0]);
  const transport = url && transportOf(url);
  if (
    !url ||
    !transport ||
    transport === 'file:' ||
    !['https:', transportOf(from)].includes(transport) ||
    /\p{Cc}/u.test(url)
  ) {
    throw new SkillmountError(
      'denied',
      `its URL, ${redact(written)}, is a local path or needs another transport than its parent`,
      'add that repository as a source of its own',
    );
  }
  const source = url.replace(/^(https?:\/\/)[^/]*@/, '$1').replace(/\/+$/, '');
  const credentials = base && URL.parse(source)?.origin === base.origin ? parent.credentials : undefined;
  return { kind: 'git', source, url: source, credentials };
}
