// `--from file://…`: a copy of the cache, or the folder that `export --format dir` or `--format oci` wrote.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { type Digest, type SetEntry, setDigest, skillDigest } from '../../../cache/digest.ts';
import { addFile, createDraft, type Draft } from '../../../cache/draft.ts';
import { blobFile } from '../../../cache/export/oci.ts';
import { type CacheView, cacheOf, pathOf, readSetIndex, readSkillIndex, withScratch } from '../../../cache/layout.ts';
import { NAME } from '../../../cache/names.ts';
import { publishDraft } from '../../../cache/repair.ts';
import { scanInSteps } from '../../../cache/scan.ts';
import { filesMatching, withoutLitter } from '../../../cache/verify.ts';
import type { Context } from '../../../support/context.ts';
import { ignoring, MISSING, SkillmountError } from '../../../support/error.ts';
import { listIfExists, readChunks } from '../../../support/files.ts';
import { paced, type Steps } from '../../../support/pause.ts';
import { parseJson } from '../../../support/shape.ts';
import { type Blobs, Descriptor, type Image, readImage, readSmall, unpackImage, untrue } from '../registry/image.ts';

interface Folder extends CacheView {
  url: string;
}

const LayoutIndex = z.object({ manifests: z.array(Descriptor) });

export async function setIndex({ signal }: Context, url: string, set: Digest): Promise<SetEntry[] | undefined> {
  const folder = openFolder(url);
  const skills =
    readSetIndex(folder, set) ?? (await findImage(folder))?.skills ?? (await paced(exportedSkills(folder), signal));
  return skills.length > 0 && setDigest(skills) === set ? skills : undefined;
}

export async function fetchSkills(
  context: Context,
  { url }: { url: string },
  wanted: readonly SetEntry[],
): Promise<SetEntry[]> {
  const folder = openFolder(url);
  const image = await findImage(folder);
  if (image) return unpackImage(context, image, wanted);
  return withScratch(cacheOf(context.home), async (scratch) => {
    const drafts = new Map<SetEntry, Draft | undefined>();
    for (const skill of wanted) {
      drafts.set(skill, await copySkill(folder, skill, scratch));
      context.signal?.throwIfAborted();
    }
    for (const draft of drafts.values()) if (draft) await publishDraft(context, draft);
    return wanted.filter((skill) => !drafts.get(skill));
  });
}

function openFolder(url: string): Folder {
  const invalid = ['ERR_INVALID_URL', 'ERR_INVALID_FILE_URL_HOST', 'ERR_INVALID_FILE_URL_PATH'];
  const path = ignoring(invalid, () => fileURLToPath(url));
  if (!path)
    throw new SkillmountError('usage', `${url} is not a path`, 'write an absolute one, as in file:///srv/skills');
  if (!statOf(path)?.isDirectory()) {
    throw new SkillmountError(
      'not-found',
      `${path} is not a folder`,
      'check the path; if it is a tar, unpack it first',
    );
  }
  const inHome = cacheOf(path).root;
  return { url, root: statOf(inHome) ? inHome : path };
}

async function findImage(folder: Folder): Promise<Image | undefined> {
  const { url, root } = folder;
  if (!statOf(join(root, 'oci-layout'))?.isFile()) return undefined;
  const contentOf = (file: string) => {
    if (statOf(file)?.isFile()) return readChunks(file);
    throw untrue(folder, `an image without ${file}`);
  };
  const blobs: Blobs = { url, open: (digest, read) => read(contentOf(blobFile(root, digest))) };
  const index = LayoutIndex.safeParse(parseJson(await readSmall(folder, contentOf(join(root, 'index.json')))));
  const manifest = index.data?.manifests[0];
  if (!manifest) throw untrue(folder, 'an image with no manifest');
  return readImage(blobs, await blobs.open(manifest.digest, (content) => readSmall(folder, content)));
}

function* exportedSkills({ root }: Folder): Steps<SetEntry[]> {
  const skills: SetEntry[] = [];
  for (const name of listIfExists(root)) {
    if (!NAME.test(name) || !statOf(join(root, name))?.isDirectory()) continue;
    const { files } = yield* scanInSteps(join(root, name));
    skills.push({ name, digest: skillDigest(withoutLitter(files)) });
  }
  return skills;
}

/** Nothing if the folder has another version of the skill, or only a part of it, as while it is being copied. */
async function copySkill(folder: Folder, { name, digest }: SetEntry, scratch: string): Promise<Draft | undefined> {
  const indexed = readSkillIndex(folder, digest);
  const from = indexed ? pathOf(folder, 'skills', digest) : join(folder.root, name);
  const files = indexed ?? filesMatching(await paced(scanInSteps(from)), digest);
  const paths = files?.map(({ path }) => path) ?? [];
  if (!files || !paths.every((path) => statOf(join(from, path))?.isFile())) return undefined;
  const draft = createDraft(scratch, name, paths);
  for (const file of files) {
    const { hash } = await addFile(draft, file, readChunks(join(from, file.path)));
    if (hash !== file.hash) throw untrue(folder, `wrong bytes for ${name}/${file.path}`);
  }
  return draft;
}

function statOf(path: string) {
  return ignoring(MISSING, () => statSync(path));
}
