export type { MountState } from '../machine/mount/state.ts';
export { type Placement, type PlaceOptions, place } from '../placer/place.ts';
export { type Placements, placeAll } from '../placer/place-all.ts';
export type { Link, PlacedSkill, Remembered } from '../placer/records/format.ts';
export { type Problem, type Status, status } from '../placer/status.ts';
export { unplace } from '../placer/unplace.ts';
export { type WatchOptions, watch } from '../placer/watch.ts';
export type { Base } from '../resolver/project/base.ts';
export {
  type ContainerArgs,
  type ContainerMount,
  type ContainerOptions,
  containerArgs,
} from '../sandbox/container-args.ts';
export { type ExecOptions, type Executed, exec } from '../sandbox/exec.ts';
export type { Options, ProgressEvent } from '../support/context.ts';
export { type ErrorCode, SkillmountError } from '../support/error.ts';
export { type Exported, type ExportOptions, exportSet } from './export.ts';
export { type Fetched, type FetchOptions, fetch } from './fetch.ts';
export { type Collected, type GcOptions, gc } from './gc.ts';
export * from './serve.ts';
export { type TokenOptions, token } from './token.ts';
export { type Verified, type VerifyOptions, verify } from './verify.ts';
