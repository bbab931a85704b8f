import { skillDigest } from '../cache/digest.ts';
import type { Draft } from '../cache/draft.ts';
import { cacheOf, readSkillIndex } from '../cache/layout.ts';
import { publishDraft } from '../cache/repair.ts';
import type { Context } from '../support/context.ts';
import { mapInSteps, paced } from '../support/pause.ts';
import { refuseBlocked } from './fetch/blocks.ts';
import { recordOrigins } from './fetch/origins.ts';
import type { Pin } from './project/project.ts';
import type { ProjectLocation } from './repository.ts';
import { buildSkills, type Order } from './skills/build.ts';
import type { Skill } from './skills/discover.ts';
import type { SkillFile } from './skills/files.ts';
import { checkInvisible } from './skills/invisible.ts';
import { type OpenSource, resolutionAt } from './source/open.ts';

export interface PinOptions {
  allowInvisible?: boolean;
  skipInvalid?: boolean;
  /** The pins that these replace. What they hold has been accepted once, and is not questioned again. */
  previous?: readonly Pin[];
}

type PinOrder = Order & Pick<Pin, 'plugin'>;

export function orderFor(skill: Skill, name = skill.name): PinOrder {
  return { name, folder: skill.folder, omit: skill.omit, renamedFrom: name === skill.name ? undefined : skill.name };
}

/** Builds skills from an open source, checks them, caches them, and gives their pins. */
export async function pinSkills(
  context: Context,
  location: ProjectLocation,
  opened: OpenSource,
  orders: readonly PinOrder[],
  options: PinOptions,
): Promise<{ pin: Pin; files: SkillFile[] }[]> {
  const { source, ref } = opened;
  // Where a source cannot say which files are executable, the previous digest decides.
  const digests = new Map(options.previous?.map(({ name, digest }) => [name, digest]));
  const guided = orders.map((order) => ({ digest: digests.get(order.name), ...order }));
  const built = await buildSkills(context, opened, guided, options.skipInvalid);
  const drafts = built.map(({ draft }) => draft);
  // A pin that is blocked already must not keep `update` from moving the others.
  const made = drafts.map(({ name, files }) => ({ name, digest: skillDigest(files) }));
  refuseBlocked(
    context,
    made.filter(({ name, digest }) => digests.get(name) !== digest),
  );
  if (!options.allowInvisible) await checkNewText(context, drafts, options.previous ?? []);
  const pinned = [];
  for (const { order, draft, files } of built) {
    const { name, folder, plugin, omit, renamedFrom } = order;
    const digest = await publishDraft(context, draft);
    // The files of a plugin from another source say nothing about this one.
    const resolution = resolutionAt(opened, folder, plugin?.source ? [] : files);
    pinned.push({
      pin: { name, source, ref, ...resolution, path: folder || '.', plugin, omit, renamedFrom, digest },
      files,
    });
  }
  const pins = pinned.map(({ pin }) => pin);
  recordOrigins(context, location, pins);
  return pinned;
}

/** Looks for invisible characters in all that the previous pins do not hold. */
async function checkNewText({ home }: Context, drafts: Draft[], previous: readonly Pin[]): Promise<void> {
  const digests = new Set(previous.map(({ digest }) => digest));
  const accepted = (await paced(mapInSteps(digests, (digest) => readSkillIndex(cacheOf(home), digest) ?? []))).flat();
  const changed = digests.size === 0 ? drafts : drafts.filter(({ files }) => !digests.has(skillDigest(files)));
  await checkInvisible(changed, new Set(accepted.map(({ hash }) => hash)));
}
