import type { Logger } from 'pino';
import { readBlocked } from '../../resolver/fetch/blocks.ts';
import { createSightingsReader } from '../../resolver/fetch/sightings.ts';
import { following } from '../../server/changes.ts';
import type { Context } from '../../support/context.ts';
import { recoverable } from '../../support/error.ts';
import { readIfExists } from '../../support/files.ts';
import { inHome } from '../../support/paths.ts';
import { parsePrefix } from '../../support/prefix.ts';
import { parseSettings } from '../../support/settings.ts';

export type SharePolicy = ReturnType<typeof followPolicy>;

/** Follows the settings, the blocks and the sightings on disk, so that a change needs no restart. */
export function followPolicy(context: Context, log: Logger, isReplica: boolean) {
  const { home, settingsFile, env } = context;
  const settings = following(settingsFile, () => {
    try {
      const bytes = readIfExists(settingsFile);
      const read = bytes ? parseSettings(bytes, settingsFile, env) : {};
      // The context is the share's own, and the code that fetches reads the settings from it.
      context.settings = { ...read, allow_sources: read.allow_sources?.map(parsePrefix) };
    } catch (cause) {
      // A slip of the editor must not lift every block.
      log.error({ cause: recoverable(cause).message }, 'kept the earlier settings');
    }
    return context.settings;
  });
  const changesOf = (folder: 'blocks' | 'origins' | 'vouched') => following(inHome(home, folder), () => ({}));
  // Every memory hit asks for the blocks. Only a replica learns new ones as it runs, so only a replica pays to look.
  const learned = isReplica ? changesOf('blocks') : settings;
  return {
    settings,
    blocked: derived(settings, learned, () => readBlocked(context)),
    sightings: derived(changesOf('origins'), changesOf('vouched'), createSightingsReader(context)),
  };
}

/** Gives a function that calls `read` again only when `first` or `second` has given a new object. */
function derived<T>(first: () => object, second: () => object, read: () => T): () => T {
  let known: { a: object; b: object; value: T } | undefined;
  return () => {
    const a = first();
    const b = second();
    if (known?.a !== a || known.b !== b) known = { a, b, value: read() };
    return known.value;
  };
}
