import { resolve } from 'node:path';
import { withClaim } from '../cache/claims.ts';
import { prefixed, setDigest } from '../cache/digest.ts';
import { agentFolder, DEFAULT_AGENTS } from '../resolver/agents.ts';
import type { FromOptions } from '../resolver/ensure-set.ts';
import { type Base, type BaseOptions, hashLock, readBaseProject } from '../resolver/project/base.ts';
import { readWorkingFiles } from '../resolver/project/read.ts';
import { openWorktree, type Worktree } from '../resolver/repository.ts';
import { type Context, expandTilde, type Options, withContext } from '../support/context.ts';
import { SkillmountError, unless } from '../support/error.ts';
import { shellQuote } from '../support/text.ts';
import { applyPlacement } from './apply.ts';
import { layersOf, readContents } from './contents.ts';
import { readGitConfig } from './git-config.ts';
import { foldersToGrant, planGrant, SETTINGS_FILE } from './grant.ts';
import { listTracked, locateFolder, planLinks } from './links.ts';
import { setPath } from './mount/mount-point.ts';
import { provideSet } from './provide.ts';
import {
  type Link,
  type PlacedSkill,
  type PlacementRecord,
  type Previous,
  type Remembered,
  readRecord,
  withWorktreeMutex,
} from './records.ts';

export interface PlaceOptions extends Options, BaseOptions, FromOptions {
  /** Agent ids, in place of the manifest's. Remembered. */
  agents?: string[];
  /** Layers, after those in the settings. Remembered. */
  skillsFrom?: string[];
  /** Forget what this worktree remembers. */
  reset?: boolean;
}

/** Names every commit and digest, so that a run can record what it ran with. */
export interface Placement {
  worktree: string;
  /** Null when there are no skills. */
  set: string | null;
  /** Null for a preview, and in a repository that has no base. */
  base: Base | null;
  preview: boolean;
  /** Each path is from the worktree's root. */
  links: Link[];
  skills: PlacedSkill[];
}

/** Links the worktree to the skills that its base pins, fetching what the cache lacks. */
export function place(options: PlaceOptions = {}): Promise<Placement> {
  return withContext(options, async (context) => {
    const record = await placeWorktree(context, await openWorktree(context), options);
    if (record?.base && differsFromWorkingCopy(record)) {
      const { ref, commit } = record.base;
      const mend = ref === commit ? 'name another --base' : `bring ${ref} up to date`;
      context.warn(
        `placed the lock of ${ref}, not the working copy's, which differs; to use that, ${mend} or pass --preview`,
      );
    }
    if (record) return showPlacement(record);
    throw new SkillmountError(
      'not-found',
      'there is nothing to place: the base has no .skillmount.yaml, and no layer is set',
      'pin a skill with skillmount add <source> and commit it, or pass --skills-from <dir>',
    );
  });
}

/** Does nothing, and gives nothing, where the repository has no manifest, no layer and no earlier placement. */
export function placeWorktree(
  context: Context,
  worktree: Worktree,
  options: PlaceOptions,
): Promise<PlacementRecord | undefined> {
  return withWorktreeMutex(context, worktree, async () => {
    const previous = readRecord(context, worktree);
    const kept = options.reset ? undefined : previous?.record;
    const remembered = remember(context, kept?.remembered, options);
    const [source, config] = await Promise.all([
      readBaseProject(context, worktree, { base: remembered.base, preview: options.preview }, kept?.base?.ref),
      readGitConfig(context, worktree.root),
    ]);
    if (remembered.base && source.base) remembered.base = source.base.ref;
    const layers = layersOf(context, worktree, remembered);
    if (!source.project && layers.length === 0 && !previous) return undefined;

    const contents = await readContents(context, worktree, source, layers, previous, options);
    const { skills, entries } = contents;
    const set = skills.length > 0 ? setDigest(entries) : null;
    const agents = remembered.agents ?? source.project?.agents ?? DEFAULT_AGENTS;
    // Refuses before anything is written.
    const { links, settingsFile } = await plan(context, worktree, agents, skills, set);

    return withClaim(context, [...(set ? [set] : []), ...entries.map(({ digest }) => digest)], async () => {
      if (set) await provideSet(context, contents);
      context.signal?.throwIfAborted();
      const { guest = false, record: last } = previous ?? {};
      const { home, mountPoint } = guest && last ? last : context;
      const { base = null, lockHash } = source;
      const next = {
        version: 1 as const,
        worktree,
        home,
        mountPoint,
        remembered,
        base,
        preview: options.preview ?? false,
        lockHash,
        set,
        skills,
        links,
      };
      const settings =
        set && settingsFile
          ? await planGrant(worktree, settingsFile, grantedFolders(context, previous, set), last?.owned.grants ?? [])
          : undefined;
      const record = await applyPlacement(context, { worktree, config, guest }, last?.owned, next, settings);
      adviseAddDir(context, agents, record);
      return record;
    });
  });
}

export function showPlacement({ worktree, set, base, preview, links, skills }: PlacementRecord): Placement {
  return { worktree: worktree.root, set: set && prefixed(set), base, preview, links, skills };
}

export function differsFromWorkingCopy({ worktree, lockHash }: PlacementRecord): boolean {
  const files = unless(['invalid-file', 'limit'], () => readWorkingFiles(worktree));
  return files?.lock !== undefined && hashLock(files) !== lockHash;
}

function remember(context: Context, kept: Remembered | undefined, options: PlaceOptions): Remembered {
  if (options.preview && options.base !== undefined)
    throw new SkillmountError('usage', '--preview reads the working copy, so it takes no --base', 'pass one of them');
  return {
    base: options.base ?? kept?.base,
    agents: options.agents ?? kept?.agents,
    skillsFrom:
      options.skillsFrom?.map((layer) => resolve(context.cwd, expandTilde(layer, context.env))) ?? kept?.skillsFrom,
  };
}

/** The links to make, and Claude Code's settings file if it is to get a grant. */
async function plan(
  context: Context,
  worktree: Worktree,
  agents: readonly string[],
  skills: PlacedSkill[],
  set: string | null,
): Promise<{ links: Link[]; settingsFile?: string }> {
  const named = agents.map(agentFolder);
  if (!set || named.length === 0) return { links: [] };
  const folders = [...new Set(named.map((folder) => locateFolder(worktree, folder)))];
  const granting = agents.includes('claude-code') && context.settings.claude_grant !== false;
  const settingsFiles = granting ? [`${locateFolder(worktree, '.claude')}/${SETTINGS_FILE}`] : [];
  const tracked = await listTracked(context, worktree, [...folders, ...settingsFiles]);
  const links: Link[] = [];
  for (const folder of folders)
    links.push(...(await planLinks(worktree, folder, tracked, skills, setPath(context, set))));
  return { links, settingsFile: settingsFiles.find((file) => !tracked.includes(file)) };
}

function grantedFolders(context: Context, previous: Previous | undefined, set: string): string[] {
  const host = previous?.guest ? previous.record : undefined;
  const standing = host?.set === set ? host.owned.grants[0]?.folders : undefined;
  return standing ?? foldersToGrant(host?.home ?? context.home, context.mountPoint, set);
}

/** These agents list the skills, but will not read their bundled files without being told that they may. */
function adviseAddDir(context: Context, agents: readonly string[], { set, owned }: PlacementRecord): void {
  if (!set) return;
  // Both resolve this path when they start. Resolved here, it would be wrong after the next mount or unmount.
  const flag = () => `--add-dir ${shellQuote(setPath(context, set))}`;
  if (agents.includes('claude-code') && owned.grants.length === 0 && context.settings.claude_grant !== false) {
    context.warn(
      `left .claude/${SETTINGS_FILE} alone, as it is tracked, un-ignored, a link or malformed; to let Claude Code read the skills' files, start it with ${flag()}`,
    );
  }
  if (agents.includes('github-copilot')) context.warn(`to let Copilot read the skills' files, start it with ${flag()}`);
}
