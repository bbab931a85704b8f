import { SkillmountError } from '../../../support/error.ts';
import { redact } from '../../../support/text.ts';
import type { Kind, UnknownSpec } from '../spec.ts';

/** A source that this release cannot open. Its pins are still placed from the cache or a share. */
export const unknown: Kind<UnknownSpec> = {
  // Without this, oci:host/name would be taken for a repository on an ssh host called oci.
  parse: (text) => (/^oci:/.test(text) ? { kind: 'unknown', source: redact(text) } : undefined),
  async open(_, { source }) {
    throw new SkillmountError(
      'unsupported',
      `${redact(source)} is a kind of source that this release cannot open`,
      source.startsWith('oci:')
        ? 'a registry supplies sets that are pinned already: skillmount place --from oci://<host>/<repository>'
        : 'upgrade skillmount, or place from a share that has the skill: skillmount place --from <url>',
    );
  },
};
