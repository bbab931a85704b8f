// A digest is blocked by the settings, or by a share that this machine uses. A share's blocks are kept in the home, one
// file for each, so that they still hold while the share is down.
import { mkdirSync } from 'node:fs';
import { type Digest, parseDigest, type SetEntry, setDigest } from '../../cache/digest.ts';
import type { Context } from '../../support/context.ts';
import { ignoring, SkillmountError, UNWRITABLE } from '../../support/error.ts';
import { listIfExists, readIfExists, unlinkIfExists } from '../../support/files.ts';
import { inHome } from '../../support/paths.ts';
import { replaceFile } from '../../support/write.ts';
import type { PinPatch } from '../project/project.ts';

type Skill = SetEntry & { patch?: PinPatch };

export function readBlocked({ home, settings }: Pick<Context, 'home' | 'settings'>): Set<string> {
  return new Set([...(settings.blocked ?? []).map(parseDigest), ...listIfExists(inHome(home, 'blocks'))]);
}

/** The skills that are blocked. A patch does not lift the block of the skill under it. */
export function blockedAmong<T extends Skill>(context: Context, skills: readonly T[]): T[] {
  const blocked = readBlocked(context);
  if (blocked.size === 0) return [];
  if (blocked.has(setDigest(skills))) return [...skills];
  return skills.filter((skill) => digestsOf(skill).some((digest) => blocked.has(digest)));
}

export function refuseBlocked(context: Context, skills: readonly Skill[]): void {
  const [first, ...rest] = blockedAmong(context, skills);
  if (!first) return;
  const files = [...digestsOf(first), setDigest(skills)].map((digest) => inHome(context.home, 'blocks', digest));
  const share = files.map(readIfExists).find(Boolean);
  const error = blockedError([first, ...rest], share ? `the share at ${share}` : context.settingsFile);
  const lift = share ? '; once the share lifts the block, a placement with --from it lifts it here' : '';
  throw new SkillmountError(error.code, error.message, error.hint + lift);
}

export function blockedError(skills: readonly SetEntry[], by: string): SkillmountError {
  const names = skills.slice(0, 10).map(({ name }) => name);
  return new SkillmountError(
    'denied',
    `${names.join(', ')} ${names.length > 1 ? 'are' : 'is'} blocked by ${by}`,
    `pin another version with skillmount update ${names[0]}, or take it out with skillmount remove ${names[0]}`,
  );
}

export function digestsOf({ digest, patch }: Skill): Digest[] {
  return patch ? [digest, parseDigest(patch.upstream)] : [digest];
}

/** Keeps what a share blocks, and forgets its earlier blocks among `asked` (by default all) that it has lifted. */
export function rememberBlocks({ home }: Context, share: string, blocked: readonly string[], asked?: string[]): void {
  const fileOf = (name: string) => inHome(home, 'blocks', name);
  const isLifted = (name: string) =>
    !blocked.includes(name) && (asked?.includes(name) ?? true) && readIfExists(fileOf(name))?.toString() === share;
  ignoring([...UNWRITABLE, 'ENOENT'], () => {
    for (const name of listIfExists(inHome(home, 'blocks')).filter(isLifted)) unlinkIfExists(fileOf(name));
    // The names come from the network, and become names of files.
    for (const name of blocked.filter((each) => /^[0-9a-f]{32,64}$/.test(each))) {
      mkdirSync(inHome(home, 'blocks'), { recursive: true });
      replaceFile(fileOf(name), share);
    }
  });
}
