// The results as Markdown tables, which read as well in a terminal.
import { groupBy } from '../../support/text.ts';
import type { Figure, Row } from './measure.ts';
import { judge, type Verdict } from './targets.ts';

export function targetTable(rows: Row[], isShown = (_: Verdict) => true): string {
  const verdicts = judge(rows).filter(isShown);
  return verdicts.length > 0
    ? table(['Work', 'Beside', 'Target', 'Measured', 'Result'], verdicts.map(verdictCells))
    : '';
}

/** One table for each group of rows that compare the same sides, then why any figure is missing. */
export function figureTables(rows: Row[]): string {
  const tables: { sides: string[]; rows: Row[] }[] = [];
  for (const row of rows) {
    const sides = Object.keys(row.figures);
    const fitting = tables.find((each) => sides.every((side) => each.sides.includes(side)));
    if (fitting) fitting.rows.push(row);
    else tables.push({ sides, rows: [row] });
  }
  const texts = tables.map(({ sides, rows }) =>
    table(
      ['Work', ...sides],
      rows.map(({ work, unit, figures }) => [work, ...sides.map((side) => formatFigure(figures[side], unit))]),
    ),
  );
  return [...texts, absences(rows)].filter(Boolean).join('\n\n');
}

export function formatFigure(figure: Figure | undefined, unit: string): string {
  if (!figure) return '';
  if ('median' in figure) return `${formatNumber(figure.median)} ${unit}`;
  return 'skipped' in figure ? 'skipped' : 'failed';
}

function formatNumber(value: number): string {
  return value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
}

function verdictCells({ target, rival, value, unit, outcome }: Verdict): string[] {
  const { work, beside = [], atLeast, atMost } = target;
  return [
    work,
    beside.length > 1 ? (rival ? `${rival} (best of ${beside.length})` : beside.join(', ')) : (beside[0] ?? ''),
    atLeast ? `at least ${atLeast}${unit} as good` : `within ${atMost}${unit}`,
    value === undefined ? '' : `${formatNumber(value)}${unit}`,
    outcome === 'met' ? outcome : `**${outcome}**`,
  ];
}

function absences(rows: Row[]): string {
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
