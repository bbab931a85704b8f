// An OCI image layout with one layer, and nothing in it that varies with the time, the user or the machine.

import { createHash, type Hash } from 'node:crypto';
import { createWriteStream, mkdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Digest, formatSetIndex, prefixed, type SetEntry, setDigest, sha256 } from '../digest.ts';
import { gzip } from './gzip.ts';

export interface ImageOptions {
  skills: readonly SetEntry[];
  /** A runtime unpacks only an image of its own architecture, even one that holds no program. */
  arch: string;
  signal?: AbortSignal;
}

export type Descriptor = ReturnType<typeof writeJson>;

/** A registry knows the image by the digest of its manifest. */
export type WrittenImage = Record<'manifest' | 'config' | 'layer', Descriptor>;

const TYPE = 'application/vnd.oci.image';

/** Fills an empty folder with an image of `tar`. */
export async function writeImage(folder: string, tar: AsyncIterable<Buffer>, options: ImageOptions) {
  const blobs = join(folder, 'blobs', 'sha256');
  mkdirSync(blobs, { recursive: true });
  const { layer, unpacked } = await writeLayer(blobs, tar, options.signal);
  const labels = { 'skillmount.set': prefixed(setDigest(options.skills)) };
  const config = writeJson(blobs, `${TYPE}.config.v1+json`, {
    architecture: options.arch,
    os: 'linux',
    config: { Labels: labels },
    rootfs: { type: 'layers', diff_ids: [unpacked] },
    // With this a client learns the set's skills before it takes the layer. Runtimes ignore a field that they do not know.
    'skillmount.index': formatSetIndex(options.skills),
  });
  const mediaType = `${TYPE}.manifest.v1+json`;
  const manifest = writeJson(blobs, mediaType, {
    schemaVersion: 2,
    mediaType,
    config,
    layers: [layer],
    annotations: labels,
  });
  const manifests = [{ ...manifest, annotations: { 'org.opencontainers.image.ref.name': 'latest' } }];
  writeFileSync(
    join(folder, 'index.json'),
    JSON.stringify({ schemaVersion: 2, mediaType: `${TYPE}.index.v1+json`, manifests }),
  );
  writeFileSync(join(folder, 'oci-layout'), JSON.stringify({ imageLayoutVersion: '1.0.0' }));
  return { manifest, config, layer };
}

export function blobFile(folder: string, digest: string): string {
  return join(folder, 'blobs', ...digest.split(':'));
}

/** The layer is compressed here, because skopeo and others would otherwise do it, and change the image's digest. */
async function writeLayer(blobs: string, tar: AsyncIterable<Buffer>, signal: AbortSignal | undefined) {
  const [plain, packed] = [createHash('sha256'), createHash('sha256')];
  const file = join(blobs, 'layer');
  await pipeline(hashing(packed, gzip(hashing(plain, tar))), createWriteStream(file), { signal });
  const digest = packed.digest('hex') as Digest;
  const layer = { mediaType: `${TYPE}.layer.v1.tar+gzip`, digest: prefixed(digest), size: statSync(file).size };
  renameSync(file, join(blobs, digest));
  return { layer, unpacked: prefixed(plain.digest('hex') as Digest) };
}

function writeJson(blobs: string, mediaType: string, value: object) {
  const bytes = Buffer.from(JSON.stringify(value));
  const digest = sha256(bytes);
  writeFileSync(join(blobs, digest), bytes);
  return { mediaType, digest: prefixed(digest), size: bytes.length };
}

async function* hashing<T extends Uint8Array>(hash: Hash, source: AsyncIterable<T>): AsyncGenerator<T> {
  for await (const chunk of source) {
    hash.update(chunk);
    yield chunk;
  }
}
