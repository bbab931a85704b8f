// The YAML library reads or writes a document in one go, which for a lock of 10,000 skills takes seconds. So large
// files are handled in a worker thread, which runs this same module.
import { once } from 'node:events';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parentPort, Worker, workerData } from 'node:worker_threads';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { pause } from '../../support/pause.ts';
import type { Pin, Project, ProjectFiles } from './project.ts';

/** About 40 skills. Below this, the work is too short to be worth starting a thread for. */
const LARGE_BYTES = 8000;
const BYTES_A_PIN = 200;

const SELF = fileURLToPath(import.meta.url);
/** Inside another program's bundle, starting this file would start that program. */
const IS_OWN_CHUNK = basename(SELF) === 'yaml-thread.cjs';

const JOBS = {
  async parse(files: ProjectFiles, label: string) {
    const { parseProject } = await import('./parse.ts');
    await pause();
    return parseProject(files, label);
  },
  pins: async ({ lock }: ProjectFiles, file: string) =>
    (await import('./parse.ts')).parseLock(lock as Buffer, file).pins,
  async format(files: ProjectFiles, project: Project) {
    const { formatProject } = await import('./format.ts');
    await pause();
    return formatProject(files, project);
  },
};

type Jobs = typeof JOBS;

/** Reads a lock that has no manifest with it. */
export function parsePins(context: Context, lock: Buffer, file: string): Promise<Pin[]> {
  return runYamlJob(context, 'pins', { folder: '.', lock }, file);
}

/** Runs one of the jobs above on these files, in a thread if they are large or will be. */
export async function runYamlJob<J extends keyof Jobs>(
  context: Context,
  job: J,
  files: ProjectFiles,
  input: Parameters<Jobs[J]>[1],
): Promise<Awaited<ReturnType<Jobs[J]>>> {
  if (!needsThread(context, files, typeof input === 'string' ? 0 : input.pins.length))
    return JOBS[job](files, input as never) as never;
  await pause(context.signal);
  const worker = new Worker(SELF, { workerData: { skillmountJob: job, files, input }, execArgv: [] });
  try {
    const [{ result, error }] = await once(worker, 'message', { signal: context.signal });
    if (error) throw new SkillmountError(error.code, error.message, error.hint);
    return result;
  } finally {
    void worker.terminate();
  }
}

function needsThread({ blocking }: Context, { manifest, lock }: ProjectFiles, pins: number): boolean {
  const bytes = (manifest?.length ?? 0) + Math.max(lock?.length ?? 0, pins * BYTES_A_PIN);
  return IS_OWN_CHUNK && !blocking && bytes > LARGE_BYTES;
}

if (workerData?.skillmountJob) {
  const { skillmountJob, files, input } = workerData;
  // A Buffer crosses between threads as a plain Uint8Array, and an error loses its own fields.
  for (const name of ['manifest', 'lock']) files[name] &&= Buffer.from(files[name]);
  JOBS[skillmountJob as keyof Jobs](files, input).then(
    (result) => parentPort?.postMessage({ result }),
    (error) => {
      if (!(error instanceof SkillmountError)) throw error;
      parentPort?.postMessage({ error: { code: error.code, message: error.message, hint: error.hint } });
    },
  );
}
