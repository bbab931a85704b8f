// The sets, and with `?q=` the sets and skills that match.
import { count } from '../../../support/text.ts';
import { html, type Markup } from '../../markup.ts';
import type { Page } from '../layout.ts';
import { brief, DAMAGED, dateOf, list, pageOf, setLink, some, usedBy } from '../parts.ts';
import { type Placements, placementsFor } from '../provenance.ts';
import { type Found, search } from '../search.ts';
import { entryOf, type Listed, listSets, membersOf, type Visit } from '../visit.ts';

const ROWS_A_PAGE = 100;

export async function homePage(visit: Visit): Promise<Page> {
  const query = visit.query.get('q')?.trim() ?? '';
  const placements = await placementsFor(visit);
  const isUsed = ({ set }: Listed) => Number(placements?.has(set) ?? false);
  const all = (await listSets(visit)).sort((a, b) => isUsed(b) - isUsed(a));
  const { sets, skills } = query ? await search(visit, query, all, placements) : { sets: all, skills: [] };
  const start = ROWS_A_PAGE * Math.max(0, (Math.floor(Number(visit.query.get('page'))) || 1) - 1);
  const onPage = <T>(items: T[]) => items.slice(start, start + ROWS_A_PAGE);
  const unused = placements && `, ${all.filter((set) => !isUsed(set)).length} unused`;

  function* body() {
    yield html`<h1>Sets</h1>
<p class="soft">${all.length > 0 ? `${count(all.length, 'set')}${unused ?? ''}. A set is the skills that one worktree sees.` : html`To make the first, run <code>skillmount place</code> in a project that has pinned skills.`}</p>
<form role="search" action="${visit.base}/-/"><input id="search" type="search" name="q" value="${query}" autocomplete="off"
aria-label="Filter sets and skills" placeholder="Filter by name, description or digest"></form><div id="results">`;
    if (query && skills.length + sets.length === 0)
      yield html`<p role="status">No skill or set matches “${query}”. Try fewer words, or <a href="${visit.base}/-/">see every set</a>.</p>`;
    if (skills.length > start) {
      yield html`<h2>${count(skills.length, 'matching skill')}</h2>`;
      yield* skillList(visit, onPage(skills));
    }
    if (query && sets.length > start) yield html`<h2>${count(sets.length, 'matching set')}</h2>`;
    if (!query || sets.length > start) yield* setList(visit, onPage(sets), placements);
    yield html`${pager(visit, query, start / ROWS_A_PAGE + 1, Math.max(sets.length, skills.length))}</div>`;
  }
  return { title: 'Sets', body: body() };
}

function skillList(visit: Visit, items: Found[]): Iterable<Markup> {
  return list({
    noun: 'skills',
    columns: html`<th class="key">Skill</th><th>Description</th><th class="digest">In sets</th>`,
    items,
    row({ name, description, entry, path, sets }) {
      const href = pageOf(visit, entryOf(visit, entry, sets[0]), path);
      return html`<tr><td><a class="name" href="${href}">${name}</a>${path && html`<div class="soft small">in the plugin ${entry.name}</div>`}</td>
<td>${brief(description)}</td><td>${some(sets, 2, (set) => setLink(visit, set), ' ')}</td></tr>`;
    },
  });
}

function setList(visit: Visit, items: Listed[], placements: Placements | undefined): Iterable<Markup> {
  return list({
    noun: 'sets',
    columns: html`<th class="digest">Set</th>${placements && html`<th class="half">Project and worktrees</th>`}<th>Skills</th><th class="figure">Cached (UTC)</th>`,
    items,
    row({ set, cached }) {
      const members = membersOf(visit, set);
      return html`<tr><td>${setLink(visit, set)}</td>${placements && html`<td>${usedBy(placements.get(set), 3)}</td>`}
<td>${members ? some(members, 6, ({ name }) => name, ', ') : DAMAGED}</td>
<td class="figure">${dateOf(cached)}</td></tr>`;
    },
  });
}

function pager({ base }: Visit, query: string, page: number, rows: number): Markup | false {
  const last = Math.ceil(rows / ROWS_A_PAGE);
  const link = (to: number, label: string) =>
    html`<a href="${base}/-/?q=${encodeURIComponent(query)}&amp;page=${to}">${label}</a>`;
  return (
    last > 1 &&
    html`<p class="bar">${page > 1 && link(page - 1, 'Previous')}<span class="soft">Page ${page} of ${last}</span>${page < last && link(page + 1, 'Next')}</p>`
  );
}
