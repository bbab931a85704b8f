import { hash } from 'node:crypto';
import { html, type Markup } from '../markup.ts';
import { paced } from '../pace.ts';

/** Every page is a heading and one table that can be filtered. */
export interface Page {
  title: string;
  /** The pages above this one, as label and path within the share. */
  trail: [string, string][];
  intro: Markup;
  /** What the rows are, in the plural. */
  noun: string;
  columns: Markup;
  /** Made one at a time as the page is sent: a set may have 10,000 skills to describe. */
  rows: Iterable<Markup>;
}

const STYLE = `
:root { color-scheme: light dark; --text: #1c2128; --soft: #59636e; --page: #fff; --well: #f4f6f8; --line: #dde2e7; --link: #0a5bc4 }
@media (prefers-color-scheme: dark) {
  :root { --text: #e4e9ef; --soft: #98a3b0; --page: #11151a; --well: #1a2028; --line: #2c343e; --link: #72b1ff }
}
* { box-sizing: border-box }
body { max-width: 64rem; margin: 0 auto; padding: 0 1.25rem 4rem; font: 15px/1.5 system-ui, sans-serif; color: var(--text); background: var(--page); overflow-wrap: anywhere }
nav { padding: 1rem 0; border-bottom: 1px solid var(--line); color: var(--soft) }
nav a:first-child { font-weight: 650; color: var(--text) }
h1 { margin: 1.75rem 0 .25rem; font-size: 1.5rem }
p { margin: .25rem 0 }
a { color: var(--link); text-decoration: none }
a:hover { text-decoration: underline }
code, pre { font: 13px/1.6 ui-monospace, monospace }
pre { margin: .25rem 0 .75rem; padding: .5rem .75rem; border-radius: 6px; background: var(--well); white-space: pre-wrap; user-select: all }
details { margin-top: 1rem }
summary { cursor: pointer; font-weight: 600 }
input { width: 100%; margin: 1.25rem 0 .5rem; padding: .5rem .75rem; border: 1px solid var(--line); border-radius: 6px; font: inherit; color: inherit; background: none }
table { width: 100%; border-collapse: collapse }
th, td { padding: .5rem .75rem; border-bottom: 1px solid var(--line); text-align: left; vertical-align: baseline }
th { font-size: 13px; font-weight: 600 }
th:first-child { min-width: 13rem }
th, .soft, .figure { color: var(--soft) }
.figure { width: 1%; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.tag { margin-left: .5rem; padding: .1rem .4rem; border-radius: 4px; font-size: 12px; color: var(--soft); background: var(--well) }
#none { display: none; padding: 1rem .75rem }
table:not(:has(tbody tr:not([hidden]))) + #none { display: block }
@media (max-width: 36rem) {
  thead { display: none }
  tr:not([hidden]) { display: block; padding: .5rem 0; border-bottom: 1px solid var(--line) }
  td { display: block; padding: 0; border: 0 }
  td.figure { display: inline; margin-right: .75rem }
}
`;

const SCRIPT = `
const filter = document.querySelector('input');
filter.oninput = () => {
  const words = filter.value.toLowerCase().split(/\\s+/);
  for (const row of document.querySelectorAll('tbody tr')) {
    const text = (row.textContent + ' ' + (row.dataset.words ?? '')).toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
};
addEventListener('pageshow', filter.oninput);
`;

const allowed = (source: string) => `'sha256-${hash('sha256', source, 'base64')}'`;

export const PAGE_HEADERS = {
  'Content-Type': 'text/html; charset=utf-8',
  'Cache-Control': 'no-store',
  'Content-Security-Policy': `default-src 'none'; style-src ${allowed(STYLE)}; script-src ${allowed(SCRIPT)}; img-src data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'`,
  'X-Content-Type-Options': 'nosniff',
};

export async function* renderPage(
  { title, trail, intro, noun, columns, rows }: Page,
  base: string,
): AsyncGenerator<Buffer> {
  yield Buffer.from(
    html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · skillmount</title>
<link rel="icon" href="data:,">
<style>${{ source: STYLE }}</style>
<nav><a href="${base}/-/">skillmount</a>${trail.map(([label, href]) => html` / <a href="${base}${href}">${label}</a>`)}</nav>
<main>
<h1>${title}</h1>
${intro}
<input type="search" placeholder="Filter ${noun}" aria-label="Filter ${noun}">
<table><thead><tr>${columns}</tr></thead><tbody>`.source,
  );
  for await (const row of paced(rows)) yield Buffer.from(`${row.source}\n`);
  yield Buffer.from(
    html`</tbody></table>
<p id="none" class="soft">No ${noun} to show.</p>
</main>
<script>${{ source: SCRIPT }}</script>
</html>
`.source,
  );
}
