// A skill or plugin, and the files and folders in it.
import { type FileEntry, prefixed } from '../../../cache/digest.ts';
import { count } from '../../../support/text.ts';
import { html, type Markup } from '../../markup.ts';
import type { Page } from '../layout.ts';
import {
  brief,
  DAMAGED,
  executablesIn,
  facts,
  fileList,
  list,
  originLine,
  pageOf,
  permissionLine,
  setTrail,
  sizeOf,
  some,
  tag,
} from '../parts.ts';
import { originsFor } from '../provenance.ts';
import { skillsWithin, summarize } from '../read.ts';
import { inThread } from '../thread.ts';
import { viewFile } from '../viewer.ts';
import { type Entry, Miss, type Visit } from '../visit.ts';

export async function skillPage(visit: Visit, entry: Entry): Promise<Page> {
  const { files, main, isPlugin, description, damaged } = summarize(visit, entry);
  const [origin, ...others] = (await originsFor(visit, entry.set))(entry.digest);
  const permissions = isPlugin ? await inThread('permissions', entry.folder, files) : [];
  const hasInstructions = main?.path === 'SKILL.md';
  const shown = hasInstructions ? main : (files.find(({ path }) => /^readme\.md$/i.test(path)) ?? main);
  const view = shown !== undefined && !damaged && (await viewFile(visit, entry, shown));

  const intro = html`<h1>${entry.name}${isPlugin && tag('plugin')}${origin?.patched && tag('patched')}</h1>
${damaged ? DAMAGED : !hasInstructions && html`<p class="lead">${description}</p>`}
${facts({
  Source:
    origin &&
    html`${origin.source}${origin.path && origin.path !== '.' && html` <span class="soft">in ${origin.path}</span>`}`,
  Ref: origin?.ref,
  Version: origin?.tag,
  Commit: origin?.commit && html`<code>${origin.commit}</code>`,
  'Also from': others.length > 0 && some(others, 3, (other) => html`<div>${originLine(other)}</div>`),
  Holds: html`<a href="#files">${sizeOf(files)}</a>, ${count(executablesIn(files), 'executable')}`,
  Digest: html`<code>${prefixed(entry.digest)}</code>`,
  Runs: permissions ? permissions.length > 0 && permissions.map(permissionLine) : 'Too much to list. Read its files.',
})}`;
  const inner = isPlugin && [html`<h2>Skills</h2>`, pluginSkills(visit, entry)];
  const body = [intro, inner, view, html`<h2 id="files">Files</h2>`, filesUnder(visit, entry, files, '')];
  return { title: entry.name, trail: setTrail(entry), body };
}

export async function pathPage(visit: Visit, entry: Entry, names: string[]): Promise<Page> {
  const path = names.join('/').normalize('NFC');
  const { files } = visit.contents.skill(entry.digest);
  const file = files.find((each) => each.path.normalize('NFC') === path);
  const inside = files.filter((each) => each.path.normalize('NFC').startsWith(`${path}/`));
  if (!file && inside.length === 0) {
    const advice = html`<p>It may be in another version. <a href="${pageOf(visit, entry)}#files">See the files of ${entry.name}</a>.</p>`;
    throw new Miss(`${entry.name} has no file ${path}`, advice);
  }
  const content = file ? await viewFile(visit, entry, file) : filesUnder(visit, entry, inside, `${path}/`);
  const above = [entry.name, ...names.slice(0, -1)].map((label, depth): [string, string] => [
    label,
    pageOf({ base: '' }, entry, names.slice(0, depth).join('/')),
  ]);
  const body = [html`<h1>${names.at(-1)}</h1>`, content];
  return { title: `${entry.name}/${path}`, trail: [...setTrail(entry), ...above], body };
}

function filesUnder(visit: Visit, entry: Entry, files: FileEntry[], folder: string): Iterable<Markup> {
  const labelOf = ({ path }: FileEntry) => path.normalize('NFC').slice(folder.length);
  return fileList(files.map((file) => ({ label: labelOf(file), href: pageOf(visit, entry, file.path), file })));
}

function pluginSkills(visit: Visit, entry: Entry): Iterable<Markup> {
  return list({
    noun: 'skills',
    columns: html`<th class="key">Skill</th><th>Description</th>`,
    items: skillsWithin(visit.contents, entry.digest),
    row: ({ name, path, description }) =>
      html`<tr><td><a class="name" href="${pageOf(visit, entry, path)}">${name}</a></td><td>${brief(description)}</td></tr>`,
  });
}
