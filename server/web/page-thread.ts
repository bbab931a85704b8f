// How long Markdown and a diff take depends on a skill's text, and neither library can pause. So they run in a worker
// thread, which runs this same module, and the share goes on answering meanwhile.
import { once } from 'node:events';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parentPort, Worker, workerData } from 'node:worker_threads';
import pLimit from 'p-limit';
import { compareSkills } from '../../cache/compare.ts';
import type { FileEntry } from '../../cache/digest.ts';
import { permissionChanges } from '../../cache/permissions.ts';
import { hasCode } from '../../support/error.ts';
import { renderMarkdown } from './markdown.ts';
import { readFile } from './read.ts';

const JOBS = {
  markdown: renderMarkdown,
  compare: compareSkills,
  permissions: (folder: string, files: FileEntry[]) =>
    files.flatMap((file) => permissionChanges(file.path, () => [undefined, readFile(folder, file)])),
};
type Jobs = typeof JOBS;

const SELF = fileURLToPath(import.meta.url);
/** Inside another program's bundle, starting this file would start that program. */
const IS_OWN_CHUNK = basename(SELF) === 'page-thread.cjs';
const TIME_LIMIT_MS = 15_000;
const IDLE_MS = 60_000;

const oneAtATime = pLimit(1);
let worker: Worker | undefined;
let idle: NodeJS.Timeout | undefined;

/** Gives null if the job needs too much time or memory. */
export function inThread<Job extends keyof Jobs>(
  job: Job,
  ...input: Parameters<Jobs[Job]>
): Promise<ReturnType<Jobs[Job]> | null> {
  return oneAtATime(async () => {
    if (!IS_OWN_CHUNK) return run(job, input);
    clearTimeout(idle);
    worker ??= new Worker(SELF, {
      workerData: { skillmountPages: true },
      execArgv: [],
      resourceLimits: { maxOldGenerationSizeMb: 256 },
    }).on('error', stop);
    worker.postMessage({ job, input });
    try {
      return (await once(worker, 'message', { signal: AbortSignal.timeout(TIME_LIMIT_MS) }))[0];
    } catch (error) {
      stop();
      // A RangeError is a string that has grown past the longest that there can be.
      if (error instanceof RangeError || hasCode(error, 'ABORT_ERR', 'ERR_WORKER_OUT_OF_MEMORY')) return null;
      throw error;
    } finally {
      worker?.unref();
      idle = setTimeout(stop, IDLE_MS).unref();
    }
  });
}

function stop(): void {
  void worker
    ?.off('error', stop)
    .on('error', () => {})
    .terminate();
  worker = undefined;
}

function run(job: keyof Jobs, input: unknown[]) {
  return Reflect.apply(JOBS[job], undefined, input);
}

if (workerData?.skillmountPages)
  parentPort?.on('message', ({ job, input }) => parentPort?.postMessage(run(job, input)));
