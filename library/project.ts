// The operations on a project's manifest and lock.
import { operation } from './operation.ts';

export type { FileChange } from '../cache/compare.ts';
export type { PermissionChange } from '../cache/permissions.ts';
export type { SkillChange } from '../resolver/diff/changes.ts';
export type { Diff, DiffOptions } from '../resolver/diff/diff.ts';
export type { Hit } from '../resolver/find.ts';
export type { Imported, ImportOptions } from '../resolver/import/import.ts';
export type { ListedSkill } from '../resolver/list.ts';
export type { EditableCopy, PatchOptions } from '../resolver/patch/open.ts';
export type { SavedPatch } from '../resolver/patch/save.ts';
export type { PluginRun } from '../resolver/plugins/runs.ts';
export type { PinnedSkill } from '../resolver/project/project.ts';
export type { RemoveOptions } from '../resolver/remove.ts';
export type { OfferedSkill } from '../resolver/skills/choose.ts';
export type { Added, AddOptions, Offer, SourceOptions } from '../resolver/take.ts';
export type { HeldBack } from '../resolver/update/hold.ts';
export type { PatchConflict } from '../resolver/update/patches.ts';
export type { Update, UpdateOptions } from '../resolver/update/update.ts';

const edit = () => import('./edit.ts');

/** Pins skills in the working copy's manifest and lock, and caches them. */
export const add = operation(async () => (await edit()).editing((await import('../resolver/add.ts')).add));

/** Takes skills out of the working copy's manifest and lock. If one name is unknown, nothing changes. */
export const remove = operation(async () => (await edit()).editing((await import('../resolver/remove.ts')).remove));

/** Moves pins as far as their refs allow, and makes the lock agree with the manifest. If one source fails, none moves. */
export const update = operation(async () =>
  (await edit()).editing((await import('../resolver/update/update.ts')).update),
);

/** How the text of the pinned skills differs between two locks. It fetches what the cache lacks. */
export const diff = operation(async () => (await import('./diff.ts')).diff);

/** Gives a copy of a pinned skill to edit. */
export const patch = operation(async () => (await import('../resolver/patch/open.ts')).patch);

/** Stores the edits in that copy as the skill's patch, pins the result, and deletes the copy. */
export const savePatch = operation(async () =>
  (await edit()).editing((await import('../resolver/patch/save.ts')).savePatch),
);

/** Deletes that copy, with its unsaved edits. */
export const discardCopy = operation(async () => (await import('../resolver/patch/open.ts')).discardCopy);

/** Removes a skill's patch, and pins the skill as its source has it. */
export const dropPatch = operation(async () =>
  (await edit()).editing((await import('../resolver/patch/save.ts')).dropPatch),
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
