// Synchronous file calls are several times faster than asynchronous ones, but they hold the caller's event loop. So long
// work runs in slices, one for each turn of the loop. All calls in a process share that slice, and queue for the next.
import { setImmediate } from 'node:timers';

const SLICE_SECONDS = 0.003;

/** Synchronous work that yields wherever it may be paused. Nothing happens until it is given to `paced` or `atOnce`. */
export type Steps<T = void> = Generator<void, T, void>;

const waiting: (() => void)[] = [];
/** When this turn's slice began, if it has. */
let began: number | undefined;

/** Await this between small pieces of work. It lets the event loop turn if the slice is used up, and heeds the signal. */
export async function pause(signal?: AbortSignal): Promise<void> {
  if (isSliceOver()) await new Promise<void>((resume) => waiting.push(resume));
  signal?.throwIfAborted();
}

/** Runs the steps, with a pause between two of them whenever the slice is used up. */
export async function paced<T>(steps: Steps<T>, signal?: AbortSignal): Promise<T> {
  try {
    for (await pause(signal); ; ) {
      const step = steps.next();
      if (step.done) return step.value;
      if (isSliceOver()) await pause(signal);
    }
  } finally {
    // After an abort, this runs the `finally` blocks of the steps, which close their files.
    steps.return(undefined as T);
  }
}

/** The same items, with a pause after each. */
export async function* withPauses<T>(items: Iterable<T> | AsyncIterable<T>): AsyncGenerator<T> {
  for await (const item of items) {
    yield item;
    await pause();
  }
}

/** Runs `work` at once if the slice has time left and nobody waits, and otherwise in its turn. */
export function inTurn(work: () => void): void {
  if (isSliceOver() || waiting.length > 0) waiting.push(work);
  else work();
}

/** Runs the steps without a pause, for work that is known to be small. */
export function atOnce<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** As `Array.map`, with a step for each item. */
export function* mapInSteps<T, R>(items: Iterable<T>, action: (item: T) => R): Steps<R[]> {
  const results: R[] = [];
  for (const item of items) {
    results.push(action(item));
    yield;
  }
  return results;
}

function isSliceOver(): boolean {
  began ??= beginSlice(true);
  return process.uptime() - began >= SLICE_SECONDS;
}

/** After I/O, the next immediate comes before any timer or other I/O. So a slice that began unqueued waits for one more. */
function beginSlice(isUnqueued = false): number {
  setImmediate(isUnqueued ? () => (waiting.length > 0 ? setImmediate(endSlice) : endSlice()) : endSlice);
  return process.uptime();
}

function endSlice(): void {
  const resume = waiting.shift();
  began = resume && beginSlice();
  resume?.();
}
