import { type Digest, type SetEntry, setDigest } from '../../../cache/digest.ts';
import type { Context } from '../../../support/context.ts';
import { downloadInTurn } from '../turn.ts';
import { call, expectStatus, openRegistry, type Registry } from './client.ts';
import { type Blobs, type Image, readImage, readSmall, unpackImage, untrue } from './image.ts';
import { setsToTag, tagOf } from './tags.ts';

/** Some registries, and tools that copy between them, turn the first kind of manifest into the second. */
const ACCEPT = 'application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json';

export async function setIndex(context: Context, url: string, set: Digest): Promise<SetEntry[] | undefined> {
  return (await findImage(openRegistry(context, url, 'pull'), set))?.skills;
}

export async function fetchSkills(
  context: Context,
  { url, skills }: { url: string; skills: readonly SetEntry[] },
  wanted: readonly SetEntry[],
): Promise<SetEntry[]> {
  const registry = openRegistry(context, url, 'pull');
  const download = async (missing: SetEntry[]) => {
    for (const set of setsToTag(skills)) {
      const image = await findImage(registry, setDigest(set));
      if (image) return unpackImage(context, image, missing);
    }
    return missing;
  };
  return (await downloadInTurn(context, `${url} ${setDigest(skills)}`, wanted, download)) ?? [];
}

async function findImage(registry: Registry, set: Digest): Promise<Image | undefined> {
  const manifest = await readManifest(registry, set);
  const image = manifest && (await readImage(blobsOf(registry), manifest));
  if (image && setDigest(image.skills) !== set) throw untrue(registry, `another set for the tag ${tagOf(set)}`);
  return image;
}

/** Nothing if the registry lacks the set's tag. */
export function readManifest(registry: Registry, set: Digest): Promise<Buffer | undefined> {
  return call(registry, `manifests/${tagOf(set)}`, { headers: { accept: ACCEPT } }, async (response) => {
    await expectStatus(registry, response, 200, 404);
    return response.status === 200 ? readSmall(registry, response.body) : undefined;
  });
}

function blobsOf(registry: Registry): Blobs {
  return {
    url: registry.url,
    open: (digest, read) =>
      call(registry, `blobs/${digest}`, {}, async (response) => {
        await expectStatus(registry, response, 200);
        return read(response.body);
      }),
  };
}
