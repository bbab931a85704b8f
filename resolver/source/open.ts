import { basename } from 'node:path';
import { cacheOf, withScratch } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { isTrustedPath } from '../fetch/origins.ts';
import type { ProjectLocation } from '../repository.ts';
import { checkAllowed, isShareOnlyIn } from './address.ts';
import { inFull, isLocal, kindOf, type Stored, sourceOf } from './grammar.ts';
import { localFolder, ownFolder } from './local-path.ts';
import type { Opened, OpenOptions, Resolution, SourceSpec, Version, Workplace } from './spec.ts';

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
    const opened = { source: spec.source, ...(await kindOf(spec).open(place, spec)) };
    const rootName = basename(opened.source.replace(':', '/')).replace(/\.git$/, '');
    return action({ path: spec.path, rootName, scratch: place.scratch, ...opened });
  });
}

/**
 * The versions that a source's ref could mean, with their dates. A source without history gives nothing.
 * - A range on a repository: every tag, in no order.
 * - A branch: its first-parent commits, newest first, down to the first that is as old as `since`.
 * - A tag or a commit: that one.
 * - A package: the versions within its range, or up to its dist-tag, best first.
 */
export function listVersions(
  context: Context,
  location: ProjectLocation,
  spec: SourceSpec,
  since?: Date,
): Promise<Version[] | undefined> {
  return inWorkplace(context, location, spec, async (place) => kindOf(spec).resolve?.(place, spec, since));
}

/** What the pin of the skill in `folder` records about its source. */
export function resolutionAt(opened: OpenSource, folder: string, files: readonly { id: string }[] = []): Resolution {
  const { type, tag, commit, integrity } = opened;
  const ids = files.map(({ id }) => id);
  return { type, tag, commit, integrity, ...opened.partOf?.(folder, ids) };
}

/** Whether a pin was made from the source as it is now. For a folder only reading the skill can tell, so never. */
export function isAt(opened: OpenSource, pin: Resolution & { path: string }): boolean {
  const { tag, commit, integrity } = resolutionAt(opened, pin.path);
  return Boolean(commit ?? integrity) && commit === pin.commit && integrity === pin.integrity && tag === pin.tag;
}

/** A stranger's manifest can name any path on this machine. One outside the repository must have been added here. */
export function mayReadUnasked(context: Context, location: ProjectLocation, item: Stored): boolean {
  if (!isLocal(sourceOf(item)) || ownFolder(item.source)) return true;
  return isTrustedPath(context, localFolder(context, location, item.source));
}

function inWorkplace<T>(
  context: Context,
  location: ProjectLocation,
  spec: OpenOptions,
  action: (place: Workplace) => Promise<T>,
): Promise<T> {
  const { source, pinned } = spec;
  if (!(location.worktree && ownFolder(source))) checkAllowed(context, inFull(spec));
  // For pins, the caller has decided this already, and may have been told otherwise by an option.
  if (!pinned && !isLocal(spec) && isShareOnlyIn(context.env)) {
    const message = `choosing a version means contacting ${source}, which SKILLMOUNT_SHARE_ONLY forbids`;
    throw new SkillmountError('denied', message, 'run this where sources can be reached, with that variable unset');
  }
  return withScratch(cacheOf(context.home), (scratch) => action({ context, location, scratch }));
}
