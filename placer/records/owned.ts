// The part of a record that says what skillmount put in a worktree, and so may remove.

import { matching, optional, type Shape } from '../../support/shape.ts';

/** What is ours to remove. */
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

export const OWNED: Shape = {
  sets: ['string'],
  links: ['string'],
  folders: ['string'],
  grants: [
    { file: 'string', folders: ['string'], writable: 'string?', linked: 'string?', hook: 'string?', written: 'string' },
  ],
  ignores: optional({ '*': [matching(/^.+$/)] }),
};
