// Chooses the page for a path.
import { hasCode } from '../../support/error.ts';
import { html } from '../markup.ts';
import type { Page } from './layout.ts';
import { diffPage } from './pages/diff.ts';
import { homePage } from './pages/home.ts';
import { setPage } from './pages/set.ts';
import { pathPage, skillPage } from './pages/skill.ts';
import { DAMAGED } from './parts.ts';
import { type Entry, entryOf, findDigest, findEntry, Miss, short, type Visit } from './visit.ts';

/** `names` are those of the path, after its `-`. */
export function cataloguePage(visit: Visit, names: string[]): Promise<Page> {
  return choosePage(visit, names).catch((error) => {
    const miss = hasCode(error, 'integrity') ? new Miss('The cache is damaged', DAMAGED, 500) : error;
    if (!(miss instanceof Miss)) throw error;
    return {
      ...miss.page,
      body: [miss.page.body, html`<p class="bar"><a href="${visit.base}/-/">See every set</a></p>`],
    };
  });
}

async function choosePage(visit: Visit, [area, text, ...rest]: string[]): Promise<Page> {
  if (area === undefined) return homePage(visit);
  if (area === 'diff' && text === undefined) return diffPage(visit);
  if (area !== 'sets' && area !== 'skills')
    throw new Miss('No such page', html`<p>Check the address, or search for a skill above.</p>`);
  if (text === undefined) return homePage(visit);
  const digest = findDigest(visit, area, text);
  if (area === 'skills') return entryPage(visit, entryOf(visit, { name: short(digest), digest }), rest);
  const [name, ...path] = rest;
  return name === undefined ? setPage(visit, digest) : entryPage(visit, findEntry(visit, digest, name), path);
}

function entryPage(visit: Visit, entry: Entry, path: string[]): Promise<Page> {
  // These pages give out a skill's text, so the log must say who got it.
  visit.contents.markServed(visit.scope, entry.set ?? entry.digest);
  return path.length > 0 ? pathPage(visit, entry, path) : skillPage(visit, entry);
}
