import { join } from 'node:path';
import { sha256, skillDigest } from '../cache/digest.ts';
import { acceptDraft, isIntact } from '../cache/repair.ts';
import { initStore, storeOf } from '../cache/store.ts';
import type { Context } from '../support/context.ts';
import { SkillmountError } from '../support/error.ts';
import { withMutex } from '../support/mutex.ts';
import { mapParallel } from '../support/parallel.ts';
import { groupBy } from '../support/text.ts';
import { recordOrigins } from './origins.ts';
import type { Pin } from './project/project.ts';
import type { Surroundings } from './repository.ts';
import { buildSkills } from './skills/build.ts';
import { follow } from './skills/files.ts';
import { parseSource } from './source/grammar.ts';
import { type OpenSource, withSource } from './source/open.ts';

/** Fetches pinned skills from their sources into the cache. Content that does not match its pin is refused. */
export async function restorePins(context: Context, around: Surroundings, pins: readonly Pin[]): Promise<void> {
  const store = storeOf(context.home);
  initStore(store);
  await mapParallel(
    groupBy(pins, ({ source, commit }) => `${source} ${commit}`),
    ([key, group]) =>
      // Of many placements that need one source at once, the first fetches it and the rest find it cached.
      withMutex(join(store.mutexes, sha256(key)), context.signal, async () => {
        const missing = group.filter(({ digest }) => !isIntact(store, digest));
        if (missing.length === 0) return;
        const [{ source, commit }] = group;
        await withSource(context, around, { ...parseSource(source), commit, plain: !commit }, (opened) =>
          restoreFrom(context, opened, missing),
        );
        recordOrigins(context, around, missing);
      }),
  );
}

async function restoreFrom(context: Context, opened: OpenSource, pins: readonly Pin[]): Promise<void> {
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
  for (const { draft } of built) await acceptDraft(context, draft);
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
