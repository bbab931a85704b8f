// Turns the parts of a catalogue URL into a set or skill. Only what the token shows is ever looked at, so a miss reads
// the same whether or not the cache holds the thing.
import { join } from 'node:path';
import { type Digest, isDigest, type SetEntry } from '../../cache/digest.ts';
import { has, listDigests, pathOf } from '../../cache/layout.ts';
import { ignoring } from '../../support/error.ts';
import { withPauses } from '../../support/pause.ts';
import { didYouMean } from '../../support/text.ts';
import { html, type Markup } from '../markup.ts';
import { showsEverything } from '../scope.ts';
import type { Page } from './layout.ts';
import type { Viewer } from './provenance.ts';

/** Who is looking, and the address they used. */
export interface Visit extends Viewer {
  auth: boolean;
  origin: string;
  /** The path that every href starts with. */
  base: string;
  query: URLSearchParams;
}

/** A skill or plugin, as an entry of a set or by its digest alone. */
export interface Entry {
  name: string;
  digest: Digest;
  set?: Digest;
  /** Its folder in the cache. */
  folder: string;
  /** The names in its WebDAV path. Its page has the same names, after `-`. */
  names: string[];
}

export interface Listed {
  set: Digest;
  /** When it was published, in milliseconds. */
  cached: number;
}

/** Thrown when a URL leads to no page. It becomes a page that gives the reason and the next step. */
export class Miss {
  readonly page: Page;

  constructor(title: string, advice: Markup, status = 404) {
    this.page = { title, trail: [], status, body: html`<h1>${title}</h1>${advice}` };
  }
}

export function short(digest: string): string {
  return digest.slice(0, 12);
}

/** The hex digits of a whole or shortened digest, as a user may paste it. */
export function hexOf(text: string): string | undefined {
  return /^(?:sha256[:-])?([0-9a-f]{4,64})$/.exec(text.trim().toLowerCase())?.[1];
}

export function findDigest(visit: Visit, area: 'sets' | 'skills', text: string): Digest {
  const { contents, scope, base } = visit;
  const hex = hexOf(text);
  const noun = area.slice(0, -1);
  if (!hex) {
    const advice = html`<p>A ${noun} goes by its digest, or by the first four or more of its digits.
<a href="${base}/-/?q=${encodeURIComponent(text)}">Search for “${text}”</a> instead.</p>`;
    throw new Miss('That is not a digest', advice);
  }
  const [first, ...others] = listDigests(contents.cache, area).filter(
    (digest) => digest.startsWith(hex) && contents.shows(scope, area, digest),
  );
  if (first && others.length === 0) return first;
  if (first) {
    const link = (digest: Digest) => html`<li><a href="${base}/-/${area}/${digest}"><code>${digest}</code></a></li>`;
    throw new Miss(`Several ${area} start with ${hex}`, html`<p>Pick one:</p><ul>${[first, ...others].map(link)}</ul>`);
  }
  if (isDigest(hex) && contents.covers(scope, hex) && has(contents.cache, area, hex)) {
    const advice = html`<p>It is, or it holds, a digest under <code>blocked</code> in the share's settings. Pin another
version with <code>skillmount update</code>, or ask whoever runs the share.</p>`;
    throw new Miss(`This ${noun} is blocked`, advice);
  }
  const advice = html`<p>It was never cached here, or <code>skillmount gc</code> has collected it${!showsEverything(scope) && ', or your token does not cover it'}.</p>
<p>To bring it back, run <code>skillmount fetch</code> on the server, in a project that pins it. If it may be the digest
of something else, <a href="${base}/-/?q=${hex}">search for it</a>.</p>`;
  throw new Miss(`No ${noun} ${short(hex)} here`, advice);
}

export function findEntry(visit: Visit, set: Digest, name: string): Entry {
  const { byName } = visit.contents.set(set);
  const digest = byName.get(name);
  if (digest) return entryOf(visit, { name, digest }, set);
  const advice = html`<p>Check the name: ${didYouMean(name, byName.keys())}<a href="${visit.base}/-/sets/${set}">The set's page</a> lists its skills.</p>`;
  throw new Miss(`Set ${short(set)} has no skill named ${name}`, advice);
}

export function entryOf({ contents }: Visit, { name, digest }: SetEntry, set?: Digest): Entry {
  return set
    ? { name, digest, set, folder: join(pathOf(contents.cache, 'sets', set), name), names: ['sets', set, name] }
    : { name, digest, folder: pathOf(contents.cache, 'skills', digest), names: ['skills', digest] };
}

/** Gives nothing if the set's index is damaged. */
export function membersOf({ contents }: Visit, set: Digest): SetEntry[] | undefined {
  return ignoring(['integrity'], () => contents.set(set).skills);
}

/** The sets that the token shows, newest first. */
export async function listSets({ contents, scope }: Visit): Promise<Listed[]> {
  const sets = [];
  for await (const set of withPauses(listDigests(contents.cache, 'sets'))) {
    const cached = contents.shows(scope, 'sets', set)?.modified;
    if (cached !== undefined) sets.push({ set, cached });
  }
  return sets.sort((a, b) => b.cached - a.cached);
}
