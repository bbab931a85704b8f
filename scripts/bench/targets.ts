// What skillmount aims for, as ratios within one run.
import type { Figure, Row } from './measure.ts';

interface Target {
  /** The row, or a pattern for several. */
  work: string | RegExp;
  /** Default: skillmount. */
  side?: string;
  /** Ours is compared with the best of those that the row has. With none, `atMost` is in the row's unit. */
  beside?: string[];
  /** The row that those sides are in. Default: the same. */
  besideIn?: string;
  /** How many times better ours must be: faster, or smaller. */
  atLeast?: number;
  /** How many times worse ours may be. */
  atMost?: number;
}

export interface Verdict {
  target: Target;
  work: string;
  /** The side that ours was compared with. */
  rival?: string;
  /** A ratio in the target's direction, or else the figure itself. */
  value?: number;
  unit: string;
  outcome: 'met' | 'missed' | 'skipped' | 'failed';
}

const NODE = ['node -e 0'];
export const PEER_NAMES = ['skills', 'dotagents', 'openskills'];
const IDLE = /^(session hook|git hook|status), nothing to do/;
const MANY = { work: 'for each of 1,000 worktrees', side: 'place --all' };

const TARGETS: Target[] = [
  { work: 'warm place, small', beside: NODE, atMost: 2.5 },
  { work: 'warm place, small', beside: PEER_NAMES, atLeast: 7 },
  { work: 'warm place, large', beside: NODE, atMost: 4 },
  { work: 'warm place, large', beside: PEER_NAMES, atLeast: 15 },
  { work: IDLE, side: 'small', beside: NODE, atMost: 2 },
  { work: IDLE, side: 'large', beside: NODE, atMost: 2 },
  // Linear means that ten times the worktrees cost each no more, give or take the noise of single samples.
  { ...MANY, beside: ['place --all'], besideIn: 'for each of 100 worktrees', atMost: 1.2 },
  { ...MANY, beside: ['place()'], atMost: 1 },
  { work: /^cold add of everything/, beside: ['git clone + node'], atMost: 1.3 },
  { work: 'cold add of everything, large', beside: PEER_NAMES, atLeast: 2 },
  { work: /^cold add of one skill/, beside: PEER_NAMES, atLeast: 6 },
  { work: /^first (PROPFIND|GET)/, beside: ['rclone'], atLeast: 1 },
  { work: /^cold fetch --from on loopback/, beside: ['rclone copy'], atLeast: 1 },
  { work: /^cold fetch --from at/, beside: ['rclone copy'], atLeast: 3 },
  { work: /^cold fetch --from at/, beside: ['shallow clone'], atLeast: 1 },
  { work: /^200 cold jobs.*processor time/, beside: ['git http-backend'], atLeast: 5 },
  // The jobs use eight sources, each at one commit.
  { work: /^200 cold jobs.*fetches/, atMost: 8 },
  // 300 MB.
  { work: /^200 cold jobs.*memory/, atMost: 286 },
  // Two runs of one build differ by about a twentieth.
  { work: /^repeated/, beside: ['baseline'], atLeast: 0.95 },
  { work: 'git status, 1,000 worktrees', side: 'placed', beside: ['none placed'], atMost: 1.1 },
];

/** The verdict on each target whose row was run. */
export function judge(rows: Row[]): Verdict[] {
  return TARGETS.flatMap((target) =>
    rows
      .filter(({ work }) => (typeof target.work === 'string' ? work === target.work : target.work.test(work)))
      .map((row) => verdict(target, row, rows.find(({ work }) => work === target.besideIn) ?? row)),
  );
}

export function medianOf(figure: Figure | undefined): number | undefined {
  return figure && 'median' in figure ? figure.median : undefined;
}

/** The best of these sides that has a figure. */
export function bestOf({ figures, unit }: Row, sides: string[]): string | undefined {
  const score = (side: string) => (unit === 'req/s' ? -1 : 1) * Number(medianOf(figures[side]));
  return sides.filter((side) => !Number.isNaN(score(side))).sort((a, b) => score(a) - score(b))[0];
}

function verdict(target: Target, row: Row, other: Row): Verdict {
  const { side = 'skillmount', beside, atLeast = 0, atMost = Number.POSITIVE_INFINITY } = target;
  const about = { target, work: target.side ? `${row.work}: ${side}` : row.work, unit: beside ? '×' : ` ${row.unit}` };
  const needed = [row.figures[side], ...(beside ?? []).flatMap((name) => other.figures[name] ?? [])];
  // A target is not met by default of a rival.
  if (needed.some((figure) => medianOf(figure) === undefined)) {
    return { ...about, outcome: needed.some((figure) => figure && 'failed' in figure) ? 'failed' : 'skipped' };
  }
  const rival = beside && bestOf(other, beside);
  const ours = Number(medianOf(row.figures[side]));
  const theirs = Number(medianOf(other.figures[rival ?? '']));
  const advantage = row.unit === 'req/s' ? ours / theirs : theirs / ours;
  const value = beside ? (atLeast ? advantage : 1 / advantage) : ours;
  return { ...about, value, rival, outcome: value >= atLeast && value <= atMost ? 'met' : 'missed' };
}
