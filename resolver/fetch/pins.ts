import { missingFrom } from '../../cache/missing.ts';
import type { Context } from '../../support/context.ts';
import type { Pin } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import { fetchSkills } from './set.ts';
import { type FromOptions, suppliersOf } from './suppliers.ts';

/** Leaves these pins' skills in the cache, without making a set of them. The caller holds a claim on them. */
export async function fetchMissing(
  context: Context,
  location: ProjectLocation,
  pins: readonly Pin[],
  options: FromOptions,
): Promise<void> {
  await fetchSkills(context, await missingFrom(context, pins), suppliersOf(context, pins, location, options));
}
