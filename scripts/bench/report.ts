// The results as Markdown tables, which read as well in a terminal.
import { groupBy } from '../../support/text.ts';
import type { Figure, Row } from './measure.ts';
import { bestOf, judge, PEER_NAMES, type Verdict } from './targets.ts';

/** The rows of the README's table. */
const HEADLINES: [work: string, title: string][] = [
  ['warm place, small', 'Give a new worktree 20 skills (10 MB)'],
  ['warm place, large', 'The same with 800 skills'],
  ['disk for 10 worktrees, small', 'Disk for 10 worktrees'],
  ['cold add of everything, small', 'First add of those 20 skills'],
  ['cold add of one skill, bulky', 'First add of one skill from a 100 MB source'],
  ['cold fetch --from at 20 ms and 100 Mbit/s, small', 'Copy 20 skills from a share at 20 ms and 100 Mbit/s'],
  ["200 cold jobs, the servers' processor time", "The servers' processor time for 200 cold jobs"],
  ['repeated PROPFIND, 20 entries', 'List a folder of 20 over WebDAV, repeated'],
  ['repeated GET, 4 KB', 'Read a file of 4 KB, repeated'],
];
const RIVALS = [...PEER_NAMES, 'nginx', 'rclone', 'rclone copy', 'shallow clone', 'git http-backend'];

export function headlineTable(rows: Row[]): string {
  const body = HEADLINES.flatMap(([work, title]) =>
    rows
      .filter((row) => row.work === work)
      .map((row) => {
        const rival = bestOf(row, RIVALS);
        const theirs = rival ? `${formatFigure(row.figures[rival], row.unit)} (${rival})` : '';
        return [title, formatFigure(row.figures.skillmount, row.unit), theirs];
      }),
  );
  return body.length > 0 ? `For the README:\n\n${table(['Work', 'skillmount', 'Best peer'], body)}` : '';
}

/** Every verdict, and then once more those that are not met. */
export function targetReport(rows: Row[]): string {
  const verdicts = judge(rows);
  if (verdicts.length === 0) return '';
  const unmet = verdicts
    .filter(({ outcome }) => outcome !== 'met')
    .map(verdictCells)
    .map(
      ([work, rival, target, measured, outcome]) =>
        `- ${outcome}: ${work}: ${measured || 'no figure'}, for a target of ${target}${rival && ` beside ${rival}`}`,
    );
  const count = `Targets met: ${verdicts.length - unmet.length} of ${verdicts.length}.`;
  return [
    table(['Work', 'Beside', 'Target', 'Measured', 'Result'], verdicts.map(verdictCells)),
    '',
    count,
    ...unmet,
  ].join('\n');
}

/** Rows that have a side in common share a table. */
export function figureTables(rows: Row[]): string {
  const tables: { sides: string[]; rows: Row[] }[] = [];
  for (const row of rows) {
    const sides = Object.keys(row.figures);
    const fitting = tables.find((each) => sides.some((side) => each.sides.includes(side)));
    if (fitting)
      Object.assign(fitting, { sides: [...new Set([...fitting.sides, ...sides])], rows: [...fitting.rows, row] });
    else tables.push({ sides, rows: [row] });
  }
  const texts = tables.map(({ sides, rows }) =>
    table(
      ['Work', ...sides],
      rows.map(({ work, unit, figures }) => [work, ...sides.map((side) => formatFigure(figures[side], unit))]),
    ),
  );
  return texts.join('\n\n');
}

export function formatFigure(figure: Figure | undefined, unit: string): string {
  if (!figure) return '';
  if ('median' in figure) return `${formatNumber(figure.median)} ${unit}`;
  return 'skipped' in figure ? 'skipped' : 'failed';
}

function formatNumber(value: number): string {
  return value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
}

function verdictCells({ target, work, rival, value, unit, outcome }: Verdict): string[] {
  const { beside = [], besideIn, atLeast, atMost } = target;
  return [
    work,
    besideIn ?? rival ?? beside.join(', '),
    atLeast ? `at least ${atLeast}${unit} as good` : `within ${atMost}${unit}`,
    value === undefined ? '' : `${formatNumber(value)}${unit}`,
    outcome,
  ];
}

/** Why any figure is missing. */
export function absences(rows: Row[]): string {
  const notes = rows.flatMap(({ work, figures }) =>
    Object.entries(figures).flatMap(([side, figure]) => {
      if ('median' in figure) return [];
      const why = 'skipped' in figure ? `Skipped, ${figure.skipped}` : `Failed at ${work} (${figure.failed})`;
      return [{ side, why: why.replace(/\s+/g, ' ') }];
    }),
  );
  return [...groupBy(notes, ({ why }) => why)]
    .map(([why, group]) => `- ${why}: ${[...new Set(group.map(({ side }) => side))].join(', ')}.`)
    .join('\n');
}

function table(head: string[], body: string[][]): string {
  const widths = head.map((_, at) => Math.max(...[head, ...body].map((cells) => cells[at]?.length ?? 0)));
  const line = (cells: string[]) => `| ${widths.map((width, at) => (cells[at] ?? '').padEnd(width)).join(' | ')} |`;
  return [head, widths.map((width) => '-'.repeat(width)), ...body].map(line).join('\n');
}
