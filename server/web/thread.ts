import type { inThread as InThread } from './page-thread.ts';

/** The dynamic import gives the thread a file of its own in the bundle, and keeps its libraries unloaded until a page needs them. */
export const inThread: typeof InThread = async (job, ...input) =>
  (await import('./page-thread.ts')).inThread(job, ...input);
