import { skillDigest } from '../cache/digest.ts';
import { acceptDraft } from '../cache/repair.ts';
import { readSkillIndex, storeOf } from '../cache/store.ts';
import type { Context } from '../support/context.ts';
import { recordOrigins } from './origins.ts';
import type { Pin } from './project/project.ts';
import type { Surroundings } from './repository.ts';
import { buildSkills, type Order } from './skills/build.ts';
import type { Skill } from './skills/discover.ts';
import type { SkillFile } from './skills/files.ts';
import { checkInvisible } from './skills/invisible.ts';
import type { OpenSource } from './source/open.ts';

export interface PinOptions {
  allowInvisible?: boolean;
  skipInvalid?: boolean;
  /** The pins that these replace. What they hold has been accepted once, and is not questioned again. */
  previous?: readonly Pin[];
}

export function orderFor(skill: Skill, name = skill.name): Order {
  return { name, folder: skill.folder, renamedFrom: name === skill.name ? undefined : skill.name };
}

/** Builds skills from an open source, checks them, caches them, and gives their pins. */
export async function pinSkills(
  context: Context,
  around: Surroundings,
  opened: OpenSource,
  orders: readonly Order[],
  options: PinOptions,
): Promise<{ pin: Pin; files: SkillFile[] }[]> {
  const { source, ref, commit } = opened;
  const built = await buildSkills(context, opened, orders, options.skipInvalid);
  if (!options.allowInvisible) {
    const known = new Set(options.previous?.map(({ digest }) => digest));
    const accepted = [...known]
      .flatMap((digest) => readSkillIndex(storeOf(context.home), digest) ?? [])
      .map(({ hash }) => hash);
    checkInvisible(
      built.map(({ draft }) => draft).filter(({ files }) => known.size === 0 || !known.has(skillDigest(files))),
      new Set(accepted),
    );
  }
  const pinned = [];
  for (const { order, draft, files } of built) {
    const digest = await acceptDraft(context, draft);
    pinned.push({
      pin: { name: order.name, source, ref, commit, path: order.folder || '.', renamedFrom: order.renamedFrom, digest },
      files,
    });
  }
  recordOrigins(
    context,
    around,
    pinned.map(({ pin }) => pin),
  );
  return pinned;
}
