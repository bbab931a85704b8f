// How two sets differ: first a summary of each skill that changed, and then the text.
import { type Comparison, pairSkills, type SkillPair } from '../../../cache/compare.ts';
import { count } from '../../../support/text.ts';
import { html, type Markup } from '../../markup.ts';
import type { Page } from '../layout.ts';
import { DAMAGED, list, originLine, pageOf, permissionLine, setLink, setTrail, some, tag } from '../parts.ts';
import { originsFor } from '../provenance.ts';
import { inThread } from '../thread.ts';
import { entryOf, findDigest, Miss, short, type Visit } from '../visit.ts';

/** `comparison` is null if it took too long, and undefined if the cache is damaged. It is false if it was not made. */
type Change = SkillPair & { comparison: Comparison | null | undefined | false };

const SKILLS_COMPARED = 50;
/** How much of one skill's diff is shown among the others, and how much on a page of its own. */
const LINES = { among: 1000, alone: 50_000 };

export async function diffPage(visit: Visit): Promise<Page> {
  const { contents, query, base } = visit;
  const [from, to, only] = [query.get('from'), query.get('to'), query.get('skill')];
  if (!from || !to)
    throw new Miss('A diff needs two sets', html`<p>Open a set, and pick another under Compare.</p>`, 400);
  const [before, after] = [findDigest(visit, 'sets', from), findDigest(visit, 'sets', to)];
  for (const set of [before, after]) contents.markServed(visit.scope, set);
  const pairs = pairSkills(contents.set(before).skills, contents.set(after).skills).filter(
    ({ name, from, to }) => from?.digest !== to?.digest && name === (only ?? name),
  );
  const changes: Change[] = [];
  let compared = 0;
  for (const pair of pairs) {
    const isCompared = pair.to !== undefined && compared++ < SKILLS_COMPARED;
    changes.push({ ...pair, comparison: isCompared && (await inThread('compare', contents.cache, pair)) });
  }
  const [oldOrigins, newOrigins] = [await originsFor(visit, before), await originsFor(visit, after)];
  const whole = `${base}/-/diff?from=${before}&to=${after}`;
  const alone = (name: string) => `${whole}&skill=${name}`;

  const row = (change: Change) => {
    const { name, from, to } = change;
    const origins = [from && oldOrigins(from.digest)[0], to && newOrigins(to.digest)[0]];
    const lines = new Set(origins.flatMap((origin) => (origin ? originLine(origin) : [])));
    const entry = to ? entryOf(visit, to, after) : from && entryOf(visit, from, before);
    return html`<tr><td><a class="name" href="${entry && pageOf(visit, entry)}">${name}</a>${!to ? tag('removed', 'bad') : from ? tag('changed', 'warn') : tag('added', 'good')}</td>
<td><div class="soft small">${[...lines].join(' → ')}</div>${to && summaryOf(change, alone(name))}</td></tr>`;
  };
  function* body() {
    yield html`<h1>Diff</h1><p class="bar"><span>From ${setLink(visit, before)} to ${setLink(visit, after)}</span>
<a href="${base}/-/diff?from=${after}&amp;to=${before}">Swap</a>${only !== null && html`<a href="${whole}">Every skill</a>`}</p>`;
    yield* list({ noun: 'changes', columns: html`<th class="key">Skill</th><th>Change</th>`, items: changes, row });
    for (const { name, from, comparison } of changes) {
      const diff = comparison ? comparison.diff : '';
      if (!diff) continue;
      const lines = diff.replace(/\r?\n$/, '').split('\n');
      const most = only ? LINES.alone : LINES.among;
      yield html`<details class="box" id="diff-${name}"${(from !== undefined || only !== null) && html` open`}><summary>${name}</summary><div class="lines diff">`;
      yield* diffLines(lines.slice(0, most));
      const rest = only
        ? html`Run <code>skillmount diff</code> to read them.`
        : html`<a href="${alone(name)}">Show the whole diff of ${name}</a>.`;
      yield html`</div>${lines.length > most && html`<p class="notice">${count(lines.length - most, 'more line')}. ${rest}</p>`}</details>`;
    }
  }
  return { title: `Diff of ${short(before)} and ${short(after)}`, trail: setTrail({ set: after }), body: body() };
}

function summaryOf({ name, comparison }: Change, href: string): Markup {
  if (comparison === false) return html`<a href="${href}">Compare this skill</a>`;
  if (comparison === null)
    return html`This is too large to compare here. Run <code>skillmount diff</code> in the project.`;
  if (!comparison) return DAMAGED;
  const executables = comparison.files.filter(({ newExecutable }) => newExecutable);
  const files = count(comparison.files.length, 'file');
  return html`${comparison.diff ? html`<a href="#diff-${name}">${files}</a>` : files}
${executables.length > 0 && html`<div class="small">${tag(count(executables.length, 'new executable'), 'warn')} ${some(executables, 20, ({ path }) => path, ', ')}</div>`}
${comparison.permissions.map(permissionLine)}`;
}

/** A changed line can look like a file's header, so each hunk's own count of lines says where the hunk ends. */
function* diffLines(lines: string[]): Generator<Markup> {
  let left = 0;
  let oldName = '';
  for (const line of lines) {
    const hunk = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(line);
    if (hunk || line.startsWith('\\')) {
      if (hunk) left = Number(hunk[1] ?? 1) + Number(hunk[2] ?? 1);
      yield html`<div class="hunk">${line}</div>`;
    } else if (left > 0) {
      left -= line.startsWith(' ') ? 2 : 1;
      yield html`<div class="${{ '+': 'added', '-': 'removed' }[line.charAt(0)]}">${line.replace(/\r$/, '')}</div>`;
    } else if (line.startsWith('--- ')) {
      oldName = line;
    } else {
      const isRemoved = line === '+++ /dev/null';
      const name = (isRemoved ? oldName : line).replace(/^(--- a|\+\+\+ b)\//, '');
      yield html`<div class="file">${name}${isRemoved && tag('removed', 'bad')}${line.startsWith('+') && oldName === '--- /dev/null' && tag('added', 'good')}</div>`;
    }
  }
}
