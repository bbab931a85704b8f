// Which version of a source `add` and `update` take: the best that the ref allows and that is old enough.
import { posix } from 'node:path';
import { gt, rcompare, satisfies, valid } from 'semver';
import type { Context } from '../support/context.ts';
import { parseDuration } from '../support/duration.ts';
import { ignore, SkillmountError } from '../support/error.ts';
import type { Pin } from './project/project.ts';
import type { ProjectLocation } from './repository.ts';
import { isLocal, sourceOf } from './source/grammar.ts';
import { listVersions, type OpenOptions, type Version, withSource } from './source/open.ts';
import { COMMIT, isRange, type Resolution } from './source/spec.ts';

export interface AgeOptions {
  /** How old content must be, such as `3d`. `0` takes the newest. Default: the manifest's `minimum_age`. */
  minimumAge?: string;
}

export interface Choice {
  /** Opens the version to take. Absent if none is old enough. */
  spec?: OpenOptions;
  /** Its date, where that was asked for. */
  date?: Date;
  /** The better version that is too young. For a source that gives no dates it is empty. */
  held?: Pick<Resolution, 'tag' | 'commit'> & { until?: Date };
}

/** Asks the source once. The function that it gives chooses for one skill, since a skill may have tags of its own. */
export async function versionChooser(
  context: Context,
  location: ProjectLocation,
  given: OpenOptions,
  { minimumAge = '0' }: AgeOptions,
): Promise<(name?: string) => Choice> {
  const age = parseDuration(minimumAge);
  const range = given.kind !== 'npm' && given.ref && isRange(given.ref) ? given.ref : undefined;
  // A user who names a commit has chosen its content, so its age does not matter.
  if (given.commit || given.tag || COMMIT.test(given.ref ?? '') || !(age || range)) return () => ({ spec: given });
  const since = new Date(Date.now() - age);
  const versions = await listVersions(context, location, given, since);
  if (!versions) return () => (isLocal(given) ? { spec: given } : { held: {} });

  // A commit does not say which branch it is on, and the pin must go on following that branch.
  const lacksRef = !given.ref && versions[0]?.commit;
  const spec = {
    ...given,
    ...(lacksRef && (await withSource(context, location, given, async ({ ref, path }) => ({ ref, path })))),
  };
  return (name) => {
    const ranked = range ? tagsWithin(range, versions, spec, name) : versions;
    const [best] = ranked;
    const chosen = ranked.find(({ date }) => !age || date <= since);
    return {
      ...(chosen && { spec: { ...spec, tag: chosen.tag, commit: chosen.commit }, date: chosen.date }),
      ...(best &&
        best !== chosen && { held: { tag: best.tag, commit: best.commit, until: new Date(+best.date + age) } }),
    };
  };
}

/** What `add` opens. `names` are the skills or plugins that were asked for. */
export async function versionToAdd(
  context: Context,
  location: ProjectLocation,
  given: OpenOptions,
  names: readonly string[],
  options: AgeOptions,
): Promise<OpenOptions> {
  const choose = await versionChooser(context, location, given, options);
  const { spec, held } = choose(names[0]);
  if (!spec) throw tooYoung(given.source, held);
  const other = names.find((name) => choose(name).spec?.tag !== spec.tag);
  if (other)
    throw new SkillmountError('usage', `${names[0]} and ${other} have tags of their own`, 'add them one at a time');
  if (held) context.warn('source', `minimum_age holds back ${given.source} ${describeHeld(held)}`);
  return spec;
}

/** Highest first. As in APM, a bare `1.2.3` counts only where no tag has the form `v1.2.3` or `<name>-v1.2.3`. */
function tagsWithin(range: string, versions: Version[], { source, path }: OpenOptions, name?: string): Version[] {
  const names = [name, path && posix.basename(path), posix.basename(source, '.git')];
  const prefixes = ['v', ...names.flatMap((one) => (one ? [`${one}--v`, `${one}-v`] : []))];
  for (const accepted of [prefixes, ['']]) {
    const found = versions.flatMap((version) => {
      const { prefix, number } = splitTag(version.tag);
      return number && accepted.includes(prefix) && satisfies(number, range) ? { version, number } : [];
    });
    if (found.length > 0) return found.sort((a, b) => rcompare(a.number, b.number)).map(({ version }) => version);
  }
  const latest = versions.toSorted((a, b) => +b.date - +a.date).slice(0, 10);
  throw new SkillmountError(
    'not-found',
    `${source} has no tag within ${range}${name ? ` for ${name}` : ''}`,
    latest.length > 0
      ? `its latest tags are ${latest.map(({ tag }) => tag).join(', ')}`
      : 'it has no tags: follow a branch',
  );
}

function splitTag(tag = ''): { prefix: string; number: string | null } {
  const [, prefix = '', number] = /^(v|.+?-v|)(\d+\.\d+\.\d+.*)$/.exec(tag) ?? [];
  return { prefix, number: valid(number) };
}

/** Whether a pin is newer than the choice, as when it was made before `minimum_age` was set, or its tag was deleted. */
export async function isAhead(
  context: Context,
  location: ProjectLocation,
  { spec, date, held }: Choice,
  pin: Resolution,
): Promise<boolean> {
  if (!spec) return true;
  const [pinned, chosen] = [splitTag(pin.tag).number, splitTag(spec.tag).number];
  if (pinned && chosen) return gt(pinned, chosen);
  if (!held || !date || !pin.commit || pin.commit === spec.commit) return false;
  const own = await listVersions(context, location, { ...spec, ref: pin.commit }).catch(ignore(['not-found']));
  return own?.some((version) => version.date > date) ?? false;
}

/** A marketplace can take a plugin from another source. Gives the version that is pinned there, if it is too young. */
export async function youngPlugin(
  context: Context,
  location: ProjectLocation,
  { plugin }: Pin,
  { minimumAge = '0' }: AgeOptions,
): Promise<Choice['held']> {
  const age = parseDuration(minimumAge);
  if (!age || !plugin?.source) return undefined;
  const { source, tag, commit } = plugin;
  const [version] =
    (await listVersions(context, location, { ...sourceOf({ ...plugin, source }), ref: commit ?? tag })) ?? [];
  if (!version) return {};
  const until = new Date(+version.date + age);
  return until > new Date() ? { tag, commit, until } : undefined;
}

export function tooYoung(source: string, held: Choice['held']): SkillmountError {
  const cause = held?.until ? `is old enough: it holds back ${describeHeld(held)}` : 'has a date';
  return new SkillmountError(
    'not-found',
    `minimum_age is set, and no version of ${source} ${cause}`,
    'read it, and take it now with --minimum-age 0',
  );
}

function describeHeld({ tag, commit, until }: NonNullable<Choice['held']>): string {
  return `${tag ?? commit?.slice(0, 12)} until ${until?.toISOString().replace(/\.\d+/, '')}`;
}
