import { describeSkill } from '../../cache/describe.ts';
import { type Digest, type FileEntry, prefixed, totalSize } from '../../cache/digest.ts';
import { ignoring } from '../../support/error.ts';
import { count, formatBytes, shellCommand } from '../../support/text.ts';
import type { Contents } from '../contents.ts';
import { html, type Markup } from '../markup.ts';
import { hrefOf } from '../path.ts';
import { NOT_FOUND } from '../reply.ts';
import { childrenOf, digestResource, type FolderResource } from '../resources.ts';
import type { Scope } from '../scope.ts';
import type { Page } from './layout.ts';

/** Who is looking, and the address they used. */
export interface Visit {
  contents: Contents;
  scope: Scope;
  origin: string;
  /** The path that every href starts with. */
  base: string;
}

const NAMES_SHOWN = 6;
const DAMAGED = html`damaged; on the server, run <code>skillmount verify --repair</code>`;

export function homePage({ contents, scope, base }: Visit): Page {
  const sets = contents
    .list(scope, 'sets')
    .map((set) => ({ set, modified: digestResource(contents, scope, { area: 'sets', digest: set })?.modified ?? 0 }))
    .sort((a, b) => b.modified - a.modified);
  return {
    title: 'Sets',
    trail: [],
    intro:
      sets.length > 0
        ? html`<p class="soft">${count(sets.length, 'set')}, newest first. A set is the skills that one worktree sees.</p>`
        : html`<p class="soft">To make the first, run <code>skillmount place</code> in a project that has pinned skills.</p>`,
    noun: 'sets',
    columns: html`<th>Set</th><th>Skills</th><th class="figure">Cached (UTC)</th>`,
    rows: lazily(sets, ({ set, modified }) => {
      const names = ignoring(['integrity'], () => contents.set(set).skills.map(({ name }) => name));
      const more = names?.slice(NAMES_SHOWN) ?? [];
      return html`<tr data-words="${[set, ...more].join(' ')}">
<td><a href="${base}/-/sets/${set}"><code>${short(set)}</code></a></td>
<td>${names?.slice(0, NAMES_SHOWN).join(', ') ?? DAMAGED}${more.length > 0 && html` <span class="soft">and ${more.length} more</span>`}</td>
<td class="figure">${new Date(modified).toISOString().slice(0, 16).replace('T', ' ')}</td></tr>`;
    }),
  };
}

export function setPage(visit: Visit, set: Digest): Page {
  const { contents, base } = visit;
  const { skills } = contents.set(set);
  return {
    title: `Set ${short(set)}`,
    trail: [],
    intro: html`<p class="soft">${count(skills.length, 'skill')} · <code>${prefixed(set)}</code></p>${usage(visit, set)}`,
    noun: 'skills',
    columns: html`<th>Skill</th><th>Description</th><th class="figure">Files</th><th class="figure">Size</th>`,
    rows: lazily(skills, ({ name, digest }) => {
      const files = ignoring(['integrity'], () => contents.skill(digest).files);
      return html`<tr><td><a href="${base}/-/sets/${set}/${name}">${name}</a></td>
<td>${files ? describeSkill(contents.cache, digest) : DAMAGED}</td>
<td class="figure">${files && count(files.length, 'file')}</td>
<td class="figure">${files && formatBytes(totalSize(files))}</td></tr>`;
    }),
  };
}

export function skillPage(visit: Visit, set: Digest, name: string): Page {
  const digest = visit.contents.set(set).byName.get(name);
  if (!digest) throw NOT_FOUND;
  const { files } = visit.contents.skill(digest);
  return {
    title: name,
    trail: [[short(set), `/-/sets/${set}`]],
    intro: html`<p>${describeSkill(visit.contents.cache, digest)}</p>
<p class="soft">${count(files.length, 'file')} · ${formatBytes(totalSize(files))} · <code>${prefixed(digest)}</code></p>`,
    ...FILE_TABLE,
    rows: lazily(files, (file) =>
      fileRow(file.path, visit.base + hrefOf(['sets', set, name, ...file.path.split('/')], 'file'), file),
    ),
  };
}

/** What a GET of one of the share's folders gives. */
export function folderPage(base: string, names: string[], folder: FolderResource): Page {
  return {
    title: folder.name,
    trail: names.slice(0, -1).map((name, at) => [name, hrefOf(names.slice(0, at + 1), 'folder')]),
    intro: html``,
    ...FILE_TABLE,
    rows: lazily(childrenOf(folder, folder.names()), (child) => {
      const href = base + hrefOf([...names, child.name], child.kind);
      return child.kind === 'file' ? fileRow(child.name, href, child.file) : fileRow(`${child.name}/`, href);
    }),
  };
}

const FILE_TABLE = { noun: 'files', columns: html`<th>File</th><th class="figure">Size</th>` };

function fileRow(label: string, href: string, file?: FileEntry): Markup {
  return html`<tr><td><a href="${href}">${label}</a> ${file?.executable && html`<span class="tag">executable</span>`}</td>
<td class="figure">${file && formatBytes(file.size)}</td></tr>`;
}

function usage({ origin }: Visit, set: Digest): Markup {
  const command = (...words: string[]) => shellCommand(['skillmount', ...words]);
  return html`<details open><summary>Use this set</summary>
<p class="soft">On the server, print a token that shows this set and nothing else. Clients read it from <code>SKILLMOUNT_TOKEN</code>.</p>
<pre>${command('token', '--set', set)}</pre>
<p class="soft">In a worktree that pins these skills, link them:</p>
<pre>${command('place', '--from', origin)}</pre>
<p class="soft">Anywhere else, copy the set into the cache:</p>
<pre>${command('fetch', '--from', origin, '--set', set)}</pre></details>`;
}

function* lazily<T>(items: Iterable<T>, row: (item: T) => Markup): Generator<Markup> {
  for (const item of items) yield row(item);
}

function short(digest: Digest): string {
  return digest.slice(0, 12);
}
