import { SkillmountError } from '../../../support/error.ts';
import { checkRef, type Kind, type NpmSpec } from '../spec.ts';

const PACKAGE = /^(npm:(?:@\w[\w.-]*\/)?\w[\w.-]*)(?:@(.+))?$/;

/** A package in an npm registry. Its ref is a dist-tag, a version or a range. */
export const npm: Kind<NpmSpec> = {
  parse(text) {
    if (!text.startsWith('npm:')) return undefined;
    const [, source, ref] = PACKAGE.exec(text) ?? [];
    if (source) return { kind: 'npm', source, ...(ref && { ref: checkRef(ref) }) };
    throw new SkillmountError(
      'usage',
      'what follows npm: is not a package',
      'write npm:name or npm:@scope/name, then @<range> if you want one',
    );
  },
  resolve: async (place, spec) => (await import('../web/npm.ts')).listPackageVersions(place, spec),
  open: async (place, spec) => (await import('../web/npm.ts')).openPackage(place, spec),
};
