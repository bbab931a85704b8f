// Reads the image that `export` writes, from a registry or a folder. Neither is trusted: a skill counts only once its
// files hash to the digest that was asked for, and everything before that is bounded.
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { z } from 'zod';
import { readTar } from '../../../cache/archive.ts';
import { type Digest, parseSetIndex, type SetEntry, sha256, skillDigest } from '../../../cache/digest.ts';
import { addFile, type Content, createDraft, type Draft } from '../../../cache/draft.ts';
import { cacheOf, withScratch } from '../../../cache/layout.ts';
import { checkPaths } from '../../../cache/names.ts';
import { publishDraft } from '../../../cache/repair.ts';
import type { Context } from '../../../support/context.ts';
import { hasCode, SkillmountError } from '../../../support/error.ts';
import { checkLimit, measured } from '../../../support/limits.ts';
import { parseJson } from '../../../support/shape.ts';
import { readHead } from '../../source/tree.ts';

/** Where an image's blobs are. `read` may be called again if the content breaks off. */
export interface Blobs {
  url: string;
  open<T>(digest: string, read: (content: Content) => Promise<T>): Promise<T>;
}

export interface Image {
  blobs: Blobs;
  skills: SetEntry[];
  layer: z.infer<typeof Descriptor>;
}

/** What registries allow a manifest, and what container runtimes allow a configuration. */
const MOST_JSON_BYTES = 4 * 1024 * 1024;

export const Descriptor = z.object({ digest: z.string().regex(/^sha256:[0-9a-f]{64}$/), size: z.number() });
const Manifest = z.object({ config: Descriptor, layers: z.tuple([Descriptor]) });
const Config = z.object({ 'skillmount.index': z.string() });

export async function readImage(blobs: Blobs, manifest: Buffer): Promise<Image> {
  const { data } = Manifest.safeParse(parseJson(manifest));
  const config = data && (await blobs.open(data.config.digest, (content) => readSmall(blobs, content)));
  const index = config && Config.safeParse(parseJson(config)).data?.['skillmount.index'];
  if (!data || !index) throw untrue(blobs, 'an image that is not an exported set');
  return { blobs, skills: parseSetIndex(index, sha256(index)), layer: data.layers[0] };
}

/** Caches those of `wanted` that the image holds, and gives the rest. Nothing is published unless all are right. */
export async function unpackImage(context: Context, image: Image, wanted: readonly SetEntry[]): Promise<SetEntry[]> {
  const lacking = new Set(wanted.map(({ digest }) => digest));
  const pending = new Map(image.skills.flatMap(({ name, digest }) => (lacking.delete(digest) ? [[name, digest]] : [])));
  if (pending.size === 0) return [...wanted];
  context.report({ type: 'fetch', source: image.blobs.url });
  await withScratch(cacheOf(context.home), async (scratch) => {
    const drafts: Draft[] = [];
    await image.blobs.open(image.layer.digest, async (content) => {
      for await (const draft of readSkills(context, image, content, scratch, pending)) {
        drafts.push(draft);
        pending.delete(draft.name);
        if (pending.size === 0) return;
      }
      throw untrue(image.blobs, `an image without ${[...pending.keys()][0]}`);
    });
    for (const draft of drafts) await publishDraft(context, draft);
  });
  return wanted.filter(({ digest }) => lacking.has(digest));
}

/** A skill's files lie together in the layer, so each skill is verified before the next one is written. */
async function* readSkills(
  { signal }: Context,
  { blobs, layer }: Image,
  content: Content,
  scratch: string,
  pending: ReadonlyMap<string, Digest>,
): AsyncGenerator<Draft> {
  const refuse = (what: string) => untrue(blobs, what);
  const verified = (draft: Draft) => {
    if (skillDigest(draft.files) !== pending.get(draft.name)) throw refuse(`wrong bytes for ${draft.name}`);
    checkPaths(
      draft.files.map(({ path }) => path),
      draft.name,
    );
    return draft;
  };
  const bound = (size: number) => checkLimit('selectionBytes', size, blobs.url);
  const packed = measured(content, (size) => {
    if (size > layer.size) throw refuse('a layer that is larger than its manifest says');
    bound(size);
  });
  // A failure of either stream reaches the loop below, as the error of the second.
  const tar = pipeline(packed, createGunzip(), () => {});
  let draft: Draft | undefined;
  let entries = 0;
  try {
    for await (const entry of readTar(measured(tar, bound), refuse, () => refuse('a layer that is cut short'))) {
      signal?.throwIfAborted();
      checkLimit('sourceEntries', ++entries, blobs.url);
      const [name = '', ...parts] = entry.name.split('/');
      if (draft && draft.name !== name) {
        yield verified(draft);
        draft = undefined;
      }
      if (entry.isFolder || !pending.has(name)) continue;
      draft ??= createDraft(scratch, name, []);
      const path = parts.join('/');
      checkPaths([path], name);
      checkLimit('skillFiles', draft.files.length + 1, name);
      await addFile(draft, { path, executable: (entry.mode & 0o100) !== 0 }, entry.content);
    }
    if (draft) yield verified(draft);
  } catch (error) {
    throw hasCode(error, 'Z_DATA_ERROR', 'Z_BUF_ERROR', 'EEXIST', 'ENOTDIR') ? refuse('a broken layer') : error;
  } finally {
    tar.destroy();
  }
}

export async function readSmall(from: { url: string }, content: Content): Promise<Buffer> {
  const bytes = await readHead(content, MOST_JSON_BYTES + 1);
  if (bytes.length > MOST_JSON_BYTES) throw untrue(from, 'more than 4 MiB of JSON');
  return bytes;
}

export function untrue({ url }: { url: string }, what: string): SkillmountError {
  const hint = 'nothing from it was kept. Check the address; if it is right, export the set there again';
  return new SkillmountError('integrity', `${url} gave ${what}`, hint);
}
