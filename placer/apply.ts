import { posix } from 'node:path';
import type { Worktree } from '../resolver/repository.ts';
import type { Context } from '../support/context.ts';
import { lstatIfExists, removeTree } from '../support/files.ts';
import { inHome } from '../support/paths.ts';
import { isSameAccess, removeGrant, writeGrant } from './claude/grant.ts';
import { exposureError, findExposed } from './hiding/exposure.ts';
import { hide, unhide } from './hiding/hide.ts';
import { clearTemporariesBeside, createLinks, missingFolders, removeEmptyFolders, removeLinks } from './links.ts';
import type { Plan } from './plan.ts';
import { deleteRecord, recordFile, stateFolder, writeRecord } from './records/files.ts';
import type { Link, Owned, PlacementRecord } from './records/format.ts';
import { writeExtension } from './session/hooks.ts';
import { listCopiesFolders, listLeftCopies } from './writable/folder.ts';

const copies = () => import('./writable/copies.ts');

const NOTHING_OWNED: Owned = { sets: [], links: [], folders: [], grants: [] };

/** Takes a worktree from what we own in it now to what the plan says. Gives the record as it ends up. */
export async function applyPlan(context: Context, plan: Plan): Promise<PlacementRecord> {
  const { worktree, guest, previous, next, paths } = plan;
  const before = previous?.owned ?? NOTHING_OWNED;
  await settleCopies(context, worktree, !previous);
  // Our link to a whole folder stands in the way of links inside it.
  const inTheWay = before.links.filter((link) => next.links.some(({ path }) => path.startsWith(`${link}/`)));
  await removeLinks(worktree, inTheWay);

  const wanted = toBeOwned(plan, before);
  const both = merge(wanted, before);
  writeRecord(context, { ...next, owned: both }, guest);
  await hide(context, worktree, wanted.ignores ?? {});
  const dotIgnores = Object.keys(wanted.ignores ?? {}).filter((file) => posix.basename(file) === '.ignore');
  const exposed = await findExposed(context, worktree, [...pathsOf(wanted), ...dotIgnores]);
  const [first, ...more] = exposed.filter(({ path }) => path !== paths.grant?.file);
  if (first) {
    await retreat(context, plan, both, new Set(exposed.map(({ path }) => path)));
    throw exposureError(first, more);
  }

  // Settings that git would show get no grant, since it holds this machine's paths.
  const [asked] = exposed.length === 0 ? wanted.grants : [];
  const grant = asked && (await writeGrant(context, worktree, asked, before.grants));
  // With no earlier placement, any copies are those of another clone that had this path.
  await removeCopies(context, next.home, worktree, previous && paths.writable?.copies.path);
  if (paths.writable) await (await copies()).updateCopies(context, paths.writable, plan.wanted.entries);
  writeExtension(worktree, paths.extension?.text);
  await createLinks(worktree, linksOf(plan));
  context.trace(`linked ${worktree.root} to set ${next.set}`);

  const record = {
    ...next,
    owned: { ...wanted, ...(grant ? { grants: [grant] } : { grants: [], ignores: paths.ignores([]) }) },
  };
  await release(context, worktree, both, record.owned);
  writeRecord(context, record, guest);
  return record;
}

/** Takes out all that we own in a worktree, and both its records. Gives the links that it removed. */
export async function removePlacement(context: Context, worktree: Worktree, owned = NOTHING_OWNED): Promise<string[]> {
  await settleCopies(context, worktree, false);
  const removed = await release(context, worktree, owned, NOTHING_OWNED);
  await removeCopies(context, context.home, worktree);
  removeTree(stateFolder(worktree));
  deleteRecord(recordFile(context, worktree));
  return removed;
}

/** Catches up with worktrees that were moved or removed. It must come before the record is written anew. */
async function settleCopies(context: Context, worktree: Worktree, isNew: boolean): Promise<void> {
  if (worktree.gitDir === worktree.commonDir && lstatIfExists(inHome(context.home, 'writable')))
    await (await copies()).followMove(context, worktree);
  if (listLeftCopies(worktree, isNew).length > 0) await (await copies()).clearLeftCopies(context, worktree, isNew);
}

async function removeCopies(context: Context, home: string, worktree: Worktree, kept?: string): Promise<void> {
  for (const folder of listCopiesFolders(home, worktree))
    if (folder.path !== kept) await (await copies()).clearCopies(context, folder);
}

/** Goes back to the previous placement, without the links that git would show. */
async function retreat(context: Context, { worktree, guest, previous }: Plan, both: Owned, exposed: Set<string>) {
  if (!previous) return void (await removePlacement(context, worktree, both));
  const { owned } = previous;
  await release(context, worktree, both, { ...owned, links: owned.links.filter((path) => !exposed.has(path)) });
  writeRecord(context, previous, guest);
}

function linksOf({ paths: { links, extension } }: Plan): Link[] {
  return extension ? [...links, extension.link] : links;
}

function toBeOwned(plan: Plan, before: Owned): Owned {
  const { worktree, next } = plan;
  const { grant, ignores } = plan.paths;
  const asked = grant && { file: grant.file, ...grant.access(), written: '' };
  const standing = asked && before.grants.find((other) => other.file === asked.file && isSameAccess(other, asked));
  const owned: Owned = {
    sets: next.set ? [next.set] : [],
    links: linksOf(plan).map(({ path }) => path),
    grants: asked ? [standing ?? asked] : [],
    folders: [],
    ignores: ignores(asked ? [asked.file] : []),
  };
  const paths = pathsOf(owned);
  const stillUsed = before.folders.filter((folder) => paths.some((path) => path.startsWith(`${folder}/`)));
  return { ...owned, folders: union(stillUsed, missingFolders(worktree, paths)) };
}

function merge(first: Owned, second: Owned): Owned {
  const files = Object.keys({ ...first.ignores, ...second.ignores });
  return {
    sets: union(first.sets, second.sets),
    links: union(first.links, second.links),
    grants: union(first.grants, second.grants),
    folders: union(first.folders, second.folders),
    ignores: Object.fromEntries(files.map((file) => [file, union(first.ignores?.[file], second.ignores?.[file])])),
  };
}

/** Takes out of the worktree all that is in `owned` and not in `kept`. Gives the links that it removed. */
async function release(context: Context, worktree: Worktree, owned: Owned, kept: Owned): Promise<string[]> {
  const stays = new Set([...pathsOf(kept), ...kept.folders]);
  const going = (paths: readonly string[]) => [...new Set(paths)].filter((path) => !stays.has(path));
  clearTemporariesBeside(worktree, [...pathsOf(owned), ...Object.keys(owned.ignores ?? {})]);
  const removed = await removeLinks(worktree, going(owned.links));
  for (const file of going(owned.grants.map((grant) => grant.file))) {
    await removeGrant(context, worktree, file, owned.grants);
  }
  await unhide(context, worktree, owned.ignores ?? {}, kept.ignores ?? {});
  removeEmptyFolders(worktree, going(owned.folders));
  return removed;
}

function pathsOf({ links, grants }: Owned): string[] {
  return [...links, ...grants.map(({ file }) => file)];
}

function union<T>(first: readonly T[] = [], second: readonly T[] = []): T[] {
  return [...new Set([...first, ...second])];
}
