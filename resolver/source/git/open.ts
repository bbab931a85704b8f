import type { Context } from '../../../support/context.ts';
import { SkillmountError } from '../../../support/error.ts';
import { findProgram } from '../../../support/programs.ts';
import { didYouMean } from '../../../support/text.ts';
import { mayFollow } from '../address.ts';
import {
  COMMIT,
  checkSubpath,
  type GitSpec,
  isRange,
  type Opened,
  type OpenOptions,
  type Version,
  type Workplace,
} from '../spec.ts';
import { gitRemote } from './program.ts';
import type { Remote } from './remote.ts';
import { withSubmodules } from './submodules.ts';

const SHORT_COMMIT = /^[0-9a-f]{7,39}$/;
const REDIRECTED = /returned error: 30\d/;

export async function openGit(place: Workplace, spec: OpenOptions<GitSpec>): Promise<Opened> {
  const open = (one: OpenOptions<GitSpec>) => withRemote(place, one, (remote) => openRevision(remote, one));
  const opened = await open(spec);
  return { ...opened, ...(await withSubmodules(place.context, { ...spec, path: opened.path }, opened.tree, open)) };
}

export function listGitVersions(place: Workplace, spec: GitSpec, since?: Date): Promise<Version[]> {
  return withRemote(place, spec, async (remote) => {
    const ref = spec.ref ?? (await splitRefAndPath(remote, spec)).ref;
    if (ref && isRange(ref)) return remote.listTags();
    return atRevision(remote, spec.source, ref, async (name) => {
      const commits = await remote.listCommits(name, since);
      return commits.length > 0 ? commits : undefined;
    });
  });
}

async function openRevision(remote: Remote, spec: OpenOptions<GitSpec>): Promise<Opened> {
  const split = await splitRefAndPath(remote, spec);
  const ref = spec.ref ?? split.ref;
  const revision = await atRevision(remote, spec.source, spec.commit ?? spec.tag ?? ref, remote.open);
  // A short commit id is stored in full, since another commit may come to start with the same digits.
  const isShort = ref && SHORT_COMMIT.test(ref) && revision.commit.startsWith(ref);
  // A commit that was given apart from any ref says nothing about what to follow.
  const followed = isShort ? revision.commit : spec.commit ? ref : (ref ?? revision.ref);
  return { ...revision, ref: followed, tag: spec.tag, path: spec.path ?? split.path };
}

/** What `read` makes of a branch, a tag or a commit id, which may be short. */
async function atRevision<T>(
  remote: Remote,
  source: string,
  ref: string | undefined,
  read: (name?: string) => Promise<T | undefined>,
): Promise<T> {
  const name = ref === 'HEAD' ? undefined : ref;
  let found = await read(name);
  const commit = !found && name && SHORT_COMMIT.test(name) && (await remote.expand(name));
  if (commit) found = await read(commit);
  if (!found) throw await noSuchRevision(remote, source, name);
  return found;
}

async function withRemote<T>(
  place: Workplace,
  spec: OpenOptions<GitSpec>,
  action: (remote: Remote) => Promise<T>,
): Promise<T> {
  const { context, location, scratch } = place;
  const builtin = context.env.SKILLMOUNT_GIT === 'builtin' || !findProgram('git', context.env);
  const create = builtin ? (await import('./builtin.ts')).builtinRemote : gitRemote;
  const options = { ...spec, scratch, cwd: location.worktree?.root ?? context.cwd };
  try {
    return await action(create(context, options));
  } catch (error) {
    if (!(context.settings.allow_sources && error instanceof SkillmountError && REDIRECTED.test(error.message)))
      throw error;
    const url = await movedTo(context, options.url, error);
    const credentials = new URL(url).origin === new URL(options.url).origin ? spec.credentials : undefined;
    return action(create(context, { ...options, url, credentials }));
  }
}

/** Where a repository's redirects end, each of them checked. GitLab redirects every URL that lacks its `.git`. */
async function movedTo(context: Context, url: string, failure: SkillmountError): Promise<string> {
  const { request } = await import('../../../support/http.ts');
  const refs = '/info/refs?service=git-upload-pack';
  let last = url + refs;
  const follow = (target: URL) => {
    last = target.href;
    return mayFollow(context)(target);
  };
  await request(context, { url: last, follow, fail: () => failure }, () => {});
  if (!last.endsWith(refs)) throw failure;
  return last.slice(0, -refs.length);
}

async function splitRefAndPath(
  remote: Remote,
  { refAndPath: both }: GitSpec,
): Promise<{ ref?: string; path?: string }> {
  if (!both) return {};
  const first = both.split('/')[0] ?? '';
  const refs = COMMIT.test(first) ? [] : await remote.listRefs();
  const [ref = first] = refs.filter((name) => `${both}/`.startsWith(`${name}/`)).sort((a, b) => b.length - a.length);
  return { ref, path: checkSubpath(both.slice(ref.length)) };
}

async function noSuchRevision(remote: Remote, source: string, name: string | undefined): Promise<SkillmountError> {
  if (name && COMMIT.test(name)) {
    return new SkillmountError(
      'not-found',
      `${source} has no commit ${name}`,
      'its history may have been rewritten; skillmount update pins what is there now, and names any skill to remove',
    );
  }
  const refs = await remote.listRefs();
  const known =
    refs.length > 0 ? `It has ${refs.slice(0, 10).join(', ')}${refs.length > 10 ? ', …' : ''}` : 'It is empty';
  const hint = `${didYouMean(name ?? 'main', refs)}${known}. --ref takes a branch, a tag, a commit id or a range`;
  return new SkillmountError(
    'not-found',
    `${source} has no ${name ? `branch or tag ${name}` : 'default branch'}`,
    hint,
  );
}
