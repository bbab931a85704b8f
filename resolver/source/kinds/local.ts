import type { Kind, LocalSpec } from '../spec.ts';
import { ARCHIVE } from '../urls.ts';

const PATH = /^((\.\.?|~)($|[/\\])|[/\\]|[a-z]:[/\\])/i;

/** A path on this machine: a repository, a plain folder, an archive, or a part of the user's own repository. */
export const local: Kind<LocalSpec> = {
  parse(text) {
    if (PATH.test(text)) return { kind: 'local', source: text };
    // With a slash it would be owner/repo, and repositories have such names too.
    return ARCHIVE.test(text) && /^[^-/:][^/:]*$/.test(text) ? { kind: 'local', source: `./${text}` } : undefined;
  },
  resolve: async (place, spec, since) => (await import('../local.ts')).listLocalVersions(place, spec, since),
  open: async (place, spec) => (await import('../local.ts')).openLocal(place, spec),
};
