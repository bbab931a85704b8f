import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gitLogin, type Job, skillmount, variable } from './runner.ts';

/** All that the diff gets of the runner's environment: how to find programs, and how to reach the network. */
const PASSED_ON = /^(PATH|SYSTEMROOT|(HTTPS?|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO)$/i;

/**
 * The Markdown diff of two commits in the clone, or nothing if a lock cannot be read. It will be published, and a lock
 * may be a stranger's. So it is made with an empty home and cache, over HTTP alone, from the allowed sources alone, and
 * with no credentials unless `mayShowPrivate`: it can hold only what any visitor could have fetched.
 */
export async function review(
  job: Job,
  before: string,
  after: string,
  mayShowPrivate: boolean,
): Promise<string | undefined> {
  const home = join(job.scratch, 'review');
  const sources = variable('INPUT_SOURCES').match(/[^\s,]+/g) ?? [];
  mkdirSync(join(home, 'skillmount'), { recursive: true });
  writeFileSync(join(home, 'skillmount', 'config.yaml'), JSON.stringify({ allow_sources: sources }));
  const { stdout } = await skillmount(job, ['diff', before, after, '--markdown'], {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => PASSED_ON.test(name))),
    ...(mayShowPrivate && gitLogin(process.env.INPUT_SOURCE_TOKEN)),
    HOME: home,
    XDG_CONFIG_HOME: home,
    SKILLMOUNT_HOME: join(home, 'data'),
    GIT_CONFIG_NOSYSTEM: '1',
    // ssh finds the runner's keys whatever HOME says.
    GIT_ALLOW_PROTOCOL: 'https:http',
  });
  return stdout.toString() || undefined;
}
