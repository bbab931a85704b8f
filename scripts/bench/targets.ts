// What skillmount aims for, as ratios within one run.
import type { Figure, Row } from './measure.ts';

interface Target {
  work: string;
  /** Default: skillmount. */
  side?: string;
  /** Ours is compared with the best of these. With none, `atMost` is in the row's unit. */
  beside?: string[];
  /** How many times better ours must be: faster, or smaller. */
  atLeast?: number;
  /** How many times worse ours may be. */
  atMost?: number;
}

export interface Verdict {
  target: Target;
  /** The side that ours was compared with. */
  rival?: string;
  /** A ratio in the target's direction, or else the figure itself. */
  value?: number;
  unit: string;
  outcome: 'met' | 'missed' | 'skipped' | 'failed';
}

const NODE = ['node -e 0'];
const PEERS = ['skills', 'dotagents', 'openskills'];

const TARGETS: Target[] = [
  { work: 'warm place, small', beside: ['skills', 'dotagents'], atLeast: 25 },
  { work: 'warm place, small, chosen by name', beside: ['skills', 'dotagents'], atLeast: 25 },
  { work: 'warm place, small', beside: NODE, atMost: 3.5 },
  { work: 'warm place, large', beside: NODE, atMost: 10 },
  { work: '--version', beside: NODE, atMost: 1.5 },
  { work: '--help', beside: NODE, atMost: 1.5 },
  { work: 'list, small', beside: NODE, atMost: 3.5 },
  { work: 'status, small', beside: NODE, atMost: 3.5 },
  { work: 'cold add of everything, small', beside: PEERS, atLeast: 1 },
  { work: 'cold add of everything, small', beside: ['git clone + node'], atMost: 1.5 },
  { work: 'cold add of everything, large', beside: PEERS, atLeast: 1 },
  { work: 'cold add of everything, large', beside: ['git clone + node'], atMost: 1.5 },
  { work: 'cold add of one skill, bulky', beside: PEERS, atLeast: 5 },
  // 100 MB.
  { work: 'memory for that add', atMost: 95 },
  { work: 'disk for 10 worktrees', beside: PEERS, atLeast: 8 },
  { work: 'git status, 1,000 worktrees', side: 'placed', beside: ['none placed'], atMost: 1.1 },
  { work: 'repeated PROPFIND, 20 entries', beside: ['nginx'], atLeast: 2 },
  { work: 'repeated PROPFIND, 250 entries', beside: ['nginx'], atLeast: 10 },
  { work: 'repeated GET, 4 KB', beside: ['rclone'], atLeast: 3 },
  { work: 'repeated GET, 4 KB', beside: ['nginx'], atLeast: 0.35 },
  { work: 'repeated PROPFIND, Depth 0', beside: ['rclone'], atLeast: 2 },
  { work: 'repeated PROPFIND, Depth 0', beside: ['nginx'], atLeast: 0.35 },
  { work: 'repeated GET, 1 MB', beside: ['nginx'], atLeast: 0.9 },
  { work: 'first PROPFIND of each folder, small', beside: ['rclone'], atLeast: 1 },
  { work: 'first PROPFIND of each folder, large', beside: ['rclone'], atLeast: 1 },
  { work: 'longest stall behind a first listing', atMost: 50 },
  { work: "an agent's next start, without FUSE", side: 'bind', beside: ['local disk'], atMost: 1.1 },
  { work: "an agent's first start, davfs2", beside: ['nginx'], atLeast: 1 },
  { work: "an agent's next start, davfs2", beside: ['nginx'], atLeast: 1 },
  { work: 'cold fetch --from on loopback, small', beside: ['rclone copy'], atLeast: 1 },
  { work: 'cold fetch --from at 20 ms, small', beside: ['rclone copy'], atLeast: 3 },
];

/** The verdict on each target whose row was run. */
export function judge(rows: Row[]): Verdict[] {
  return TARGETS.flatMap((target) =>
    rows.filter(({ work }) => work === target.work).map((row) => verdict(target, row)),
  );
}

export function medianOf(figure: Figure | undefined): number | undefined {
  return figure && 'median' in figure ? figure.median : undefined;
}

/** How many times better `ours` is than `theirs`. */
function advantage({ unit }: Row, ours: number, theirs: number): number {
  return unit === 'req/s' ? ours / theirs : theirs / ours;
}

function verdict(target: Target, row: Row): Verdict {
  const { side = 'skillmount', beside = [], atLeast = 0, atMost = Number.POSITIVE_INFINITY } = target;
  const unit = beside.length > 0 ? '×' : ` ${row.unit}`;
  const ours = medianOf(row.figures[side]);
  const ratios = beside.flatMap((rival) => {
    const theirs = medianOf(row.figures[rival]);
    return ours === undefined || theirs === undefined ? [] : [{ rival, ratio: advantage(row, ours, theirs) }];
  });
  // A target is not met by default of a rival.
  if (ours === undefined || ratios.length < beside.length) {
    const failed = [side, ...beside].some((name) => 'failed' in (row.figures[name] ?? {}));
    return { target, unit, outcome: failed ? 'failed' : 'skipped' };
  }
  const [closest] = ratios.toSorted((a, b) => a.ratio - b.ratio);
  const value = closest ? (target.atLeast ? closest.ratio : 1 / closest.ratio) : ours;
  return {
    target,
    unit,
    value,
    rival: closest?.rival,
    outcome: value >= atLeast && value <= atMost ? 'met' : 'missed',
  };
}
