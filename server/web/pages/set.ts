import { basename } from 'node:path';
import { type Digest, prefixed, type SetEntry } from '../../../cache/digest.ts';
import { withPauses } from '../../../support/pause.ts';
import { count } from '../../../support/text.ts';
import { html, type Markup } from '../../markup.ts';
import { commands } from '../commands.ts';
import type { Page } from '../layout.ts';
import {
  brief,
  DAMAGED,
  dateOf,
  executablesIn,
  facts,
  list,
  originLine,
  pageOf,
  sizeOf,
  tag,
  usedBy,
} from '../parts.ts';
import { originsFor, type Placements, placementsFor } from '../provenance.ts';
import { summarize } from '../read.ts';
import { entryOf, type Listed, listSets, short, type Visit } from '../visit.ts';

const SETS_OFFERED = 100;

export async function setPage(visit: Visit, set: Digest): Promise<Page> {
  const { skills } = visit.contents.set(set);
  const placements = await placementsFor(visit);
  const originsOf = await originsFor(visit, set);
  const totals = { executables: 0, plugins: 0, damaged: 0 };
  const row = (skill: SetEntry) => {
    const entry = entryOf(visit, skill, set);
    const { files, isPlugin, description, damaged } = summarize(visit, entry);
    const [origin] = originsOf(skill.digest);
    const executables = executablesIn(files);
    totals.executables += executables;
    totals.plugins += Number(isPlugin);
    totals.damaged += Number(damaged);
    return html`<tr data-words="${skill.digest}"><td><a class="name" href="${pageOf(visit, entry)}">${skill.name}</a>${isPlugin && tag('plugin')}${origin?.patched && tag('patched')}
${origin && html`<div class="soft small">${originLine(origin)}</div>`}</td>
<td>${damaged ? DAMAGED : brief(description)}</td>
<td class="figure">${files.length > 0 && sizeOf(files)}${executables > 0 && html`<div>${tag(count(executables, 'executable'), 'warn')}</div>`}</td></tr>`;
  };
  const rows: Markup[] = [];
  for await (const skill of withPauses(skills)) rows.push(row(skill));
  const { executables, plugins, damaged } = totals;
  const kinds = `${count(skills.length - plugins, 'skill')}, ${plugins > 0 ? `${count(plugins, 'plugin')}, ` : ''}`;
  const users = placements?.get(set);

  const intro = html`<h1>Set ${short(set)}</h1>
${damaged > 0 && html`<p class="notice">The cache is damaged in ${count(damaged, 'skill')} of this set, as marked below.</p>`}
${facts({
  Holds: `${kinds}${count(executables, 'executable')}`,
  'Used by':
    placements &&
    html`${usedBy(users, 20)}${!users && html` No worktree on the server has it placed, so <code>skillmount gc</code> may collect it.`}`,
  Digest: html`<code>${prefixed(set)}</code>`,
  Compare: await compareForm(visit, set, placements),
})}${commands(visit, set)}`;
  const columns = html`<th class="key">Skill</th><th>Description</th><th class="figure">Size</th>`;
  const table = list({ noun: 'skills', columns, items: rows, row: (made) => made, filter: true });
  return { title: `Set ${short(set)}`, trail: [], body: [intro, table] };
}

async function compareForm(visit: Visit, set: Digest, placements: Placements | undefined): Promise<Markup | false> {
  const others = (await listSets(visit)).filter((other) => other.set !== set).slice(0, SETS_OFFERED);
  const option = ({ set, cached }: Listed) => {
    const project = placements?.get(set)?.[0]?.project;
    return html`<option value="${set}">${short(set)} · ${project ? basename(project) : dateOf(cached)}</option>`;
  };
  return (
    others.length > 0 &&
    html`<form class="row" action="${visit.base}/-/diff"><select name="from" aria-label="Compare with">${others.map(option)}</select>
<input type="hidden" name="to" value="${set}"><button>Show diff</button></form>`
  );
}
