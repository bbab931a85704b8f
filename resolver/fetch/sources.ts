import { skillDigest } from '../../cache/digest.ts';
import type { Draft } from '../../cache/draft.ts';
import { publishDraft } from '../../cache/repair.ts';
import type { Context } from '../../support/context.ts';
import { hasCode, SkillmountError } from '../../support/error.ts';
import { git } from '../../support/git.ts';
import { mapParallel } from '../../support/parallel.ts';
import { groupBy } from '../../support/text.ts';
import { LOCK, type Pin } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import { buildSkills } from '../skills/build.ts';
import { follow } from '../skills/files.ts';
import { parseSource } from '../source/grammar.ts';
import { type OpenSource, ownFolder, withSource } from '../source/open.ts';
import { recordOrigins } from './origins.ts';
import { downloadInTurn } from './turn.ts';

/** Fetches pinned skills from their sources into the cache. Content that does not match its pin is refused. */
export async function fetchFromSources(
  context: Context,
  location: ProjectLocation,
  pins: readonly Pin[],
): Promise<void> {
  await mapParallel(
    groupBy(pins, ({ source, commit }) => `${source} ${commit}`),
    ([key, group]) =>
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
      withSource(context, { ...location, commit }, { ...parseSource(source), plain: true }, async (opened) => {
        for (const pin of group) {
          await buildPins(context, opened, [pin]).catch((error) => {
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

function isOwnFolder({ source, commit }: Pin): boolean {
  return !commit && ownFolder(source) !== undefined;
}

/** Pins of one source and commit. */
async function fetchRevision(context: Context, location: ProjectLocation, pins: Pin[]): Promise<void> {
  const [{ source, commit }] = pins as [Pin];
  const spec = { ...parseSource(source), commit, plain: !commit };
  await withSource(context, location, spec, async (opened) => {
    for (const draft of await buildPins(context, opened, pins)) await publishDraft(context, draft);
  });
  recordOrigins(context, location, pins);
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

/** Refuses unless the source gives every one as it is pinned. */
async function buildPins(context: Context, opened: OpenSource, pins: readonly Pin[]): Promise<Draft[]> {
  const orders = [];
  for (const pin of pins) {
    const found = await follow(opened.tree, pin.path);
    if (found?.entry.kind !== 'folder' || !opened.tree.list(found.path).has('SKILL.md'))
      throw notAsPinned(pin, `there is no skill at ${pin.path}`);
    orders.push({ ...pin, folder: found.path });
  }
  const built = await buildSkills(context, opened, orders);
  for (const { order, draft } of built) {
    const digest = skillDigest(draft.files);
    if (digest !== order.digest)
      throw notAsPinned(order, `its digest is sha256:${digest}, and the lock has sha256:${order.digest}`);
  }
  return built.map(({ draft }) => draft);
}

function notAsPinned({ name, source, commit }: Pin, cause: string): SkillmountError {
  const suspect = commit
    ? 'the lock was probably edited by hand: restore it, or'
    : 'the folder has changed since it was pinned: restore it, or';
  return new SkillmountError(
    'integrity',
    `${name} in ${source}${commit ? ` at ${commit.slice(0, 12)}` : ''} does not match the lock: ${cause}`,
    `${suspect} run skillmount update ${name} and commit the lock`,
  );
}
