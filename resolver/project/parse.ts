import { posix } from 'node:path';
import * as z from 'zod';
import { parseDigest, prefixed } from '../../cache/digest.ts';
import { NAME, NAME_RULE } from '../../cache/names.ts';
import { parseDuration } from '../../support/duration.ts';
import { SkillmountError } from '../../support/error.ts';
import { checkLimit } from '../../support/limits.ts';
import { byName } from '../../support/text.ts';
import { digestText, listOf, parseYaml, text, version, type YamlFile } from '../../support/yaml-file.ts';
import { checkAgent } from '../agents.ts';
import { normalizeName } from '../skills/name.ts';
import { COMMIT, checkRef, checkSubpath, isLocal, isPage, isUnknownType, sourceOf } from '../source/grammar.ts';
import { LOCK, MANIFEST, type ManifestEntry, type Pin, type Project, type ProjectFiles } from './project.ts';

/** Text that goes through one of the grammar's own checks, so that a file is held to the same rules as a flag. */
function checked<T>(check: (value: string) => T) {
  return text.transform(reporting(check));
}

function reporting<In, Out>(check: (value: In) => Out, path: string[] = []) {
  return (value: In, context: z.RefinementCtx) => {
    try {
      return check(value);
    } catch (error) {
      if (!(error instanceof SkillmountError)) throw error;
      const params = { hint: error.hint };
      context.issues.push({ code: 'custom', input: value, path, message: `is refused: ${error.message}`, params });
      return z.NEVER;
    }
  };
}

const name = z.string().regex(NAME, `is not a skill name: use ${NAME_RULE}`);
const agent = checked(checkAgent);
const ref = checked(checkRef);
const path = checked(checkSubpath);
const duration = checked((value) => {
  parseDuration(value);
  return value;
});
const digest = digestText.transform(parseDigest);
const prefixedDigest = digest.transform(prefixed);

const entrySchema = z.strictObject({
  source: text.describe('owner/repo, a URL, npm:<package>, or a path that starts with ./, ../, ~/ or /.'),
  type: text
    .optional()
    .describe('The kind of source, if it is neither a git repository nor a folder. add fills it in.'),
  ref: ref
    .optional()
    .describe('The branch, tag or range of versions that update follows, or a commit id. Default: the default branch.'),
  path: path.optional().describe('The folder of the source to look in.'),
  select: listOf(text).optional().describe('The skills to take. Left out, update fills it in with all of them.'),
  plugins: listOf(name).optional().describe('The plugins to take whole, with their hooks and servers.'),
  rename: z.record(text, name).optional().describe("A skill's own name, and the name to place it under."),
});

export const manifestSchema = z
  .strictObject({
    version: version.optional(),
    agents: listOf(text)
      .pipe(z.array(agent))
      .optional()
      .describe('The agents to place skills for. Default: claude-code.'),
    base: text.optional().describe("The branch whose pins count, if it is not the repository's default branch."),
    writable: listOf(name).optional().describe('The skills that each worktree gets its own writable copy of.'),
    minimum_age: duration.optional().describe('How old content must be before add or update takes it, such as 3d.'),
    skills: z.array(withSpec(entrySchema)).optional().describe('Where skills come from.'),
  })
  .meta({ title: 'skillmount manifest' });

const resolution = {
  type: text.optional(),
  tag: text.optional(),
  commit: z.string().regex(COMMIT, 'is not a full commit id').optional(),
  submodules: z.array(path).optional(),
  url: text.optional(),
  integrity: text.optional(),
};

const pinSchema = z.strictObject({
  source: text,
  ref: ref.optional(),
  ...resolution,
  path,
  plugin: z.strictObject({ source: text.optional(), ...resolution, skills: z.record(name, path) }).optional(),
  omit: z.array(path).optional(),
  renamed_from: name.optional(),
  patch: z.strictObject({ path, hash: prefixedDigest, upstream: prefixedDigest }).optional(),
  digest,
});

const lockSchema = z.looseObject({ version, skills: z.record(name, withSpec(pinSchema)).optional() });

/** Parses an item's source as its type says. An item of a later release's type may have keys that we do not know. */
function withSpec<S extends z.ZodObject & z.ZodType<Parameters<typeof sourceOf>[0]>>(schema: S) {
  const readable = (item: unknown) =>
    item && isUnknownType((item as { type?: unknown }).type)
      ? Object.fromEntries(Object.entries(item).filter(([key]) => key in schema.shape))
      : item;
  const parse = (item: z.output<S>) => {
    const spec = sourceOf(item);
    if (!isPage(spec)) return { ...item, spec };
    throw new SkillmountError('usage', "it is a browser's URL", 'skillmount add splits one into source, ref and path');
  };
  return z.preprocess(readable, schema).transform(reporting(parse, ['source']));
}

/** `label` goes in front of the file names in messages. */
export function parseProject({ folder, manifest, lock }: ProjectFiles<YamlFile>, label = ''): Project {
  const [manifestFile, lockFile] = [label + posix.join(folder, MANIFEST), label + posix.join(folder, LOCK)];
  const { options, entries = [] } = manifest ? parseManifest(manifest, manifestFile) : {};
  const pins = lock ? parseLock(lock, lockFile).pins : [];
  // Taken for an empty manifest, a missing one would have `update` drop every pin.
  if (!manifest && pins.length > 0) {
    throw new SkillmountError(
      'invalid-file',
      `${lockFile} has no ${MANIFEST} beside it`,
      'put the manifest back under exactly that name, or delete the lock too',
    );
  }
  return { folder, ...options, entries, pins };
}

export function parseManifest(yaml: YamlFile, file: string) {
  const { data, document } = parseYaml(yaml, file, manifestSchema);
  const entries = (data.skills ?? []).map(
    ({ spec, type, ref = spec.ref, path = spec.path, select, plugins, rename = {} }): ManifestEntry => {
      const selected = select ?? (spec.skill ? [spec.skill] : plugins && []);
      return {
        source: spec.source,
        type,
        ref,
        path,
        select: selected && [...new Set(selected.map((written) => normalizeName(written) || written))],
        plugins: plugins?.length ? [...new Set(plugins)] : undefined,
        rename: Object.entries(rename).map(([own, placed]) => [normalizeName(own), placed]),
      };
    },
  );
  const { agents, base, writable, minimum_age: minimumAge } = data;
  return { options: { agents, base, writable, minimumAge }, entries, document };
}

export function parseLock(yaml: YamlFile, file: string) {
  const { data, document } = parseYaml(yaml, file, lockSchema);
  const pins = Object.entries(data.skills ?? {}).map(([name, { spec, renamed_from, ...pin }]): Pin => {
    if (!isLocal(spec) && !pin.type && !pin.commit)
      throw new SkillmountError(
        'invalid-file',
        `${file}: ${name} has no commit`,
        `delete its entry, then run: skillmount update ${name}`,
      );
    return { name, ...pin, source: spec.source, renamedFrom: renamed_from };
  });
  checkLimit('setSkills', pins.length, file);
  return { pins: pins.sort(byName), document };
}
