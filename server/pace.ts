// Work that is not a memory hit shares one thread with everything else. It runs in short slices that take turns, one
// for each round of the event loop: Node accepts one new connection a round, and hits should not wait.

const SLICE_MS = 3;
const BATCH_BYTES = 64 * 1024;

const waiting: (() => void)[] = [];
/** When this round's work began, if any has. */
let began: number | undefined;

/** Runs `work` at once if this round has time left and nobody waits, and otherwise in its turn. */
export function inTurn(work: () => void): void {
  began ??= beginRound();
  if (waiting.length === 0 && performance.now() - began < SLICE_MS) work();
  else waiting.push(work);
}

/** Lets everything that waits go first. */
export function pause(): Promise<void> {
  began ??= beginRound();
  return new Promise((resume) => waiting.push(resume));
}

function beginRound(): number {
  setImmediate(endRound);
  return performance.now();
}

function endRound(): void {
  const next = waiting.shift();
  began = next && beginRound();
  next?.();
}

/** The same items, with a pause for other requests whenever making and using them has taken a few milliseconds. */
export async function* paced<T>(items: Iterable<T> | AsyncIterable<T>): AsyncGenerator<T> {
  let since = performance.now();
  for await (const item of items) {
    yield item;
    if (performance.now() - since < SLICE_MS) continue;
    await pause();
    since = performance.now();
  }
}

/** Joins small pieces, since each one written to a socket costs a system call. */
export async function* batched(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let batch: Buffer[] = [];
  let size = 0;
  for await (const piece of pieces) {
    // A large piece goes by itself, since joining would copy it.
    if (size > 0 && piece.length >= BATCH_BYTES) {
      yield Buffer.concat(batch);
      [batch, size] = [[], 0];
    }
    batch.push(piece);
    size += piece.length;
    if (size < BATCH_BYTES) continue;
    yield batch.length === 1 ? piece : Buffer.concat(batch);
    [batch, size] = [[], 0];
  }
  if (size > 0) yield Buffer.concat(batch);
}

/** Gives a function that runs `work`, unless work under the same key is under way: then it shares that result. */
export function sharingWork<T>(): (key: string, work: () => Promise<T>) => Promise<T> {
  const running = new Map<string, Promise<T>>();
  return (key, work) => {
    const result = running.get(key) ?? work().finally(() => running.delete(key));
    running.set(key, result);
    return result;
  };
}
