export { type ErrorCode, SkillmountError } from '../support/error.ts';
