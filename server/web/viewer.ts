// One file of a skill, shown in a box: Markdown rendered, any other text as its source, an image, or a note.
import { isUtf8 } from 'node:buffer';
import type { FileEntry } from '../../cache/digest.ts';
import { ignoring } from '../../support/error.ts';
import { flawsOf, frontmatterFields } from '../../support/frontmatter.ts';
import { decode, formatBytes } from '../../support/text.ts';
import { html, type Markup } from '../markup.ts';
import { hrefOf } from '../path.ts';
import type { Body } from './layout.ts';
import { DAMAGED, pageOf, tag } from './parts.ts';
import { readFile } from './read.ts';
import { inThread } from './thread.ts';
import type { Entry, Visit } from './visit.ts';

const LARGEST_TEXT = 1 << 20;
const MOST_LINES = 20_000;
const MARKDOWN = /\.(md|markdown)$/i;
const IMAGE = /\.(png|jpe?g|gif|webp|avif|ico)$/i;
const FRONTMATTER = /^\s*---[ \t]*\r?\n(.*?)\r?\n---[ \t]*\r?(?:\n|$)/s;
/** A comment, an anchor or a tag, which the parsed fields would not show. */
const MORE_THAN_FIELDS = /(^|\s)#|(^|[\s[{,:])[&!]\S/;

export async function viewFile(visit: Visit, entry: Entry, file: FileEntry): Promise<Body> {
  const page = pageOf(visit, entry, file.path);
  const raw = visit.base + hrefOf([...entry.names, ...file.path.split('/')], 'file');
  const content = await contentOf(visit, entry, file, raw);
  const other = visit.query.has('source')
    ? html`<a href="${page}">Rendered</a>`
    : html`<a href="${page}?source">Source</a>`;
  const head = html`<section class="box"><div class="bar small"><span><a class="name" href="${page}">${file.path}</a>
<span class="soft">${formatBytes(file.size)}</span>${file.executable && tag('executable', 'warn')}</span>
<span class="actions">${MARKDOWN.test(file.path) && other}<a href="${raw}">Raw</a><a href="${raw}" download>Download</a></span></div>`;
  return [head, content, html`</section>`];
}

async function contentOf(visit: Visit, entry: Entry, file: FileEntry, raw: string): Promise<Body> {
  const image = html`<div class="inside"><img src="${raw}" alt="${file.path}"></div>`;
  if (file.size > LARGEST_TEXT)
    return IMAGE.test(file.path) ? image : note('This file is too large to show here. Download it to read it.');
  const bytes = readFile(entry.folder, file);
  if (!bytes) return html`<div class="inside">${DAMAGED}</div>`;
  if (bytes.length === 0) return note('This file is empty.');
  const text = decode(bytes);
  // One stray byte must not pass instructions or a script off as binary.
  const isText = MARKDOWN.test(file.path) || text.startsWith('#!') || isUtf8(bytes) || !bytes.includes(0);
  if (IMAGE.test(file.path) && !isUtf8(bytes)) return image;
  if (!isText) return note('This is a binary file. Download it to open it.');
  const rendered = MARKDOWN.test(file.path) && !visit.query.has('source') && (await render(visit, entry, file, bytes));
  return rendered || sourceOf(text);
}

async function render(visit: Visit, entry: Entry, { path }: FileEntry, bytes: Buffer): Promise<Markup | undefined> {
  const text = decode(bytes);
  const [head = '', yaml = ''] = FRONTMATTER.exec(text) ?? [];
  const above = entry.names.slice(0, -1);
  const prose = await inThread('markdown', text.slice(head.length), {
    pages: visit.base + hrefOf(['-', ...above], 'folder'),
    bytes: visit.base + hrefOf(above, 'folder'),
    skill: entry.set ? entry.name : entry.digest,
    path,
    files: visit.contents.skill(entry.digest).files.map((file) => file.path),
  });
  if (!prose) return undefined;
  const frontmatter = yaml && html`<div class="frontmatter">${frontmatterOf(bytes, yaml)}</div>`;
  return html`${frontmatter}<article class="prose">${prose}</article>`;
}

/** A table of the fields, or the YAML as it is written where a table would leave something out. */
function frontmatterOf(bytes: Buffer, yaml: string): Markup {
  const read = () => !flawsOf(bytes, '').includes('repeatedKey') && frontmatterFields(bytes, '');
  const fields = !MORE_THAN_FIELDS.test(yaml) && ignoring(['invalid-skill', 'limit'], read);
  return fields && Object.keys(fields).length > 0 ? fieldsOf(fields) : html`<pre>${yaml}</pre>`;
}

function fieldsOf(value: unknown): Markup {
  if (Array.isArray(value)) return html`<ul>${value.map((item) => html`<li>${fieldsOf(item)}</li>`)}</ul>`;
  if (typeof value !== 'object' || value === null) return html`${String(value ?? '').trim()}`;
  return html`<dl>${Object.entries(value).map(([key, each]) => html`<dt>${key}</dt><dd>${fieldsOf(each)}</dd>`)}</dl>`;
}

function* sourceOf(text: string): Generator<Markup> {
  const lines = text.replace(/\r?\n$/, '').split(/\r?\n/);
  yield html`<div class="lines">`;
  for (const [at, line] of lines.slice(0, MOST_LINES).entries()) yield html`<div id="L${at + 1}">${line}</div>`;
  yield html`</div>${lines.length > MOST_LINES && note(`These are the first ${MOST_LINES} of ${lines.length} lines. Download the file to read the rest.`)}`;
}

function note(text: string): Markup {
  return html`<p class="inside soft">${text}</p>`;
}
