export type ErrorCode =
  /** The call itself is wrong. The command exits 2. */
  | 'usage'
  /** A manifest, lock, settings file or record cannot be read as what it should be. */
  | 'invalid-file'
  /** A skill cannot be loaded, or holds something that is never stored. */
  | 'invalid-skill'
  | 'not-found'
  /** Something that skillmount did not make is in the way, or two things claim one name. */
  | 'conflict'
  /** Manifest and lock disagree. */
  | 'out-of-date'
  /** Bytes do not match their digest. */
  | 'integrity'
  | 'limit'
  /** A source or share refused the credentials. */
  | 'denied'
  /** A source or share did not answer, or answered with a failure. Trying again may work. */
  | 'unreachable'
  | 'mount'
  /** A tool, right or platform feature is missing. */
  | 'unsupported'
  | 'git'
  | 'system';

/** What a warning is about. docs/reference/library.md explains each. */
export type WarningCode =
  | 'agent'
  | 'base'
  | 'damaged'
  | 'hook'
  | 'migrated'
  | 'mount'
  | 'out-of-date'
  | 'sandbox'
  | 'settings'
  | 'share'
  | 'skipped'
  | 'source'
  | 'packer'
  | 'patch'
  | 'waiting'
  | 'watch';

/** The one error type. The message says what happened and to what; the hint says what to do. */
export class SkillmountError extends Error {
  override readonly name = 'SkillmountError';
  readonly code: ErrorCode;
  readonly hint: string;

  constructor(code: ErrorCode, message: string, hint: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.hint = hint;
  }
}

/** Whether `error` has one of these codes, ours or the system's. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

/** Runs `action`, and gives `undefined` if it fails with one of `codes`. Any other failure is thrown. */
export function ignoring<T>(codes: readonly string[], action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  }
}

/** For `promise.catch`: as {@link ignoring}. */
export function ignore(codes: readonly string[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, ...codes)) throw error;
  };
}

export const MISSING = ['ENOENT', 'ENOTDIR'];
export const UNREADABLE = [...MISSING, 'EACCES', 'ELOOP'];
export const UNWRITABLE = ['EROFS', 'EACCES', 'EPERM'];

const SYSTEM_HINTS: Record<string, string> = {
  ENOSPC: 'free some space (skillmount gc --older-than 1d), then run the command again',
  EDQUOT: 'free some space (skillmount gc --older-than 1d), then run the command again',
  EROFS: 'make that path writable, or set SKILLMOUNT_HOME to a folder that is',
  EACCES:
    "check the owner and mode of that path and of its folder; if it is in skillmount's home, SKILLMOUNT_HOME names another",
  EPERM: 'check the owner and mode of that path',
  ENOTCONN: 'a mount has lost its helper program; run: skillmount mount',
};

/** For a caller that goes on after a failure: the failure as our error type. An abort or a bug is thrown again. */
export function recoverable(cause: unknown): SkillmountError {
  const error = explain(cause);
  if (error instanceof SkillmountError) return error;
  throw error;
}

/** Turns a failed system call into our error type. Anything else is ours already, an abort or a bug, and is kept. */
export function explain(error: unknown): unknown {
  if (!(error instanceof Error && 'syscall' in error && 'code' in error)) return error;
  const hint = SYSTEM_HINTS[String(error.code)] ?? 'run skillmount doctor';
  return new SkillmountError('system', error.message, hint, { cause: error });
}
