import type { Corpus } from './corpus.ts';
import { BARE_NODE, exec, newUser } from './lab.ts';
import type { Plan } from './options.ts';

export type Unit = 'ms' | 'MiB' | 'req/s' | 'calls' | 'fetches';

/** The two seeded sources that most work is timed on. */
export const SIZES = ['small', 'large'] as const;
export type Size = (typeof SIZES)[number];

/** One way to do a piece of work. */
export interface Side {
  name: string;
  /** Why it cannot run here, if it cannot. */
  skip?: string;
  /** Does the work once and gives the figure. It throws if the outcome is wrong, and the side then has no figure. */
  sample(): Promise<number>;
}

export type Figure = { median: number } | { skipped: string } | { failed: string };

export interface Row {
  work: string;
  unit: Unit;
  figures: Record<string, Figure>;
}

export interface Race {
  work: string;
  sides: Side[];
  /** Default: ms. */
  unit?: Unit;
  /** The least number of rounds. Default: 3. Work that is measured only once has 1, whatever `--rounds` says. */
  rounds?: number;
  /** More rounds follow, up to `MOST_ROUNDS`, until the race has taken this long. */
  seconds?: number;
}

/** What a section is given. */
export interface Bench {
  plan: Plan;
  corpus: Corpus;
  /** Runs a race, and adds its row to the results. */
  race(race: Race): Promise<void>;
}

const MOST_ROUNDS = 101;

/** Each round samples every side once, and starts with another, so that a busy moment hits them alike. */
export async function runRace(plan: Plan, { work, sides, unit = 'ms', rounds = 3, seconds = 0 }: Race): Promise<Row> {
  const lanes = sides.map((side) => ({ ...side, samples: [] as number[], failure: '' }));
  const deadline = performance.now() + 1000 * seconds;
  const isDue = (round: number) =>
    plan.rounds && rounds > 1
      ? round < plan.rounds
      : round < rounds || (round < MOST_ROUNDS && performance.now() < deadline);
  for (let round = 0; isDue(round); round++) {
    const first = round % lanes.length;
    for (const lane of [...lanes.slice(first), ...lanes.slice(0, first)]) {
      if (lane.skip || lane.failure) continue;
      try {
        lane.samples.push(await lane.sample());
      } catch (error) {
        lane.failure = String(error);
      }
    }
  }
  const figures = lanes.map(({ name, skip, failure, samples }): [string, Figure] => [
    name,
    skip ? { skipped: skip } : failure ? { failed: failure } : { median: median(samples) },
  ]);
  return { work, unit, figures: Object.fromEntries(figures) };
}

function median(samples: number[]): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

export async function time<T>(work: () => T): Promise<{ ms: number; result: Awaited<T> }> {
  const start = performance.now();
  const result = await work();
  return { ms: performance.now() - start, result };
}

/** Runs a side's set-up at its first sample: never if it is skipped, and a failure is that side's alone. */
export function lazy<T>(make: () => T): () => T {
  let value: T | undefined;
  return () => (value ??= make());
}

const nobody = lazy(newUser);

/** The floor under every command. */
export const NODE: Side = { name: 'node -e 0', sample: async () => (await exec(nobody(), BARE_NODE)).ms };
