import { SkillmountError } from '../../../support/error.ts';
import { redact } from '../../../support/text.ts';
import type { Kind, UnknownSpec } from '../spec.ts';

/** A workspace, a pack, or a page, whose URL ends in its id. */
const NOTION = /^notion($|:\/\/)|^https?:\/\/([\w-]+\.)*notion\.(so|com)\/[^?]*[0-9a-f-]{32}\/?($|\?)/i;

/** A source that this release cannot open. Its pins are still placed from the cache or a share. */
export const unknown: Kind<UnknownSpec> = {
  // Without this, oci:host/name would be taken for a repository on an ssh host called oci.
  parse: (text) => (/^oci:/.test(text) || NOTION.test(text) ? { kind: 'unknown', source: redact(text) } : undefined),
  async open(_, { source }) {
    if (NOTION.test(source)) {
      throw new SkillmountError(
        'unsupported',
        `${source} can be read only through Notion's own program and your login, so no other machine could fetch a pin of it`,
        'download the skill with npx skills add, move its folder to ./skills in this repository, and run: skillmount add ./skills',
      );
    }
    throw new SkillmountError(
      'unsupported',
      `${redact(source)} is a kind of source that this release cannot open`,
      source.startsWith('oci:')
        ? 'a registry supplies sets that are pinned already: skillmount place --from oci://<host>/<repository>'
        : 'upgrade skillmount, or place from a share that has the skill: skillmount place --from <url>',
    );
  },
};
