// A skill's Markdown as HTML. Its own HTML stays text, only its own images load, and what Markdown would normally hide
// (comments, titles, link definitions) is shown, because an agent reads that too.
import MarkdownIt, { type Token } from 'markdown-it';
import { html, type Markup } from '../markup.ts';

export interface Whereabouts {
  /** The href of the file's page, and that of its bytes, each up to the skill's own name. They end in a slash. */
  pages: string;
  bytes: string;
  /** The skill's name in those URLs, and the file's path in the skill. */
  skill: string;
  path: string;
  /** The paths of the skill's files. */
  files: string[];
}

/** Keeps a heading's id apart from the ids of the page around it. */
const ANCHOR = 'md-';
/** Link definitions let a small file grow without bound. */
const LARGEST_HTML = 4 << 20;

/** Gives nothing if the result is too large to show. */
export function renderMarkdown(text: string, where: Whereabouts): Markup | undefined {
  const markdown = new MarkdownIt({ html: false }).disable('strip_references');
  const { renderer } = markdown;
  const lines = text.split(/\r\n?|\n/);
  const files = new Set(where.files);
  const anchors = new Map<string, number>();
  let inLink: Token | undefined;
  let [columns, surplus] = [0, ''];
  const cellsOf = (map: Token['map']) =>
    (lines[map?.[0] ?? 0] ?? '')
      .trim()
      .replace(/^[>\s]*\||\|$/g, '')
      .split(/(?<!\\)\|/);
  const rule = (type: string, render: (token: Token, next: Token | undefined) => Markup) => {
    renderer.rules[type] = (tokens, at) => render(tokens[at] as Token, tokens[at + 1]).source;
  };

  rule('link_open', (token) => {
    inLink = token;
    const target = attribute(token, 'href');
    const href = hrefFor(target, where);
    return href ? html`<a href="${href}" title="${target}">` : html`<a>`;
  });
  rule('link_close', () => {
    const [target, title] = [attribute(inLink, 'href'), attribute(inLink, 'title')];
    inLink = undefined;
    return html`</a>${aside(hrefFor(target, where) ? '' : target, title)}`;
  });
  rule('image', (token) => {
    const [target, title] = [attribute(token, 'src'), attribute(token, 'title')];
    const path = localPath(target, where);
    return path
      ? html`<img src="${where.bytes}${path}" alt="${token.content}" loading="lazy">${aside(token.content, title)}`
      : html`<span class="unloaded">Image not loaded: ${token.content}${aside(target, title)}</span>`;
  });
  rule('code_inline', ({ content }) => {
    const code = html`<code>${content}</code>`;
    if (inLink || !files.has(content)) return code;
    return html`<a href="${where.pages}${where.skill}/${encodePath(content)}">${code}</a>`;
  });
  rule('fence', ({ info, content }) => {
    return html`<pre>${info.trim() && html`<span class="language">${info}</span>`}<code>${content}</code></pre>`;
  });
  rule('reference_definition', ({ map }) => html`<p class="soft">${lines.slice(...(map ?? [0, 0])).join('\n')}</p>`);
  rule('heading_open', ({ tag }, next) => {
    const slug = (next?.content ?? '')
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-');
    const repeats = anchors.get(slug) ?? 0;
    anchors.set(slug, repeats + 1);
    return html`<${tag} id="${ANCHOR}${slug}${repeats > 0 && `-${repeats}`}">`;
  });
  // Markdown drops the cells that a row has more than its table's head.
  rule('table_open', ({ map }) => {
    columns = cellsOf(map).length;
    return html`<table>`;
  });
  rule('tr_open', ({ map }) => {
    surplus = cellsOf(map).slice(columns).join('|');
    return html`<tr>`;
  });
  rule('tr_close', () => html`${surplus && html`<td class="soft">${surplus}</td>`}</tr>`);
  // The page's policy allows no style attribute, which is how the library aligns a column.
  for (const type of ['th_open', 'td_open'])
    rule(type, (token) => html`<${token.tag} class="${attribute(token, 'style').replace('text-align:', '')}">`);

  const source = markdown.render(text);
  return source.length > LARGEST_HTML ? undefined : { source };
}

/** Gives nothing for a target that is neither on the web nor in the set. */
function hrefFor(target: string, where: Whereabouts): string | undefined {
  if (/^(https?:\/\/|mailto:)/i.test(target)) return target;
  const [, location = '', fragment] = /^([^#]*)#?(.*)/s.exec(target) ?? [];
  const anchor = fragment ? `#${ANCHOR}${fragment.toLowerCase()}` : '';
  if (!location) return anchor;
  const path = localPath(location, where);
  return path && where.pages + path + anchor;
}

/** Where a relative target leads, from the folder that holds the skill. Skills reach their siblings by `../`. */
function localPath(target: string, { skill, path }: Whereabouts): string | undefined {
  if (/^([a-z][a-z\d+.-]*:|[/\\]|$)/i.test(target)) return undefined;
  const { pathname } = new URL(target, `file:///set/${skill}/${encodePath(path)}`);
  return /^\/set\/(.+)/.exec(pathname)?.[1];
}

function encodePath(path: string): string {
  return path.split('/').map(encodeURIComponent).join('/');
}

function attribute(token: Token | undefined, name: string): string {
  return String(token?.attrGet(name) ?? '');
}

function aside(...texts: string[]): Markup[] {
  return texts.filter(Boolean).map((text) => html` <span class="soft">(${text})</span>`);
}
