// Running the git program against a remote, with the user's settings and within our limits.
import { dirname, resolve } from 'node:path';
import type { Context } from '../../../support/context.ts';
import { expandTilde } from '../../../support/env.ts';
import { SkillmountError } from '../../../support/error.ts';
import { DISK_FULL, git, gitMessage } from '../../../support/git.ts';
import type { RunResult } from '../../../support/run.ts';
import { redact } from '../../../support/text.ts';
import { boundsOf } from './bounds.ts';
import { type RemoteOptions, remoteFailure, stalled } from './remote.ts';

const SETTINGS = [
  'core.hooksPath=/dev/null',
  'core.fsync=none',
  'gc.auto=0',
  'maintenance.auto=false',
  // Only index-pack reports progress without a terminal, and progress is how a stall is told from a long fetch.
  'fetch.unpackLimit=1',
  'fetch.recurseSubmodules=no',
  // Otherwise the server leaves out blobs that it believes we have, since we have their commit.
  'fetch.negotiationAlgorithm=noop',
  // Nothing is ever checked out, and paths are checked skill by skill. fsck would refuse the whole source for one.
  'fetch.fsckObjects=false',
];

/** A credential helper that reads the environment, so the secret is in no argument list and no other helper sees it. */
const HELPER = `!f() { printf 'username=%s\\npassword=%s\\n' "$SKILLMOUNT_GIT_USER" "$SKILLMOUNT_GIT_PASSWORD"; }; f`;

const NOT_THERE = /unadvertised object|not our ref|Remote branch .* not found|couldn't find remote ref/;
const DENIED =
  /Authentication failed|could not read (Username|Password)|Permission denied \(|Host key verification|error: 40[13]/;

/** Gives the function that runs git against the remote. A download into `gitDir` may fail for a missing revision. */
export function connector(context: Context, { source, url, scratch, cwd, credentials: given }: RemoteOptions) {
  let credentials = given;
  let includes: Promise<string[]> | undefined;
  // git cannot ask us about a redirect, so under a list of allowed sources it follows none.
  const redirects =
    context.settings.allow_sources && /^http/.test(url)
      ? ['http.followRedirects=false', `http.${url}.followRedirects=false`]
      : [];
  const { interactive } = context;
  // git is silent while it waits for a person to type a password, so on a terminal it gets longer.
  const idleTimeout = context.timeout * (interactive ? 4 : 1);
  const silent = interactive
    ? {}
    : { GIT_TERMINAL_PROMPT: '0', GCM_INTERACTIVE: 'never', SSH_ASKPASS_REQUIRE: 'never' };
  const onStderr = (text: string) => {
    const detail = text.match(/(Receiving objects|Resolving deltas):[^\r\n]*/g)?.at(-1);
    if (detail) context.report({ type: 'fetch', source, detail: detail.trim() });
  };

  return async function connect(args: string[], gitDir?: string, input?: string): Promise<RunResult> {
    const bounds = boundsOf(source, scratch, gitDir);
    const helper = credentials ? ['credential.helper=', `credential.${new URL(url).origin}.helper=${HELPER}`] : [];
    const env = {
      ...silent,
      ...bounds.env,
      // Under the first protocol, git fetches a shallow remote's boundary lazily, from within itself, fifty times over.
      GIT_NO_LAZY_FETCH: '1',
      SKILLMOUNT_GIT_USER: credentials?.username,
      SKILLMOUNT_GIT_PASSWORD: credentials?.password,
    };
    includes ??= conditionalIncludes(context, cwd);
    const included = (await includes).map((file) => `include.path=${file}`);
    const config = [...included, ...SETTINGS, ...redirects, ...helper].flatMap((setting) => ['-c', setting]);
    // Detached, ssh has no terminal to ask on, and fails at once instead.
    const how = { cwd: scratch, env, input, idleTimeout, onStderr, detached: !interactive, accept: 'any' } as const;
    const result = await git(context, [...config, ...args], { ...how, check: bounds.check });
    if (result.status === 0 || (gitDir && NOT_THERE.test(result.stderr))) return result;
    bounds.checkMemory(result.stderr);
    if (result.timedOut) throw stalled(source, idleTimeout);
    const denied = DENIED.test(result.stderr);
    if (denied && credentials?.password === '') {
      // The URL's user name was not a token, so the user's own helper may know the password.
      credentials = undefined;
      return connect(args, gitDir, input);
    }
    const message = redact(gitMessage(result));
    if (DISK_FULL.test(result.stderr)) {
      throw new SkillmountError(
        'system',
        `cannot fetch ${source}: ${message}`,
        `free some space in ${context.home}, then run the command again`,
      );
    }
    throw remoteFailure(source, message, denied);
  };
}

/**
 * The files that the user's `includeIf "gitdir:…"` settings bring in at `cwd`. Our repositories are in a scratch
 * folder, where those conditions do not hold, but a fetch should work as `git clone` would in the project.
 */
async function conditionalIncludes(context: Context, cwd: string): Promise<string[]> {
  const args = ['config', '--list', '-z', '--show-scope', '--show-origin'];
  const { stdout } = await git(context, args, { cwd, accept: 'any' });
  const settings = [...stdout.toString().matchAll(/(?:global|system)\0file:([^\0]*)\0([^\n\0]*)\n?([^\0]*)\0/g)];
  const read = new Set(settings.map(([, file = '']) => resolve(cwd, file)));
  return settings
    .filter(([, , key = '']) => /^includeif\.gitdir.*\.path$/.test(key))
    .map(([, file = '', , path = '']) => resolve(cwd, dirname(file), expandTilde(path, context.env)))
    .filter((file) => read.has(file));
}
