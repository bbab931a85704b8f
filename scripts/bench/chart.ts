// The headline rows as panels of bars. Its colours have enough contrast on both a white and a black page.
import { escapeMarkup } from '../../server/markup.ts';
import type { Row } from './measure.ts';
import { formatFigure } from './report.ts';
import { medianOf } from './targets.ts';

const PANELS: [work: string, title: string][] = [
  ['warm place, small', 'Skills into a new worktree'],
  ['disk for 10 worktrees, small', 'Disk for 10 worktrees'],
  ['cold add of everything, small', 'First add of a whole repository'],
  ['cold add of one skill, bulky', 'First add of one skill from a big repository'],
  ['repeated PROPFIND, 20 entries', 'Listing a folder of 20'],
  ['repeated GET, 4 KB', 'Reading a file of 4 KB'],
];
/** These are floors or an earlier build, and no peers. */
const LEFT_OUT = ['node -e 0', 'git clone + node', 'baseline'];

const [OURS, THEIRS, TEXT] = ['#2f81f7', '#8b949e', '#737c87'];
const PANEL = { width: 440, height: 150 };
const BAR = { left: 92, longest: 230, height: 16, step: 24 };

export function drawChart(rows: Row[], caption: string): string {
  const panels = PANELS.flatMap(([work, title]) =>
    rows.filter((row) => row.work === work).map((row) => ({ row, title })),
  );
  const [width, height] = [2 * PANEL.width, Math.ceil(panels.length / 2) * PANEL.height];
  const placed = panels.map(({ row, title }, at) => {
    const [x, y] = [(at % 2) * PANEL.width + 8, Math.floor(at / 2) * PANEL.height];
    return `<g transform="translate(${x} ${y})">\n${drawPanel(row, title)}\n</g>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" \
role="img" font-family="system-ui, sans-serif" font-size="13" fill="${TEXT}">
<title>skillmount beside its peers</title>
${placed.join('\n')}
<text x="8" y="${height - 8}" font-size="12">${escapeMarkup(caption)}</text>
</svg>
`;
}

function drawPanel({ figures, unit }: Row, title: string): string {
  const sides = Object.entries(figures).filter(([side]) => !LEFT_OUT.includes(side));
  const most = Math.max(...sides.map(([, figure]) => medianOf(figure) ?? 0));
  const bars = sides.map(([side, figure], at) => {
    const length = Math.round((BAR.longest * (medianOf(figure) ?? 0)) / most) || 0;
    const [fill, style] = side === 'skillmount' ? [OURS, ` fill="${OURS}" font-weight="600"`] : [THEIRS, ''];
    return `<g transform="translate(0 ${32 + at * BAR.step})"${style}><text y="13">${side}</text>\
<rect x="${BAR.left}" width="${length}" height="${BAR.height}" rx="2" fill="${fill}"/>\
<text x="${BAR.left + length + 6}" y="13">${formatFigure(figure, unit)}</text></g>`;
  });
  const direction = unit === 'req/s' ? 'more' : 'less';
  const heading = `<text y="20"><tspan font-weight="600">${title}</tspan> (${direction} is better)</text>`;
  return [heading, ...bars].join('\n');
}
