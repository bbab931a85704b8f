// The pieces that several pages have.
import { basename } from 'node:path';
import { type FileEntry, totalSize } from '../../cache/digest.ts';
import type { PermissionChange } from '../../cache/permissions.ts';
import { count, formatBytes, groupBy } from '../../support/text.ts';
import { html, type Markup } from '../markup.ts';
import { hrefOf } from '../path.ts';
import type { Origin, Placement } from './provenance.ts';
import { type Entry, short, type Visit } from './visit.ts';

export const DAMAGED = html`<p class="notice" role="alert">Damaged: the cached copy does not match its digest. On the server, run <code>skillmount verify --repair</code>.</p>`;

export interface List<T> {
  /** What the rows are, in the plural. */
  noun: string;
  columns: Markup;
  items: Iterable<T>;
  row(item: T): Markup;
  filter?: boolean;
}

/** A table whose rows are made one at a time, as the page is sent. */
export function* list<T>({ noun, columns, items, row, filter }: List<T>): Generator<Markup> {
  if (filter) yield html`<input class="filter" type="search" placeholder="Filter ${noun}" aria-label="Filter ${noun}">`;
  yield html`<table class="list" aria-label="${noun}"><thead><tr>${columns}</tr></thead><tbody>`;
  for (const item of items) yield row(item);
  yield html`</tbody></table><p class="none soft">No ${noun} to show.</p>`;
}

export function fileList(items: Iterable<{ label: string; href: string; file?: FileEntry }>): Iterable<Markup> {
  return list({
    noun: 'files',
    columns: html`<th>File</th><th class="figure">Size</th>`,
    items,
    filter: true,
    row: ({
      label,
      href,
      file,
    }) => html`<tr class="short"><td><a href="${href}">${label}</a>${file?.executable && tag('executable', 'warn')}</td>
<td class="figure">${file && formatBytes(file.size)}</td></tr>`,
  });
}

/** The href of a skill's page, or of the page of a file in it. */
export function pageOf({ base }: Pick<Visit, 'base'>, { names }: Entry, path?: string): string {
  return base + hrefOf(['-', ...names, ...(path ? path.split('/') : [])], 'file');
}

export function setTrail({ set }: Pick<Entry, 'set'>): [string, string][] {
  return set ? [[short(set), `/-/sets/${set}`]] : [];
}

export function setLink({ base }: Visit, set: string): Markup {
  return html`<a href="${base}/-/sets/${set}"><code>${short(set)}</code></a>`;
}

export function tag(text: string, tone: 'warn' | 'good' | 'bad' | '' = ''): Markup {
  return html` <span class="tag ${tone}">${text}</span>`;
}

/** Terms and their values. A term without a value is left out. */
export function facts(terms: Record<string, string | Markup | Markup[] | false | undefined>): Markup {
  return html`<dl class="facts">${Object.entries(terms).map(([term, value]) => value && html`<dt>${term}</dt><dd>${value}</dd>`)}</dl>`;
}

/** A description in a list, where only its first lines show. */
export function brief(description: string | undefined): Markup {
  return html`<div class="brief">${description}</div>`;
}

export function sizeOf(files: readonly FileEntry[]): string {
  return `${count(files.length, 'file')}, ${formatBytes(totalSize(files))}`;
}

export function executablesIn(files: readonly FileEntry[]): number {
  return files.filter(({ executable }) => executable).length;
}

export function dateOf(time: number): string {
  return new Date(time).toISOString().slice(0, 16).replace('T', ' ');
}

export function originLine({ source, ref, tag: version, commit }: Origin): string {
  return [source, version ?? ref, commit?.slice(0, 7)].filter(Boolean).join(' · ');
}

/** The first few items, and how many more there are. */
export function some<T>(items: readonly T[], most: number, show: (item: T) => Markup | string, between = ''): Markup {
  const shown = items.slice(0, most).map((item, at) => html`${at > 0 && between}${show(item)}`);
  return html`${shown}${items.length > most && html` <span class="soft more">and ${items.length - most} more</span>`}`;
}

/** Each project that has a set placed, with its worktrees. */
export function usedBy(placements: readonly Placement[] | undefined, most: number): Markup {
  if (!placements) return html`${tag('unused')}`;
  const worktree = ({ worktree, trial, missing }: Placement) =>
    html`<div class="soft small">${worktree}${trial && tag('trial', 'warn')}${missing && tag('moved or deleted')}</div>`;
  return some(
    [...groupBy(placements, ({ project }) => project)],
    most,
    ([project, own]) =>
      html`<div><span class="name" title="${project}">${basename(project)}</span>${some(own, most, worktree)}</div>`,
  );
}

export function permissionLine({ path, key, from, to }: PermissionChange): Markup {
  return html`<div class="small">${tag(key, 'warn')} in ${path}: ${from !== null && html`<del><code>${from}</code></del> `}${to !== null && html`<code>${to}</code>`}</div>`;
}
