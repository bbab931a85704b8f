// Working out a patched pin. These fill the cache, and write nothing in the repository. The caller holds a claim.

import { posix } from 'node:path';
import { prefixed, sha256 } from '../../cache/digest.ts';
import type { Draft } from '../../cache/draft.ts';
import type { Context } from '../../support/context.ts';
import { ignore, SkillmountError } from '../../support/error.ts';
import { parseFrontmatter } from '../../support/frontmatter.ts';
import { checkLimit } from '../../support/limits.ts';
import { recordOrigins } from '../fetch/origins.ts';
import { fetchMissing } from '../fetch/set.ts';
import type { FromOptions } from '../fetch/suppliers.ts';
import { type Pin, upstreamOf } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import { checkInvisible } from '../skills/invisible.ts';
import { type Files, publishFiles, readCached } from './files.ts';
import { applyPatch, formatPatch } from './format.ts';
import { type Merged, merge } from './merge.ts';
import { patchPath, readPatch } from './stored.ts';

/** A pin for the lock, and the text to give to `writePatch` with it. The text is empty if the pin has no patch. */
export interface Patched {
  pin: Pin;
  text: string;
}

export interface PatchContext extends FromOptions {
  location: ProjectLocation;
  allowInvisible?: boolean;
}

export async function filesOf(context: Context, job: PatchContext, pin: Pin): Promise<Files> {
  await fetchMissing(context, job.location, [pin], job);
  return readCached(context, pin.digest);
}

/** Pins `files` as `upstream` and a patch. The text of `accepted` is not searched for invisible characters again. */
export async function pinEdited(
  context: Context,
  job: PatchContext,
  upstream: Pin,
  files: Files,
  accepted?: Files,
): Promise<Patched> {
  const { name } = upstream;
  const original = await filesOf(context, job, upstream);
  const text = formatPatch(original, files);
  if (!text) return { pin: upstream, text };
  checkLimit('fileBytes', Buffer.byteLength(text), patchPath(name));
  checkStillSkill(name, original, files);
  const known = new Set([...original.values(), ...(accepted?.values() ?? [])].map(({ bytes }) => sha256(bytes)));
  // The skill is made from the text, as every other machine will make it.
  const result = applyPatch(original, text, patchPath(name));
  const check = (draft: Draft) => job.allowInvisible || checkInvisible([draft], known);
  const digest = await publishFiles(context, name, result, check);
  const patch = { path: patchPath(name), hash: prefixed(sha256(text)), upstream: prefixed(upstream.digest) };
  const pin = { ...upstream, patch, digest };
  recordOrigins(context, job.location, [pin]);
  return { pin, text };
}

function checkStillSkill(name: string, original: Files, files: Files): void {
  const [before, after] = [original.get('SKILL.md'), files.get('SKILL.md')];
  if (files.size === 0 || (before && !after))
    throw new SkillmountError('invalid-skill', `the edited ${name} has no SKILL.md`, 'put it back');
  if (!before || !after || before.bytes.equals(after.bytes)) return;
  const [was, is] = [before, after].map(({ bytes }) => parseFrontmatter(bytes, `${name}/SKILL.md`).name);
  if (is === was || is === name) return;
  throw new SkillmountError(
    'invalid-skill',
    `the edit changes the name in ${name}/SKILL.md, by which agents know it`,
    'put the name back; to rename a skill, use skillmount add --as',
  );
}

/** The patch file of `pin`, as the working copy has it, merged into the `next` upstream. `folder` is the manifest's. */
export async function mergePatch(
  context: Context,
  job: PatchContext & { folder: string },
  pin: Pin,
  next: Pin,
): Promise<Merged> {
  const theirs = await filesOf(context, job, next);
  if (!pin.patch) return { files: theirs, conflicts: [] };
  const path = posix.join(job.folder, pin.patch.path);
  const text = await readPatch(context, job.location, path);
  if (text === undefined) {
    const hint = `restore it with git, or go without it: skillmount patch ${pin.name} --drop`;
    throw new SkillmountError('not-found', `${path} is missing`, hint);
  }
  // If the old upstream is lost, as after a force-push, the patch may still fit the new one.
  const base = (await filesOf(context, job, upstreamOf(pin)).catch(ignore(['not-found', 'integrity']))) ?? theirs;
  const ours = applyPatch(base, text, path);
  // The old patched skill is cached now, since its patch file is about to be replaced and a diff needs it.
  await publishFiles(context, pin.name, ours);
  return merge(context, base, ours, theirs);
}
