import { LRUCache } from 'lru-cache';
import type { Digest } from '../../cache/digest.ts';
import type { Context } from '../../support/context.ts';
import { ignoring, UNWRITABLE } from '../../support/error.ts';
import { inHome } from '../../support/paths.ts';
import { type Pin, upstreamOf } from '../project/project.ts';
import { addressOfUrl } from '../source/address.ts';
import { addressOf } from '../source/grammar.ts';
import { readByContent, readOrigins, writeByContent } from './origins.ts';

export type Sighting = [digest: Digest, address: string];

/** The share asks for the address of every pin several times, and thousands of pins may have one source. */
const addresses = new LRUCache<string, { address: string | undefined }>({ max: 1000 });

/** Gives a function that reads the sightings. Each call reads only the files that are new since the last. */
export function createSightingsReader(context: Context) {
  const known = new Map<Digest, Set<string>>();
  const read = new Set<string>();
  const isNew = (name: string) => !read.has(name) && Boolean(read.add(name));
  const sourcesOf = (digest: Digest) => known.get(digest) ?? new Set<string>();
  /** Whether the pin's own source was seen to give its digest. */
  const confirms = (pin: Pin) => {
    const [digest, address] = sightingOf(pin);
    return sourcesOf(digest).has(address);
  };
  return () => {
    // An origin may be of a kind of source that only a later release can read.
    const own = readOrigins(context, isNew).flatMap(
      ({ pins }) => ignoring(['usage'], () => pins.map(sightingOf)) ?? [],
    );
    const vouched = readByContent(inHome(context.home, 'vouched'), isNew).flatMap(({ value = [] }) => value);
    for (const [digest, address] of [...own, ...vouched]) known.set(digest, sourcesOf(digest).add(address));
    return { sourcesOf, confirms };
  };
}

/** Keeps the sightings of a share. */
export function recordVouched({ home }: Context, sightings: readonly Sighting[]): void {
  if (sightings.length > 0)
    ignoring([...UNWRITABLE, 'ENOENT'], () => writeByContent(inHome(home, 'vouched'), sightings));
}

/** What a pin claims. A folder has no address, and goes by its path, which is under no prefix. */
export function sightingOf(pin: Pin): Sighting {
  return [upstreamOf(pin).digest, addressesOf(pin).at(-1) ?? pin.source];
}

export function isRemote(pin: Pin): boolean {
  return addressesOf(pin).length > 0;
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
