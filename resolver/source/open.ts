import { basename } from 'node:path';
import { cacheOf, withScratch } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { hasCode, SkillmountError } from '../../support/error.ts';
import type { ProjectLocation } from '../repository.ts';
import { checkAllowed, isShareOnlyIn } from './address.ts';
import { KINDS } from './grammar.ts';
import { ownFolder } from './local-path.ts';
import type { Opened, OpenOptions, Resolution, SourceSpec, Version, Workplace } from './spec.ts';
import { tokenFor } from './web/token.ts';

export { localFolder, ownFolder, storedPath } from './local-path.ts';
export type { OpenOptions, Version } from './spec.ts';

export interface OpenSource extends Opened {
  source: string;
  rootName: string;
  /** For drafts. Removed when the source is closed. */
  scratch: string;
}

/** Opens any kind of source for the length of `action`. */
export function withSource<T>(
  context: Context,
  location: ProjectLocation,
  spec: OpenOptions,
  action: (opened: OpenSource) => Promise<T>,
): Promise<T> {
  return inWorkplace(context, location, spec, async (place) => {
    const opened = await askKinds(place, spec, async (one) => ({
      source: one.source,
      ...(await KINDS[one.kind].open(place, one)),
    }));
    const rootName = basename(opened.source.replace(':', '/')).replace(/\.git$/, '');
    return action({ path: spec.path, rootName, scratch: place.scratch, ...opened });
  });
}

/**
 * The versions that a source's ref could mean, with their dates. Nothing for a source without history, such as a folder.
 * - A range on a repository: every tag, in no order.
 * - A branch: its first-parent commits, newest first, as far as the first from `since` or earlier. A tag or commit: that one.
 * - A package: the versions within its range, or up to its dist-tag, best first.
 */
export function listVersions(
  context: Context,
  location: ProjectLocation,
  spec: SourceSpec,
  since?: Date,
): Promise<Version[] | undefined> {
  return inWorkplace(context, location, spec, (place) =>
    askKinds(place, spec, async (one) => {
      const { resolve, open } = KINDS[one.kind];
      if (resolve) return resolve(place, one, since);
      // Only opening it shows that the URL is of this kind.
      if (spec.unsure) await open(place, one);
      return undefined;
    }),
  );
}

/** What the pin of the skill in `folder` records about its source. */
export function resolutionAt(opened: OpenSource, folder: string, files: readonly { id: string }[] = []): Resolution {
  const { type, tag, commit, integrity } = opened;
  return {
    type,
    tag,
    commit,
    integrity,
    ...opened.partOf?.(
      folder,
      files.map(({ id }) => id),
    ),
  };
}

/** Whether a pin was made from the source as it is now. For a folder only reading the skill can tell, so never. */
export function isAt(opened: OpenSource, pin: Resolution & { path: string }): boolean {
  const { tag, commit, integrity } = resolutionAt(opened, pin.path);
  return Boolean(commit ?? integrity) && commit === pin.commit && integrity === pin.integrity && tag === pin.tag;
}

function inWorkplace<T>(
  context: Context,
  location: ProjectLocation,
  { kind, source, url = source, pinned }: OpenOptions,
  action: (place: Workplace) => Promise<T>,
): Promise<T> {
  if (!(location.worktree && ownFolder(source))) checkAllowed(context, url);
  // For pins, the caller has decided this already, and may have been told otherwise by an option.
  if (!pinned && kind !== 'local' && isShareOnlyIn(context.env)) {
    const message = `choosing a version means contacting ${source}, which SKILLMOUNT_SHARE_ONLY forbids`;
    throw new SkillmountError('denied', message, 'run this where sources can be reached, with that variable unset');
  }
  return withScratch(cacheOf(context.home), (scratch) => action({ context, location, scratch }));
}

/** An http URL on an unknown host may be a repository, a site or a file. It is tried as each until one answers. */
async function askKinds<T>(
  { context }: Workplace,
  spec: OpenOptions,
  ask: (spec: OpenOptions) => Promise<T>,
): Promise<T> {
  if (!spec.unsure || spec.ref || spec.commit) return ask(spec);
  const url = new URL(spec.source);
  // git would ask on the terminal for a private site's password, so it goes last where a site is the more likely.
  const order = url.pathname === '/' || tokenFor(context, url) ? ['site', 'file', 'git'] : ['git', 'site', 'file'];
  const failures: SkillmountError[] = [];
  for (const kind of order as SourceSpec['kind'][]) {
    const parsed = kind === 'git' ? spec : KINDS[kind].parse(spec.source + (spec.query ?? ''), true);
    try {
      return await ask({ ...spec, ...parsed });
    } catch (error) {
      if (!hasCode(error, 'unreachable', 'denied', 'not-found', 'usage')) throw error;
      const failure = error as SkillmountError;
      // A server that is silent or down would be so for the other kinds too.
      if (/timed out|connect|resolve host|ECONN|ENOTFOUND/.test(failure.message.replace(spec.source, '')))
        throw failure;
      failures.push(failure);
    }
  }
  const [first, ...others] = failures as [SkillmountError];
  const also = (others as SkillmountError[]).map(({ message }) => `\nalso tried: ${message}`);
  throw new SkillmountError(first.code, first.message, first.hint + [...new Set(also)].join(''));
}
