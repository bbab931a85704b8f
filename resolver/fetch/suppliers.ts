import type { SetEntry } from '../../cache/digest.ts';
import type { Context } from '../../support/context.ts';
import type { LayerSkill } from '../layer/layers.ts';
import type { Pin } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';

/** Somewhere to get skills from, with the skills that it may be asked for. */
export type Supplier =
  | ShareSupplier
  | { kind: 'source'; skills: readonly Pin[]; location: ProjectLocation }
  | { kind: 'layer'; skills: readonly LayerSkill[] };

export interface ShareSupplier {
  kind: 'share';
  skills: readonly SetEntry[];
  url: string;
}

export interface FromOptions {
  /** A share to copy missing skills from, before their sources are tried. Default: `$SKILLMOUNT_FROM`. */
  from?: string;
}

export function shareOf(context: Context, { from }: FromOptions): string | undefined {
  return from ?? (context.env.SKILLMOUNT_FROM || undefined);
}

/** The share, if one is named, and then the pins' own sources. */
export function suppliersOf(
  context: Context,
  skills: readonly Pin[],
  location: ProjectLocation,
  options: FromOptions,
): Supplier[] {
  const url = shareOf(context, options);
  return [...(url ? [{ kind: 'share', skills, url } as const] : []), { kind: 'source', skills, location }];
}
