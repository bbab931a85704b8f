import { DIGEST, type Digest, type PrefixedDigest } from '../../cache/digest.ts';
import type { Base, BaseMemory } from '../../resolver/project/base.ts';
import type { PinnedSkill, Project } from '../../resolver/project/project.ts';
import type { Worktree } from '../../resolver/repository.ts';
import { ignoring, SkillmountError } from '../../support/error.ts';
import { readIfExists } from '../../support/files.ts';
import { hasShape, matching, optional, parseJson, type Shape } from '../../support/shape.ts';

export type PlacedSkill =
  | ({ origin: 'lock' } & PinnedSkill)
  | { origin: 'layer'; name: string; digest: PrefixedDigest; layer: string; path: string; shadows: string[] };

export interface Link {
  /** From the worktree's root, with forward slashes. */
  path: string;
  target: string;
}

/** The options that a worktree keeps until `--reset`. */
export interface Remembered {
  base?: string;
  agents?: string[];
  skillsFrom?: string[];
  follow?: boolean;
}

/** What is placed for a time in place of the base's project. The record's `lockHash` names the lock that was tried. */
export interface Trial {
  project: Project;
  manifestHash: string;
}

/** A skill of a layer that was left out, as the project has its own of that name. */
export interface Clash {
  path: string;
  message: string;
  hint: string;
}

/** Release 0.1.0 wrote none of the optional fields. */
export interface PlacementRecord {
  version: 1;
  worktree: Worktree;
  home: string;
  mountPoint: string;
  remembered: Remembered;
  /** Null for a trial, and in a repository that has no base. */
  base: Base | null;
  baseMemory?: BaseMemory;
  preview: boolean;
  trial?: Trial;
  agents?: string[];
  writable?: string[];
  /** Whether an agent's start places this worktree again. */
  follow?: boolean;
  lockHash: string;
  /** Null when there are no skills. */
  set: Digest | null;
  skills: PlacedSkill[];
  /** The skills that were taken out of this placement because of a block. */
  withdrawn?: PlacedSkill[];
  clashes?: Clash[];
  links: Link[];
  /** While a placement is under way, it covers both the old and the new. */
  owned: Owned;
}

/** What skillmount put in a worktree, and so may remove. */
export interface Owned {
  sets: string[];
  links: string[];
  folders: string[];
  grants: Grant[];
  /** Absent until a worktree that 0.1.0 placed has been migrated. */
  ignores?: Ignores;
}

/** Our rules, by the ignore file that holds them. */
export type Ignores = Record<string, string[]>;

/** What Claude Code's settings are to allow, and to run. */
export interface Access {
  /** The real folders of the set. */
  folders: string[];
  /** The folder of the worktree's writable copies. */
  writable?: string;
  /** The worktree's skills folder, which leads to the others. */
  linked?: string;
  /** The shell line of the session-start hook. */
  hook?: string;
}

/** Our entries in Claude Code's settings. */
export interface Grant extends Access {
  /** From the worktree's root. */
  file: string;
  /** The hash of the file as we left it, which saves parsing it. */
  written: string;
}

const SKILL: Shape = { name: 'string', digest: matching(/^sha256:[0-9a-f]{64}$/), path: 'string' };
const ORIGINS: Record<string, Shape> = { lock: { source: 'string' }, layer: { layer: 'string', shadows: ['string'] } };
const SKILLS: Shape = [
  (skill) => hasShape(skill, SKILL) && hasShape(skill, ORIGINS[(skill as PlacedSkill).origin] ?? ''),
];
const PIN: Shape = { name: 'string', source: 'string', path: 'string', digest: matching(DIGEST) };
const NAMES = { agents: optional(['string']), writable: optional(['string']) };
const OWNED: Shape = {
  sets: ['string'],
  links: ['string'],
  folders: ['string'],
  grants: [
    { file: 'string', folders: ['string'], writable: 'string?', linked: 'string?', hook: 'string?', written: 'string' },
  ],
  ignores: optional({ '*': [matching(/^.+$/)] }),
};
const RECORD: Shape = {
  version: (version) => version === 1,
  worktree: { root: 'string', gitDir: 'string', commonDir: 'string' },
  home: 'string',
  mountPoint: 'string',
  remembered: {
    base: 'string?',
    agents: optional(['string']),
    skillsFrom: optional(['string']),
    follow: optional('boolean'),
  },
  base: (base) => base === null || hasShape(base, { ref: 'string', commit: 'string' }),
  baseMemory: optional({ defaultBranch: 'string?', lost: 'string?' }),
  preview: 'boolean',
  trial: optional({ project: { ...NAMES, folder: 'string', pins: [PIN] }, manifestHash: 'string' }),
  ...NAMES,
  clashes: optional([{ path: 'string', message: 'string', hint: 'string' }]),
  lockHash: 'string',
  set: (set) => set === null || hasShape(set, matching(DIGEST)),
  skills: SKILLS,
  withdrawn: optional(SKILLS),
  links: [{ path: 'string', target: 'string' }],
  follow: optional('boolean'),
  owned: OWNED,
};

/** A placement reads two copies of its record, mostly alike, and with many skills each takes milliseconds to check. */
let lastSound: Buffer | undefined;

export function parseRecord(file: string): PlacementRecord | undefined {
  const bytes = ignoring(['EISDIR'], () => readIfExists(file));
  if (!bytes) return undefined;
  const record = parseJson(bytes) as Partial<PlacementRecord> | undefined;
  if (lastSound?.equals(bytes) || hasShape(record, RECORD)) {
    lastSound = bytes;
    return record as PlacementRecord;
  }
  if (Number(record?.version) > 1)
    throw new SkillmountError('unsupported', `${file} was written by a newer release`, 'upgrade skillmount');
  throw new SkillmountError(
    'invalid-file',
    `the placement record ${file} cannot be read`,
    'run skillmount place in its worktree to write it again, or delete it if that worktree is gone',
  );
}
