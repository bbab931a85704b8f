// What the two ways to reach a repository have in common: the git program, and isomorphic-git where there is none.
import { SkillmountError } from '../../../support/error.ts';
import type { Credentials, Version } from '../spec.ts';
import type { Tree } from '../tree.ts';

export interface RemoteOptions {
  /** For messages. */
  source: string;
  url: string;
  credentials?: Credentials;
  scratch: string;
  /** The project's folder, whose git settings apply. */
  cwd: string;
  whole?: boolean;
}

export interface Remote {
  /** Branch and tag names. */
  listRefs(): Promise<string[]>;
  /** A branch, a tag, a commit, or by default the default branch. Nothing if the remote has no such thing. */
  open(revision?: string): Promise<{ tree: Tree; ref: string; commit: string } | undefined>;
  /** The one commit whose id starts so. */
  expand(short: string): Promise<string | undefined>;
  listTags(): Promise<Version[]>;
  listCommits(revision: string | undefined, since: Date | undefined): Promise<Version[]>;
}

export function stalled(source: string, milliseconds: number): SkillmountError {
  return new SkillmountError(
    'unreachable',
    `fetching ${source} timed out: it sent nothing for ${milliseconds / 1000} s`,
    'check the network and try again, or allow more seconds with SKILLMOUNT_TIMEOUT',
  );
}

export function remoteFailure(source: string, cause: string, denied: boolean): SkillmountError {
  const hint = denied
    ? 'check the address; a private repository needs an SSH key, a git credential helper or a token in the URL'
    : 'check the address and the network, then try again; a local folder is written ./like/this';
  return new SkillmountError(denied ? 'denied' : 'unreachable', `cannot fetch ${source}: ${cause}`, hint);
}
