import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import type { Digest } from '../../../cache/digest.ts';
import { get } from './get.ts';
import { type Download, finishSkill, getIndex, receiveFile, startSkill } from './receive.ts';

/** Files are small, so the time goes on round trips. */
const CONNECTIONS = 32;

/** Takes the pending skills file by file, from any web server over a copy of the cache. */
export async function downloadByFile(download: Download): Promise<void> {
  const { context, pending } = download;
  const stop = new AbortController();
  const signal = AbortSignal.any([stop.signal, ...(context.signal ? [context.signal] : [])]);
  setMaxListeners(0, signal);
  const stoppable = { ...download, context: { ...context, signal } };
  const limit = pLimit(CONNECTIONS);
  // The first failure stops the rest. They are waited for all the same, as they write to the scratch folder.
  const queue: Queue = (request) =>
    limit(() => (signal.aborted ? undefined : request().catch((error) => void stop.abort(error))));
  await Promise.all([...pending.keys()].map((digest) => downloadSkill(stoppable, digest, queue)));
  signal.throwIfAborted();
}

type Queue = <T>(request: () => Promise<T | undefined>) => Promise<T | undefined>;

/** A skill with a file missing stays pending: the copy may be under way. */
async function downloadSkill(download: Download, digest: Digest, queue: Queue): Promise<void> {
  const skill = await queue(async () => {
    const index = await getIndex(download, digest);
    return index === undefined ? undefined : startSkill(download, digest, index);
  });
  if (!skill) return;
  const requests = skill.files.map((file) => {
    const path = `/skills/${digest}/${file.path.split('/').map(encodeURIComponent).join('/')}`;
    return queue(() => get(download, path, (body) => receiveFile(download, skill.draft, file, body)));
  });
  if ((await Promise.all(requests)).every(Boolean)) finishSkill(download, skill);
}
