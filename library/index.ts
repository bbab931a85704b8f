export {
  type ContainerArgs,
  type ContainerMount,
  type ContainerOptions,
  containerArgs,
} from '../placer/container-args.ts';
export { type ExecOptions, type Executed, exec } from '../placer/exec.ts';
export { type Exported, type ExportOptions, exportSet } from '../placer/export.ts';
export { type Fetched, type FetchOptions, fetch } from '../placer/fetch.ts';
export { type Collected, type GcOptions, gc } from '../placer/gc.ts';
export type { Attachment } from '../placer/mount/attachment.ts';
export { type Placement, type PlaceOptions, place } from '../placer/place.ts';
export { type Placements, placeAll } from '../placer/place-all.ts';
export type { Link, PlacedSkill, Remembered } from '../placer/records.ts';
export { type Problem, type Status, status } from '../placer/status.ts';
export { unplace } from '../placer/unplace.ts';
export { type Verified, type VerifyOptions, verify } from '../placer/verify.ts';
export { type WatchOptions, watch } from '../placer/watch.ts';
export type { Base } from '../resolver/project/base.ts';
export { type TokenOptions, token } from '../server/token.ts';
export type { Options, ProgressEvent } from '../support/context.ts';
export { type ErrorCode, SkillmountError } from '../support/error.ts';
export * from './serve.ts';
