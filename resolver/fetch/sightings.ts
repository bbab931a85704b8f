// A sighting says that a source gave a digest. A lock can claim any source for a digest, so a policy and a source token
// go by sightings instead. This machine makes one whenever it builds a skill from its source (see origins.ts), and takes
// the word of a share that it was told to use.
import { mkdirSync } from 'node:fs';
import { LRUCache } from 'lru-cache';
import { type Digest, sha256 } from '../../cache/digest.ts';
import type { Context } from '../../support/context.ts';
import { ignoring, UNWRITABLE } from '../../support/error.ts';
import { listIfExists, readIfExists } from '../../support/files.ts';
import { inHome } from '../../support/paths.ts';
import { replaceFile } from '../../support/write.ts';
import { upstreamOf } from '../patch/upstream.ts';
import type { Pin } from '../project/project.ts';
import { addressOfUrl } from '../source/address.ts';
import { addressOf } from '../source/grammar.ts';
import { readOrigins } from './origins.ts';

export type Sighting = [digest: Digest, address: string];

export interface Sightings {
  sourcesOf(digest: Digest): ReadonlySet<string>;
  /** Whether the pin's own source was seen to give its digest. */
  confirms(pin: Pin): boolean;
}

/** The share asks for the address of every pin several times, and thousands of pins may have one source. */
const addresses = new LRUCache<string, { address: string | undefined }>({ max: 1000 });

/** Gives a function that reads the sightings. Each call reads only the files that are new since the last. */
export function createSightingsReader(context: Context): () => Sightings {
  const known = new Map<Digest, Set<string>>();
  const read = new Set<string>();
  const isNew = (name: string) => !read.has(name) && Boolean(read.add(name));
  const sourcesOf = (digest: Digest) => known.get(digest) ?? new Set<string>();
  const confirms = (pin: Pin) => {
    const [digest, address] = sightingOf(pin);
    return sourcesOf(digest).has(address);
  };
  return () => {
    // An origin may be of a kind of source that only a later release can read.
    const own = readOrigins(context, isNew).flatMap(
      ({ pins }) => ignoring(['usage'], () => pins.map(sightingOf)) ?? [],
    );
    for (const [digest, address] of [...own, ...readVouched(context, isNew)])
      known.set(digest, sourcesOf(digest).add(address));
    return { sourcesOf, confirms };
  };
}

/** Keeps the sightings of a share, in a file that is named after its content. */
export function recordVouched({ home }: Context, sightings: readonly Sighting[]): void {
  if (sightings.length === 0) return;
  const content = JSON.stringify(sightings);
  ignoring([...UNWRITABLE, 'ENOENT'], () => {
    mkdirSync(inHome(home, 'vouched'), { recursive: true });
    replaceFile(inHome(home, 'vouched', sha256(content)), content);
  });
}

/** What a pin claims. A folder has no address, and goes by its path, which is under no prefix. */
export function sightingOf(pin: Pin): Sighting {
  return [upstreamOf(pin).digest, addressesOf(pin).at(-1) ?? pin.source];
}

/** Every address that fetching a pin contacts. The bytes come from the last. A folder has none. */
export function addressesOf(pin: Pin): string[] {
  const { source, ...resolution } = pin.plugin ?? {};
  return [pin, ...(source ? [{ ...resolution, source } as Pin] : [])].flatMap((each) => {
    const artifact = each.url ? (addressOfUrl(each.url) ?? each.url) : [];
    return [knownAddressOf(each) ?? (each === pin ? [] : each.source), artifact].flat();
  });
}

function knownAddressOf(pin: Pin): string | undefined {
  const key = JSON.stringify([pin.source, pin.type, pin.ref, pin.commit]);
  if (!addresses.has(key)) addresses.set(key, { address: addressOf(pin) });
  return addresses.get(key)?.address;
}

function readVouched({ home }: Context, isWanted: (name: string) => boolean): Sighting[] {
  return listIfExists(inHome(home, 'vouched'))
    .filter(isWanted)
    .flatMap((name) => {
      const bytes = readIfExists(inHome(home, 'vouched', name));
      return bytes && sha256(bytes) === name ? JSON.parse(bytes.toString()) : [];
    });
}
