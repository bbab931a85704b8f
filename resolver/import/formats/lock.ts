// The one shape that every other installer's lock is read into.
import type * as z from 'zod';
import { SkillmountError } from '../../../support/error.ts';

export interface ForeignLock {
  files: string[];
  entries: (Entry | Untakeable)[];
  /** The agents that the files name. */
  agents?: string[];
  /** The files also ask for what is no skill, such as prompts or servers. */
  hasMore?: boolean;
  /** A file beside the lock that asks for the same skills, and is not read. */
  manifest?: string;
}

/** One skill, or every skill of a source. */
export interface Entry {
  /** What the skill's copies are called. Absent where the other tool takes every skill that it finds. */
  name?: string;
  /** The name is only a folder's, and agents knew the skill by the name in its SKILL.md. */
  isFolderName?: boolean;
  source: string;
  /** The kind of source, where the text alone may not tell. */
  type?: string;
  ref?: string;
  commit?: string;
  tag?: string;
  /** The hash of the archive that was downloaded. */
  integrity?: string;
  /** The folder of the source to look in. */
  within?: string;
  /** Where the skill may be in the source, the likeliest first. */
  paths?: string[];
  exclude?: string[];
  /** The `skills` CLI's hash of the folder. */
  hash?: string;
  /** The SHA-256 of each file as the other tool wrote it, by its path in the skill. */
  written?: Map<string, string>;
  /** The files that the other tool may leave out of a copy. */
  omits?: RegExp;
}

export interface Untakeable {
  name: string;
  error: SkillmountError;
}

export function untakeable(name: string, cause: string): Untakeable {
  const hint = 'keep the other tool for it, or pin it from elsewhere with: skillmount add <source>';
  return { name, error: new SkillmountError('unsupported', cause, hint) };
}

/** Reads one item of a lock by itself, so that a faulty one does not cost the others. */
export function readItem<T>(
  name: string,
  item: unknown,
  schema: z.ZodType<T>,
  read: (item: T) => ForeignLock['entries'] | Entry | Untakeable,
): ForeignLock['entries'] {
  const { data, error } = schema.safeParse(item, { jitless: true });
  if (!error) return [read(data)].flat();
  return [untakeable(name, `its ${error.issues[0]?.path.join('.') || 'entry'} is missing or malformed`)];
}
