// A marketplace's entry may keep its plugin in the marketplace, or lead to another source.
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { type PinPlugin, resolutionOf, sameSource } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import { follow } from '../skills/files.ts';
import { addressOf, checkRef, checkSubpath, parseSource } from '../source/grammar.ts';
import { type OpenOptions, type OpenSource, withSource } from '../source/open.ts';
import type { Tree } from '../source/tree.ts';
import { objectOf, PLUGIN_FOLDER, type PluginEntry, textOf } from './marketplace.ts';

type Origin = Omit<PinPlugin, 'skills'>;

/** Gives `action` the plugin's folder, and what to record of its source if that is not the marketplace's. */
export async function withPluginFolder<T>(
  context: Context,
  location: ProjectLocation,
  { opened, entry, pinned }: { opened: OpenSource; entry: PluginEntry; pinned?: PinPlugin },
  action: (tree: Tree, folder: string, origin: Origin) => Promise<T>,
): Promise<T> {
  if (entry.folder !== undefined) return action(opened.tree, entry.folder, {});
  const spec = specOf(opened, entry);
  // Policies judge the source that the lock names, so it must be the one that is opened.
  if (pinned && !sameSource({ source: pinned.source ?? opened.source }, spec))
    throw new SkillmountError(
      'integrity',
      `${opened.source} takes ${entry.name} from ${spec.source}, and the lock says otherwise`,
      `the lock was probably edited by hand: restore it, or run skillmount update ${entry.name}`,
    );
  return withSource(context, location, { ...spec, ...(pinned && resolutionOf(pinned)) }, async (other) => {
    const found = await follow(other.tree, other.path ?? wrapperOf(other));
    if (found?.entry.kind !== 'folder') throw refusal(opened, entry, `has no folder ${other.path} in ${other.source}`);
    return action(other.tree, found.path, { source: other.source, ...resolutionOf(other) });
  });
}

function specOf(opened: OpenSource, entry: PluginEntry): OpenOptions {
  const fields = objectOf(entry.fields.source);
  const text = (key: string) => textOf(fields[key]) || undefined;
  const [kind, ref, sha, path] = ['source', 'ref', 'sha', 'path'].map(text);
  if (kind === 'command') throw refusal(opened, entry, 'is made by running a command, so there is nothing to pin');
  if (!kind) throw refusal(opened, entry, 'names no folder within the marketplace');
  const address = text(kind === 'github' ? 'repo' : 'url');
  if (!['github', 'url', 'git-subdir'].includes(kind) || !address)
    throw refusal(opened, entry, `has a source of the kind "${kind}" that skillmount cannot read`);
  const spec = parseSource(address);
  // Otherwise a stranger's marketplace could copy the user's own files into a set.
  if (!addressOf(spec.source) && addressOf(opened.source))
    throw refusal(opened, entry, `leads to ${address}, a path on this machine`);
  const revision = sha?.toLowerCase() ?? ref;
  return { ...spec, ref: revision ? checkRef(revision) : spec.ref, path: path ? checkSubpath(path) : spec.path };
}

/** An archive may hold the plugin's folder rather than its files. */
function wrapperOf({ tree, commit }: OpenSource): string {
  const [only, ...others] = tree.list('').keys();
  return !commit && only && others.length === 0 && tree.list(only).has(PLUGIN_FOLDER) ? only : '.';
}

function refusal({ source }: OpenSource, { name }: PluginEntry, cause: string): SkillmountError {
  return new SkillmountError(
    'unsupported',
    `the plugin ${name} of ${source} ${cause}`,
    `if you know where its files are, add them from there: skillmount add <source> --plugin ${name}`,
  );
}
