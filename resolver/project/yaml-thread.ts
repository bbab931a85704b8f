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
    const { formatLock, formatManifest } = await import('./format.ts');
    await pause();
    return { manifest: formatManifest(files.manifest, project), lock: formatLock(files.lock, project.pins) };
  },
};

export function parseFiles(context: Context, files: ProjectFiles, label: string): Promise<Project> {
  return needsThread(context, files, 0) ? inThread(context, 'parse', files, label) : JOBS.parse(files, label);
}

/** Reads a lock that has no manifest with it. */
export function parsePins(context: Context, lock: Buffer, file: string): Promise<Pin[]> {
  const files = { folder: '.', lock };
  return needsThread(context, files, 0) ? inThread(context, 'pins', files, file) : JOBS.pins(files, file);
}

/** The new content of both files. */
export async function formatFiles(
  context: Context,
  files: ProjectFiles,
  project: Project,
): Promise<{ manifest: Buffer; lock: Buffer }> {
  if (!needsThread(context, files, project.pins.length)) return JOBS.format(files, project);
  const { manifest, lock } = await inThread<Record<'manifest' | 'lock', Uint8Array>>(context, 'format', files, project);
  return { manifest: Buffer.from(manifest), lock: Buffer.from(lock) };
}

function needsThread({ blocking }: Context, { manifest, lock }: ProjectFiles, pins: number): boolean {
  const bytes = (manifest?.length ?? 0) + Math.max(lock?.length ?? 0, pins * BYTES_A_PIN);
  return IS_OWN_CHUNK && !blocking && bytes > LARGE_BYTES;
}

async function inThread<T>(
  { signal }: Context,
  job: keyof typeof JOBS,
  files: ProjectFiles,
  input: unknown,
): Promise<T> {
  await pause(signal);
  const worker = new Worker(SELF, { workerData: { skillmountJob: job, files, input }, execArgv: [] });
  try {
    const [{ result, error }] = await once(worker, 'message', { signal });
    if (error) throw new SkillmountError(error.code, error.message, error.hint);
    return result;
  } finally {
    void worker.terminate();
  }
}

if (workerData?.skillmountJob) {
  const { skillmountJob, files, input } = workerData;
  // A Buffer crosses between threads as a plain Uint8Array, and an error loses its own fields.
  for (const name of ['manifest', 'lock']) files[name] &&= Buffer.from(files[name]);
  JOBS[skillmountJob as keyof typeof JOBS](files, input).then(
    (result) => parentPort?.postMessage({ result }),
    (error) => {
      if (!(error instanceof SkillmountError)) throw error;
      parentPort?.postMessage({ error: { code: error.code, message: error.message, hint: error.hint } });
    },
  );
}
