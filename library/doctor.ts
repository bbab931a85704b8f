import { existsSync, statfsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { withClaim } from '../cache/claims.ts';
import { cacheOf } from '../cache/layout.ts';
import { describeDamage } from '../cache/verify.ts';
import { verifyCache } from '../cache/verify-all.ts';
import { findFault } from '../machine/mount/health.ts';
import { readSavedMount } from '../machine/mount/saved.ts';
import { readMountState } from '../machine/mount/state.ts';
import { findMount } from '../machine/mount/table.ts';
import { hasService } from '../machine/service/managers.ts';
import { needsUpgrade } from '../placer/hiding/upgrade.ts';
import { inspectHooks } from '../placer/hooks/inspect.ts';
import { isUnplaced, listRecordFiles, readLiveRecord, readRecord } from '../placer/records/files.ts';
import { inspectWorktree, OLD_HIDING } from '../placer/status.ts';
import { listStrayCopies } from '../placer/writable/folder.ts';
import { isUntrusted } from '../resolver/fetch/share/request.ts';
import { findBase } from '../resolver/project/base.ts';
import { findMissingRules } from '../resolver/project/packers.ts';
import { findUnreadManifests, loadProject } from '../resolver/project/read.ts';
import { findWorktree, gitVersion, reopenWorktree, type Worktree } from '../resolver/repository.ts';
import { announcedShares } from '../support/address.ts';
import type { Context } from '../support/context.ts';
import { ignoring, recoverable } from '../support/error.ts';
import { isWritable } from '../support/files.ts';
import { refuseHidden } from '../support/hidden.ts';
import { inHome } from '../support/paths.ts';
import { isWindows } from '../support/platform.ts';
import { count, formatBytes, shellQuote } from '../support/text.ts';
import { readToken, secretsOf } from '../support/token.ts';

export interface Diagnosis {
  /** Whether no check failed. */
  ok: boolean;
  findings: DoctorFinding[];
}

export interface DoctorFinding {
  check: 'git' | 'settings' | 'store' | 'server' | 'mount' | 'worktree' | 'ignore' | 'hooks';
  level: 'ok' | 'warning' | 'failure';
  message: string;
  /** What to do about it. Every warning and failure has one. */
  hint?: string;
}

type Verdict = Omit<DoctorFinding, 'check'>;

const fine = (message: string): Verdict => ({ level: 'ok', message });
const warning = (message: string, hint: string): Verdict => ({ level: 'warning', message, hint });
const failure = (message: string, hint: string): Verdict => ({ level: 'failure', message, hint });

const LOW_SPACE_BYTES = 16 * 1024 * 1024;

export async function doctor(context: Context): Promise<Diagnosis> {
  refuseHidden(context.home);
  const findings: DoctorFinding[] = [];
  const examine = async (check: DoctorFinding['check'], step: () => Promise<Verdict | Verdict[]>) => {
    for (const verdict of [await step().catch(asFailure)].flat()) findings.push({ check, ...verdict });
  };
  await examine('git', () => checkGit(context));
  await examine('settings', async () => checkWorkspaces(context));
  await examine('store', () => checkCache(context));
  await examine('server', () => checkServer(context));
  await examine('mount', () => checkMount(context));
  const worktrees: Worktree[] = [];
  for (const file of listRecordFiles(context)) {
    await examine('worktree', async () => {
      const record = readLiveRecord(file);
      if (!record) return [];
      const { root, gitDir } = record.worktree;
      const worktree = existsSync(join(gitDir, 'HEAD')) ? record.worktree : await reopenWorktree(context, root);
      if (!worktree) {
        const hint = 'if it has moved, run there: git worktree repair && skillmount place --all';
        return failure(`${root}: its repository is no longer at ${record.worktree.commonDir}`, hint);
      }
      if (worktrees.some((checked) => checked.root === root)) return [];
      const verdicts = await checkWorktree(context, worktree);
      worktrees.push(worktree);
      return verdicts;
    });
  }
  await examine('store', async () => checkStrayCopies(context, worktrees));
  for (const worktree of worktrees) await examine('ignore', () => checkIgnoreRules(context, worktree));
  const here = await findWorktree(context).catch(() => undefined);
  const unrecorded = here && !worktrees.some(({ root }) => root === here.root) ? [here] : [];
  for (const worktree of unrecorded) await examine('worktree', () => checkUnrecorded(context, worktree));
  if (here) await examine('settings', () => checkManifests(context, here));
  for (const worktree of [...worktrees, ...unrecorded]) {
    await examine('hooks', async () => {
      const problem = await inspectHooks(context, worktree);
      return problem ? failure(problem.message, problem.hint) : [];
    });
  }
  const isMountSound = !findings.some(({ check, level }) => check === 'mount' && level === 'failure');
  const allWell = (check: DoctorFinding['check'], message: string) => {
    if (!findings.some((finding) => finding.check === check)) findings.push({ check, ...fine(message) });
  };
  const state = isMountSound ? ' and intact' : '; mend the mount, then check again';
  allWell('worktree', `${count(worktrees.length, 'worktree')} placed${state}`);
  allWell('ignore', 'nothing that is placed would be published');
  return { ok: findings.every(({ level }) => level !== 'failure'), findings };
}

/** One check that cannot be made must not keep the others from running. */
function asFailure(cause: unknown): Verdict {
  const { message, hint } = recoverable(cause);
  return failure(message, hint);
}

async function checkGit(context: Context): Promise<Verdict> {
  const { text, isAtLeast } = await gitVersion(context);
  return isAtLeast(2, 31) ? fine(text) : failure(`${text} is too old`, 'install git 2.31 or newer');
}

/** Settings are keyed by a repository's path, so they silently stop applying when it is renamed. */
function checkWorkspaces({ settings, settingsFile }: Context): Verdict[] {
  return Object.keys(settings.workspaces ?? {})
    .filter((path) => !existsSync(path))
    .map((path) => warning(`the workspace ${path} does not exist`, `correct or remove it in ${settingsFile}`));
}

async function checkManifests(context: Context, worktree: Worktree): Promise<Verdict[]> {
  const unread = await findUnreadManifests(context, worktree);
  return unread.map((message) => warning(message, 'pin its skills with skillmount add, and delete it'));
}

async function checkCache(context: Context): Promise<Verdict[]> {
  const { home, signal } = context;
  const cache = cacheOf(home);
  if (!existsSync(cache.root)) return [fine(`nothing is cached yet in ${home}`)];
  const options = { signal, ignoreBytecode: true };
  const { checked, findings } = await withClaim(context, 'all', () => verifyCache(cache, new Map(), options));
  const { bavail, bsize } = statfsSync(cache.root);
  const verdicts = [
    findings.length > 0
      ? failure(`the cache is damaged: ${describeDamage(findings)}`, 'run: skillmount verify --repair')
      : fine(`${count(checked.skills, 'skill')} and ${count(checked.sets, 'set')} intact in ${home}`),
  ];
  if (!isWindows && statSync(home).mode & 0o077) {
    verdicts.push(warning(`other users can enter ${home}`, `run: chmod 700 ${shellQuote(home)}`));
  }
  if (!isWritable(cache.scratch)) {
    const hint = 'make it writable for you, or set SKILLMOUNT_HOME to a folder that is';
    return [...verdicts, warning(`nothing new can be cached: ${cache.scratch} cannot be written`, hint)];
  }
  if (bavail * bsize < LOW_SPACE_BYTES) {
    verdicts.push(warning(`only ${formatBytes(bavail * bsize)} is free`, 'run: skillmount gc --older-than 1d'));
  }
  return verdicts;
}

function checkStrayCopies({ home }: Context, worktrees: Worktree[]): Verdict[] {
  return listStrayCopies(home, worktrees).map(({ saves }) =>
    warning(
      `${saves} holds the writable skills of a checkout that is no longer placed`,
      'if it has moved, run skillmount place there; if not, take what you need and delete the folder',
    ),
  );
}

async function checkServer(context: Context): Promise<Verdict | Verdict[]> {
  const { home } = context;
  const tokenFile = inHome(secretsOf(context), 'token');
  if (existsSync(tokenFile) && !ignoring(['EACCES'], () => [readToken(secretsOf(context))]))
    return failure(`you cannot read ${tokenFile}`, 'make it yours with mode 600, or run: skillmount token --rotate');
  const shares = announcedShares(home);
  if (shares.length > 0) return Promise.all(shares.map(({ url }) => checkShare(context, url)));
  if (hasService(context)) {
    return failure('the service is installed, but the share is not running', 'run: skillmount service install');
  }
  return readSavedMount(home)?.local && (await findMount(context))
    ? failure('the share is not running, and the mount needs it', 'run: skillmount mount')
    : fine('the share is not running; only WebDAV mounts and --from need it');
}

async function checkShare(context: Context, url: string): Promise<Verdict> {
  const fault = await findFault(context, { url, token: readToken(secretsOf(context)), local: true });
  if (!fault) return fine(`the share answers at ${url}`);
  // Its certificate may well be for the name that other machines use.
  const verdict = /certificate/i.test(fault.message) ? warning : failure;
  return verdict(fault.message, isUntrusted(fault.cause) ? fault.hint : 'see what its log says, and restart it');
}

async function checkMount(context: Context): Promise<Verdict> {
  const { method, mountPoint, url, local, problem } = await readMountState(context);
  if (problem) return failure(problem.message, problem.hint);
  const cache = local ? 'the cache' : "someone else's cache";
  if (method === 'none') {
    const saved = readSavedMount(context.home);
    return saved
      ? warning(`the ${saved.method} mount of ${saved.url} has gone, as after a reboot`, 'run: skillmount mount')
      : fine(`nothing is mounted; links read ${cache} directly`);
  }
  const summary = `${method} mount of ${url ?? cache} at ${mountPoint}`;
  if ((await findMount(context))?.options.includes('ro') !== false) return fine(summary);
  return failure(`the ${summary} is writable`, local ? 'run: skillmount mount' : 'have it mounted read-only');
}

/** A dead mount is reported once, not for each worktree. */
async function checkWorktree(context: Context, worktree: Worktree): Promise<Verdict[]> {
  const { root } = worktree;
  const { problems, preview, baseMoved, layersChanged } = await inspectWorktree(context, worktree);
  const place = `skillmount -C ${shellQuote(root)} place`;
  const inThere = (hint: string) => hint.replaceAll('skillmount place', () => place);
  const failures = problems
    .filter(({ check }) => check !== 'mount')
    .map(({ message, hint }) => failure(`${root}: ${message}`, inThere(hint)));
  if (failures.length > 0) return failures;
  if (preview && !baseMoved) return [warning(`${root} has a trial, not the base's pins`, `to end it, run: ${place}`)];
  return layersChanged ? [warning(`${root}: the layers have changed since they were placed`, `run: ${place}`)] : [];
}

/** The current worktree should have skills if its base pins any, unless they were taken out on purpose. */
async function checkUnrecorded(context: Context, worktree: Worktree): Promise<Verdict[]> {
  if (isUnplaced(worktree)) return [];
  const { files } = await findBase(context, worktree, {});
  return files && (await loadProject(context, files)).pins.length > 0 ? checkWorktree(context, worktree) : [];
}

async function checkIgnoreRules(context: Context, worktree: Worktree): Promise<Verdict[]> {
  const { root } = worktree;
  const record = readRecord(context, worktree)?.record;
  const missing = await findMissingRules(context, worktree, record?.agents ?? record?.remembered.agents);
  const old = needsUpgrade(worktree)
    ? [{ message: OLD_HIDING, hint: `run: skillmount -C ${shellQuote(root)} place` }]
    : [];
  return [...old, ...missing].map(({ message, hint }) => failure(`${root}: ${message}`, hint));
}
