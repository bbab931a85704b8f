import { createReadStream, readFileSync } from 'node:fs';
import { type Digest, prefixed, sha256 } from '../../../cache/digest.ts';
import { blobFile, type Descriptor, type WrittenImage } from '../../../cache/export/oci.ts';
import { SkillmountError } from '../../../support/error.ts';
import { baseOf, call, expectStatus, isSafeTarget, type Registry } from './client.ts';
import { readManifest } from './pull.ts';
import { tagOf } from './tags.ts';

/** Pushes the image that is in `folder`. The tag comes last, so nobody finds a set whose blobs are not there. */
export async function pushImage(registry: Registry, set: Digest, folder: string, image: WrittenImage): Promise<void> {
  const { manifest, config, layer } = image;
  for (const blob of [layer, config]) await pushBlob(registry, blobFile(folder, blob.digest), blob);
  // A registry with immutable tags refuses even the same manifest again.
  const present = await readManifest(registry, set);
  if (present && prefixed(sha256(present)) === manifest.digest) return;
  const body = readFileSync(blobFile(folder, manifest.digest));
  const put = { method: 'PUT', headers: { 'content-type': manifest.mediaType }, body };
  await call(registry, `manifests/${tagOf(set)}`, put, (response) => expectStatus(registry, response, 200, 201));
}

async function pushBlob(registry: Registry, file: string, { digest, size }: Descriptor): Promise<void> {
  if (await call(registry, `blobs/${digest}`, { method: 'HEAD' }, ({ status }) => status === 200)) return;
  const upload = await call(registry, 'blobs/uploads/', { method: 'POST' }, async (response) => {
    await expectStatus(registry, response, 202);
    return URL.parse(response.headers.location ?? 'none:', `${baseOf(registry)}blobs/uploads/`);
  });
  if (!upload || !isSafeTarget(registry, upload)) {
    const message = `the registry at ${registry.url} asks for the upload at an address that is not https`;
    throw new SkillmountError('denied', message, 'if it is behind a proxy, have the proxy send X-Forwarded-Proto');
  }
  // The query is the registry's own state, so it is extended as text and not encoded anew.
  upload.search += `${upload.search ? '&' : ''}digest=${digest}`;
  const headers = { 'content-type': 'application/octet-stream', 'content-length': String(size) };
  const put = { method: 'PUT', headers, body: () => createReadStream(file) };
  await call(registry, upload, put, (response) => expectStatus(registry, response, 201));
}
