import type { SetEntry } from '../../cache/digest.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';

/** The skills of a set that is known by its digest alone. */
export async function downloadSetIndex(_context: Context, _from: string, _set: string): Promise<SetEntry[]> {
  throw new SkillmountError('unsupported', 'not written yet', '');
}

/** Caches the `wanted` skills of the set `skills` from the share at `from`, and gives those that the share lacks. */
export async function downloadSkills(
  _context: Context,
  _from: string,
  _wanted: readonly SetEntry[],
  _skills: readonly SetEntry[],
): Promise<SetEntry[]> {
  throw new SkillmountError('unsupported', 'not written yet', '');
}
