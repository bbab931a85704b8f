// Many locks take different skills from one commit. So the share downloads a source whole, once, keeps it open for a
// while, and builds each lock's pins from that copy.
import { measure } from '../../cache/collect.ts';
import { cacheOf, withScratch } from '../../cache/layout.ts';
import { publishPins, withRevision } from '../../resolver/fetch/sources.ts';
import type { Pin } from '../../resolver/project/project.ts';
import type { OpenSource } from '../../resolver/source/open.ts';
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { paced } from '../../support/pause.ts';

export type OpenRevision = Awaited<ReturnType<typeof openRevision>>;

const TIME_LIMIT_MS = 5 * 60_000;

/** Downloads a pin's source. Nothing that it leads to, by a redirect or a submodule, may be outside `allowed`. */
export async function openRevision(outer: Context, pin: Pin, allowed: string[]) {
  const timer = new AbortController();
  const signal = AbortSignal.any([timer.signal, ...(outer.signal ? [outer.signal] : [])]);
  const context = { ...outer, signal, settings: { ...outer.settings, allow_sources: allowed } };
  const location = { root: context.home };

  let release = () => {};
  let closed = Promise.resolve();
  const opening = new Promise<OpenSource>((resolve, reject) => {
    const hold = (opened: OpenSource) =>
      new Promise<void>((end) => {
        release = end;
        resolve(opened);
      });
    closed = withRevision(context, location, pin, hold, { whole: true }).catch(reject);
  });
  const opened = await inTime(timer, opening);
  return {
    /** Builds pins of this revision, and puts them in the cache if they are as pinned. */
    publish: (pins: Pin[]) =>
      // Each build has a scratch folder of its own, so the drafts of one that fails do not stay as long as the source does.
      withScratch(cacheOf(context.home), (scratch) =>
        inTime(timer, publishPins(context, location, { ...opened, scratch }, pins)),
      ),
    /** False once it has run out of time, after which it builds nothing. */
    isUsable: () => !signal.aborted,
    /** The bytes that the download takes on disk. */
    size: () => paced(measure([opened.scratch]), outer.signal),
    close() {
      release();
      return closed;
    },
  };
}

function inTime<T>(controller: AbortController, work: Promise<T>): Promise<T> {
  const message = `the fetch is past the limit of ${TIME_LIMIT_MS / 60_000} minutes`;
  const error = new SkillmountError('limit', message, 'keep the skills in a smaller repository');
  const timer = setTimeout(() => controller.abort(error), TIME_LIMIT_MS);
  return work.finally(() => clearTimeout(timer));
}
