export type { Options, ProgressEvent } from '../support/context.ts';
export { type ErrorCode, SkillmountError, type WarningCode } from '../support/error.ts';
export * from './cache.ts';
export * from './machine.ts';
export * from './project.ts';
export * from './worktree.ts';
