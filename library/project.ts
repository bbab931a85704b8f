// The operations on a project's manifest and lock.
import { operation } from './operation.ts';

export type { Added, AddOptions, Offer, OfferedSkill, SourceOptions } from '../resolver/add.ts';
export type { Hit } from '../resolver/find.ts';
export type { Imported, ImportOptions } from '../resolver/import/import.ts';
export type { ListedSkill } from '../resolver/list.ts';
export type { PinnedSkill } from '../resolver/project/project.ts';
export type { RemoveOptions } from '../resolver/remove.ts';
export type { FileChange, SkillChange } from '../resolver/update/changes.ts';
export type { Update, UpdateOptions } from '../resolver/update/update.ts';

const edit = () => import('./edit.ts');

/** Pins skills in the working copy's manifest and lock, and caches them. */
export const add = operation(async () => (await edit()).editing((await import('../resolver/add.ts')).add));

/** Takes skills out of the working copy's manifest and lock. If one name is unknown, nothing changes. */
export const remove = operation(async () => (await edit()).editing((await import('../resolver/remove.ts')).remove));

/** Moves pins to the tips of their refs, and makes the lock agree with the manifest. If one source fails, none moves. */
export const update = operation(async () =>
  (await edit()).editing((await import('../resolver/update/update.ts')).update),
);

/** Pins what another installer's lock names, at its commits where it has them. Its files are left as they are. */
export const importLock = operation(async () =>
  (await edit()).editing((await import('../resolver/import/import.ts')).importLock),
);

/** The working copy's pins. */
export const list = operation(async () => (await import('../resolver/list.ts')).list);

/** The skills that a source offers. It changes nothing, and needs no project. */
export const listSource = operation(async () => (await import('../resolver/add.ts')).listSource);

/** Searches the skills.sh directory, or the one at `$SKILLS_API_URL`. */
export const find = operation(async () => (await import('../resolver/find.ts')).find);
