// The patch files in a repository, and making a patched skill out of one and its cached upstream.
import { readFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { parseDigest, prefixed, sha256 } from '../../cache/digest.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { hasRealParent, lstatIfExists, realPath, removeIfEmpty, unlinkIfExists } from '../../support/files.ts';
import { git } from '../../support/git.ts';
import { checkLimit } from '../../support/limits.ts';
import { decode, shellQuote } from '../../support/text.ts';
import { makeRealFolder, replaceFile } from '../../support/write.ts';
import { recordOrigins } from '../fetch/origins.ts';
import { FOLDERS, type Pin } from '../project/project.ts';
import type { ProjectLocation, Worktree } from '../repository.ts';
import { readObjects } from '../source/objects.ts';
import { readHead } from '../source/tree.ts';
import { publishFiles, readCached } from './files.ts';
import { applyPatch, trimmed } from './format.ts';

/** From the manifest's folder. */
export function patchPath(name: string): string {
  return `.skillmount/patches/${name}.patch`;
}

/** Caches patched skills. Their upstream skills must be cached already. A result that is not as pinned is refused. */
export async function publishPatched(context: Context, location: ProjectLocation, pins: readonly Pin[]): Promise<void> {
  for (const pin of pins) {
    const { name, patch, digest } = pin;
    if (!patch) continue;
    // The location does not say which folder holds the manifest, so each is tried, and the hash picks the right patch.
    const texts = await Promise.all(
      FOLDERS.map((folder) => readPatch(context, location, posix.join(folder, patch.path))),
    );
    const text = texts.find((one) => one !== undefined && prefixed(sha256(one)) === patch.hash);
    if (text === undefined) throw notAsPinned(pin, location, texts.some(Boolean) ? 'has changed' : 'is missing');
    const files = applyPatch(readCached(context, parseDigest(patch.upstream)), text, patch.path);
    if ((await publishFiles(context, name, files)) !== digest) throw notAsPinned(pin, location, 'gives another digest');
  }
  recordOrigins(context, location, [...pins]);
}

/** A patch's text, whatever a checkout or an editor did to its line ends. `path` is from the repository's root. */
export async function readPatch(
  context: Context,
  location: ProjectLocation,
  path: string,
): Promise<string | undefined> {
  const root = realPath(location.worktree?.root ?? location.root);
  let bytes: Buffer | undefined;
  if (location.commit) {
    await readObjects(context, [`${location.commit}:${path}`], { cwd: root }, async ({ size, content }) => {
      checkLimit('fileBytes', size, path);
      bytes = await readHead(content);
    });
  } else {
    // A patch behind a link counts as missing. git would commit the link, and so other machines would lack the patch.
    const stats = hasRealParent(join(root, path)) ? lstatIfExists(join(root, path)) : undefined;
    checkLimit('fileBytes', stats?.size ?? 0, path);
    bytes = stats?.isFile() ? readFileSync(join(root, path)) : undefined;
  }
  return bytes && trimmed(decode(bytes));
}

/** Writes a skill's patch file, or removes it if `text` is empty. `folder` is the manifest's, from the root. */
export function writePatch({ root }: Worktree, folder: string, name: string, text: string): void {
  const file = join(root, folder, patchPath(name));
  const folders = [dirname(file), dirname(dirname(file))];
  if (text) {
    for (const each of folders.toReversed()) makeRealFolder(each);
    replaceFile(file, text, { flush: true });
  } else if (hasRealParent(file)) {
    unlinkIfExists(file);
    for (const each of folders) removeIfEmpty(each);
  }
}

/** Many ignore files have `*.patch`, and a lock that is committed without its patch fails on every other machine. */
export async function warnIfIgnored(context: Context, file: string): Promise<void> {
  const { status } = await git(context, ['check-ignore', '--quiet', file], { accept: [1] });
  if (status === 0) context.warn('patch', `git ignores the patch; run: git add --force ${shellQuote(file)}`);
}

function notAsPinned({ name, patch }: Pin, { commit }: ProjectLocation, cause: string): SkillmountError {
  return new SkillmountError(
    'integrity',
    `${name} does not match the lock: ${patch?.path} ${cause}${commit ? ` at ${commit.slice(0, 12)}` : ''}`,
    `commit the patch together with the lock; if it was edited by hand, run skillmount update ${name} first`,
  );
}
