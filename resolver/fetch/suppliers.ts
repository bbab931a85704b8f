import type { SetEntry } from '../../cache/digest.ts';
import type { Context } from '../../support/context.ts';
import type { SkillmountError } from '../../support/error.ts';
import type { LayerSkill } from '../layer/layers.ts';
import { type Pin, upstreamOf } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import { isShareOnlyIn } from '../source/address.ts';
import { isLocal, sourceOf } from '../source/grammar.ts';

/** Somewhere to get skills from, with the skills that it may be asked for. */
export type Supplier =
  | ShareSupplier
  /** `pins` are all the lock's pins. */
  | { kind: 'source'; skills: readonly Pin[]; location: ProjectLocation; pins: readonly Pin[] }
  | { kind: 'patch'; skills: readonly Pin[]; location: ProjectLocation; upstream: readonly Supplier[] }
  | { kind: 'layer'; skills: readonly LayerSkill[] };

export interface ShareSupplier {
  kind: 'share';
  skills: readonly SetEntry[];
  url: string;
  /** What a mounted share was mounted with. Its token takes the place of `SKILLMOUNT_TOKEN`. */
  mounted?: { token?: string; caFile?: string };
  /** The lock's pins, from which the share can make the set. A set that is asked for by its digest has none. */
  pins?: readonly Pin[];
  /** Present once the pins have been sent. It is undefined if the address is not a share that takes them. */
  answer?: Answer;
}

/** What a share said about a lock that it did not refuse. */
export interface Answer {
  /** The lock as it was sent. */
  lock: Buffer;
  /** The names of the skills that the share will not hand out. */
  lacking: readonly string[];
  /** Why it did not make the set, if it did not. */
  shortfall?: SkillmountError;
}

export interface FromOptions {
  /** A share to copy missing skills from, before their sources are tried. Default: `$SKILLMOUNT_FROM`. */
  from?: string;
  /** Never contact a source. The project's own folders are still read. Default: whether `$SKILLMOUNT_SHARE_ONLY` is 1. */
  shareOnly?: boolean;
}

export function shareOf(context: Context, { from }: FromOptions): string | undefined {
  return from ?? (context.env.SKILLMOUNT_FROM || undefined);
}

/** The share, if one is named, then the pins' own sources, and then their patches. */
export function suppliersOf(
  context: Context,
  skills: readonly Pin[],
  location: ProjectLocation,
  options: FromOptions,
): Supplier[] {
  const url = shareOf(context, options);
  const shareOnly = options.shareOnly ?? isShareOnlyIn(context.env);
  const suppliers: Supplier[] = url ? [{ kind: 'share', skills, pins: skills, url }] : [];
  const isReachable = (pin: Pin) => !shareOnly || isOnThisMachine(pin);
  const unpatched = skills.filter((pin) => !pin.patch && isReachable(pin));
  suppliers.push({ kind: 'source', skills: unpatched, location, pins: skills });
  const patched = skills.filter(({ patch }) => patch);
  if (patched.length === 0) return suppliers;
  const upstream = suppliersOf(context, patched.map(upstreamOf), location, options);
  return [...suppliers, { kind: 'patch', skills: patched, location, upstream }];
}

function isOnThisMachine(pin: Pin): boolean {
  return isLocal(sourceOf(pin)) && !pin.plugin?.source;
}
