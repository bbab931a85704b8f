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

/** The entries in Claude Code's settings that let it read a set. */
export interface Grant {
  /** From the worktree's root. */
  file: string;
  folders: string[];
  /** The hash of the file as we left it, which saves parsing it. */
  written: string;
}

export const OWNED: Shape = {
  sets: ['string'],
  links: ['string'],
  folders: ['string'],
  grants: [{ file: 'string', folders: ['string'], written: 'string' }],
  ignores: optional({ '*': [matching(/^.+$/)] }),
};
