// A marketplace's entry may keep its plugin in the marketplace, or lead to another source.
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { type PinPlugin, sameSource } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import { follow } from '../skills/files.ts';
import { checkAllowed } from '../source/address.ts';
import { addressOf, checkRef, checkSubpath, parseSource, type SourceSpec, sourceOf } from '../source/grammar.ts';
import { type OpenSource, withSource } from '../source/open.ts';
import { integrityOfHex } from '../source/spec.ts';
import { objectOf, type PluginEntry, textOf } from './marketplace.ts';

/** Gives `action` the source that holds the plugin, which may be `opened` itself, and the plugin's folder in it. */
export async function withPluginFolder<T>(
  context: Context,
  location: ProjectLocation,
  { opened, entry, pinned }: { opened: OpenSource; entry: PluginEntry; pinned?: PinPlugin },
  action: (holder: OpenSource, folder: string) => Promise<T>,
): Promise<T> {
  if (entry.folder !== undefined) return action(opened, entry.folder);
  const refuse = (cause: string, code: 'unsupported' | 'integrity' = 'unsupported') =>
    new SkillmountError(
      code,
      `the plugin ${entry.name} of ${opened.source} ${cause}`,
      `if you know where its files are, add them from there: skillmount add <source> --plugin ${entry.name}`,
    );
  const fields = Object.fromEntries(Object.entries(objectOf(entry.fields.source)).map(([k, v]) => [k, textOf(v)]));
  const spec = specOf(fields);
  if (typeof spec === 'string') throw refuse(spec);
  // Otherwise a stranger's marketplace could copy the user's own files into a set.
  if (!addressOf(spec.source) && addressOf(opened.source))
    throw refuse(`leads to ${spec.source}, a path on this machine`);
  // Policies judge the source that the lock names, so it must be the one that is opened.
  if (pinned && !sameSource({ source: pinned.source ?? opened.source }, spec))
    throw new SkillmountError(
      'integrity',
      `${opened.source} takes ${entry.name} from ${spec.source}, and the lock says otherwise`,
      `the lock was probably edited by hand: restore it, or run skillmount update ${entry.name}`,
    );

  const { registry, sha256 } = fields;
  if (registry) checkAllowed(context, registry);
  const env = { ...context.env, ...(registry && { npm_config_registry: registry }) };
  const version = pinned && { commit: pinned.commit, tag: pinned.tag, pinned: [{ ...pinned, path: spec.path ?? '.' }] };
  return withSource({ ...context, env }, location, { ...spec, ...version }, async (holder) => {
    if (sha256 && holder.integrity !== integrityOfHex(sha256))
      throw refuse(`has a sha256 that ${holder.source} does not match`, 'integrity');
    const found = await follow(holder.tree, holder.path ?? '.');
    if (found?.entry.kind !== 'folder') throw refuse(`has no folder ${holder.path} in ${holder.source}`);
    return action(holder, found.path);
  });
}

/** The source that an entry names, or the reason why it cannot be pinned. */
function specOf(fields: Record<string, string>): SourceSpec | string {
  const { source: kind, repo, url = repo, ref, sha, path, version } = fields;
  if (!kind) return 'names no folder within the marketplace';
  if (kind === 'command') return 'is made by running a command, so there is nothing to pin';
  if (kind === 'npm') return parseSource(`npm:${fields.package ?? ''}${version ? `@${version}` : ''}`);
  if (kind === 'archive' && url) return sourceOf({ source: url, type: 'file' });
  if (!['github', 'url', 'git-subdir'].includes(kind) || !url)
    return `has a source of the kind "${kind}" that skillmount cannot read`;
  const revision = sha?.toLowerCase() || ref;
  // A source with a ref is always taken for a repository.
  const spec = sourceOf({ source: url, ref: 'HEAD' });
  return { ...spec, ref: revision ? checkRef(revision) : spec.ref, path: path ? checkSubpath(path) : spec.path };
}
