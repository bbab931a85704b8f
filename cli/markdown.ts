// Changed pins as the body of a pull request or a comment. All text from a skill or a lock stands in a code span or a
// fence, where Markdown, HTML, mentions and references to issues have no effect.
import type { SkillChange } from '../library/index.ts';
import { count } from '../library/plumbing.ts';
import { describePin, diffLines, foldUnchanged, highlights } from './changes.ts';
import { escaped, revealed } from './output.ts';

/** GitHub takes 65,536 characters. The rest is left for whoever posts this to add a few lines. */
const MOST_BYTES = 60_000;
/** A diff cut shorter than this says too little to be worth its heading. */
const LEAST_DIFF_BYTES = 1000;
const LONGEST_SPAN = 400;
/** Longer than any run of backticks that is left in a diff. */
const FENCE = '`'.repeat(10);

export function describeAsMarkdown(changes: readonly SkillChange[]): string[] {
  if (changes.length === 0) return ['No pinned skill changes.'];
  const { listed, rest } = foldUnchanged(changes);
  const notable = highlights(changes, code);
  const head = [
    `### ${count(changes.length, 'pinned skill')} ${changes.length === 1 ? 'changes' : 'change'}`,
    ...(notable.length > 0 ? ['', '**Look at these first**', ...list(notable, MOST_BYTES / 3)] : []),
    ...['', '**Pins**', ...list([...listed.map((change) => describePin(change, code)), ...rest], MOST_BYTES / 6)],
  ];
  const note = ['', '**Some of the text does not fit here.** To read it all, run `skillmount diff` on this branch.'];
  const { lines, isWhole } = diffs(changes, MOST_BYTES - sizeOf([...head, ...note]));
  return [...head, ...(isWhole ? [] : note), ...lines];
}

function list(items: string[], room: number): string[] {
  const bullets = items.map((item) => `- ${item}`);
  const lines = fitting(bullets, room);
  const more = items.length - lines.length;
  return ['', ...lines, ...(more > 0 ? [`- **And ${more} more**, which \`skillmount diff\` lists`] : [])];
}

/** The room is shared out from the smallest diff up, so that one huge diff cannot push the others out. */
function diffs(changes: readonly SkillChange[], room: number): { lines: string[]; isWhole: boolean } {
  const sections = changes
    .filter(({ diff }) => diff)
    .map((change) => {
      const text = diffLines(change).map((line) => line.replace(/`{10,}/g, escaped));
      return { name: change.name, text, size: sizeOf(text), shown: [] as string[] };
    });
  let left = room;
  let isWhole = true;
  for (const [at, section] of sections.toSorted((a, b) => a.size - b.size).entries()) {
    const { name, text } = section;
    const share = Math.min(left, Math.max(left / (sections.length - at), LEAST_DIFF_BYTES));
    const kept = fitting(text, share - sizeOf(details(name, [], text.length)));
    if (kept.length > 0) section.shown = details(name, kept, text.length - kept.length);
    isWhole &&= kept.length === text.length;
    left -= sizeOf(section.shown);
  }
  return { lines: sections.flatMap(({ shown }) => shown), isWhole };
}

/** A lock holds only names made of letters, digits, dots, dashes and underscores, so `name` is safe in HTML. */
function details(name: string, text: string[], cut: number): string[] {
  const summary = `<code>${name}</code>${cut > 0 ? `, without its last ${count(cut, 'line')}` : ''}`;
  return ['', `<details><summary>${summary}</summary>`, '', `${FENCE}diff`, ...text, FENCE, '', '</details>'];
}

/** A span cannot be closed early, since its backticks are escaped, and so are its line breaks. */
function code(text: string): string {
  const characters = [...revealed(text).replaceAll('`', escaped)];
  return `\`${characters.slice(0, LONGEST_SPAN).join('') || ' '}${characters.length > LONGEST_SPAN ? '…' : ''}\``;
}

/** As many of the first lines as fit in `room` bytes. */
function fitting(lines: string[], room: number): string[] {
  let size = 0;
  const end = lines.findIndex((line) => {
    size += sizeOf([line]);
    return size > room;
  });
  return end < 0 ? lines : lines.slice(0, end);
}

function sizeOf(lines: string[]): number {
  return lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);
}
