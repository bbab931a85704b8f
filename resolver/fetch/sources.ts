import { skillDigest } from '../../cache/digest.ts';
import type { Draft } from '../../cache/draft.ts';
import { publishDraft } from '../../cache/repair.ts';
import type { Context } from '../../support/context.ts';
import { hasCode, SkillmountError } from '../../support/error.ts';
import { git } from '../../support/git.ts';
import { mapParallel } from '../../support/parallel.ts';
import { pause } from '../../support/pause.ts';
import { groupBy } from '../../support/text.ts';
import { buildPlugin } from '../plugins/contents.ts';
import { LOCK, type Pin } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import { type Built, buildSkills, type Order } from '../skills/build.ts';
import { follow } from '../skills/files.ts';
import { sourceOf } from '../source/grammar.ts';
import { isOwnFolder } from '../source/local-path.ts';
import { type OpenSource, resolutionAt, withSource } from '../source/open.ts';
import { recordOrigins } from './origins.ts';
import { downloadInTurn } from './turn.ts';

/** Fetches pinned skills from their sources into the cache. Content that does not match its pin is refused. */
export async function fetchFromSources(
  context: Context,
  location: ProjectLocation,
  pins: readonly Pin[],
): Promise<void> {
  await pause();
  await mapParallel(groupBy(pins, revisionOf), ([key, group]) =>
    downloadInTurn(context, key, group, (missing) =>
      fetchRevision(context, location, missing).catch((error) => fetchAsCommitted(context, location, missing, error)),
    ),
  );
}

/** The skills in the repository's own folders that are no longer as they were pinned. It needs no network. */
export async function findEditedPins(
  context: Context,
  location: ProjectLocation,
  pins: readonly Pin[],
): Promise<Pin[]> {
  const edited: Pin[] = [];
  for (const [source, group] of groupBy(pins.filter(isOwnFolder), ({ source }) => source)) {
    const compare = (commit?: string) =>
      withSource(context, { ...location, commit }, { ...sourceOf({ source }), pinned: group }, async (opened) => {
        for (const pin of group) {
          await buildPins(context, location, opened, [pin]).catch((error) => {
            if (!hasCode(error, 'integrity', 'invalid-skill')) throw error;
            edited.push(pin);
          });
        }
      });
    // A folder that is not in the working copy may only be outside a sparse checkout.
    await compare().catch((error) => (hasCode(error, 'not-found') ? compare('HEAD') : Promise.reject(error)));
  }
  return edited;
}

/** The same for pins that one download serves. A site's skills, and each set of submodules, are downloaded apart. */
export function revisionOf({ source, type, tag, commit, submodules, url, integrity }: Pin): string {
  return JSON.stringify([source, type, commit ?? tag, submodules, url, integrity]);
}

/** Opens a pin's source as it was pinned. With `whole`, reading it needs no further download. */
export function withRevision<T>(
  context: Context,
  location: ProjectLocation,
  pin: Pin,
  action: (opened: OpenSource) => Promise<T>,
  { whole = false } = {},
): Promise<T> {
  const spec = { ...sourceOf(pin), commit: pin.commit, tag: pin.tag, pinned: [pin], whole };
  return withSource(context, location, spec, action);
}

/** Builds pins of one revision from their open source, publishes them, and records that the source gave them. */
export async function publishPins(
  context: Context,
  location: ProjectLocation,
  opened: OpenSource,
  pins: Pin[],
): Promise<void> {
  for (const draft of await buildPins(context, location, opened, pins)) await publishDraft(context, draft);
  recordOrigins(context, location, pins);
}

function fetchRevision(context: Context, location: ProjectLocation, pins: Pin[]): Promise<void> {
  return withRevision(context, location, pins[0] as Pin, (opened) => publishPins(context, location, opened, pins));
}

/**
 * A folder of the repository may have been edited since it was pinned. The pin holds all the same, as it does on a
 * machine that has it cached: the content is in the commit that brought its digest into the lock.
 */
async function fetchAsCommitted(
  context: Context,
  location: ProjectLocation,
  pins: Pin[],
  failure: unknown,
): Promise<void> {
  const { worktree, commit: base } = location;
  if (!worktree || !base || !pins.every(isOwnFolder) || !hasCode(failure, 'integrity')) throw failure;
  for (const pin of pins) {
    const args = ['log', '-1', '--format=%H', '--no-show-signature', `-S${pin.digest}`, base, '--', `*${LOCK}`];
    const commit = (await git(context, args, { cwd: worktree.root })).stdout.toString().trim();
    if (!commit) throw failure;
    await fetchRevision(context, { ...location, commit }, [pin]);
  }
  context.warn('out-of-date', `${pins[0]?.source} has changed since it was pinned; skillmount update takes the change`);
}

/** Builds the pins' skills, and refuses any whose digest is not the pinned one. */
async function buildPins(
  context: Context,
  location: ProjectLocation,
  opened: OpenSource,
  pins: readonly Pin[],
): Promise<Draft[]> {
  const orders = [];
  for (const pin of pins.filter(({ plugin }) => !plugin)) {
    await pause();
    const found = await follow(opened.tree, pin.path);
    if (found?.entry.kind !== 'folder' || !opened.tree.list(found.path).has('SKILL.md'))
      throw notAsPinned(opened, pin, `there is no skill at ${pin.path}`);
    orders.push({ ...pin, folder: found.path });
  }
  const built: Built<Pin & Order>[] = await buildSkills(context, opened, orders);
  for (const pin of pins.filter(({ plugin }) => plugin))
    built.push(...(await buildPlugin(context, location, opened, pin)));
  for (const { order, draft } of built) {
    await pause();
    const digest = skillDigest(draft.files);
    if (digest !== order.digest)
      throw notAsPinned(opened, order, `its digest is sha256:${digest}, and the lock has sha256:${order.digest}`);
  }
  return built.map(({ draft }) => draft);
}

function notAsPinned(opened: OpenSource, pin: Pin, cause: string): SkillmountError {
  const { name, source, type, commit } = pin;
  const update = `run skillmount update ${name} and commit the lock`;
  if (type && !(pin.integrity && pin.integrity === resolutionAt(opened, pin.path).integrity)) {
    return new SkillmountError(
      'integrity',
      `${source} has changed since ${name} was pinned, and the pinned content is not in the cache: ${cause}`,
      `place it from a share that has it, with --from <url>; or, to take what is there now, ${update}`,
    );
  }
  const suspect =
    commit || type ? 'the lock was probably edited by hand' : 'the folder has changed since it was pinned';
  return new SkillmountError(
    'integrity',
    `${name} in ${source}${commit ? ` at ${commit.slice(0, 12)}` : ''} does not match the lock: ${cause}`,
    `${suspect}: restore it, or ${update}`,
  );
}
