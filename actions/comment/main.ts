// Keeps one comment on a pull request, with the diff of the skills that it pins. The pull request's commit is fetched
// but never checked out, so none of its files, settings or hooks has any effect here.
import { readFileSync } from 'node:fs';
import { ignore, SkillmountError } from '../../support/error.ts';
import { api, repositoryApi } from '../github.ts';
import { review } from '../review.ts';
import { type Job, runAction, variable } from '../runner.ts';

interface End {
  sha: string;
  /** Null once a fork has been deleted. */
  repo: { id: number; private: boolean } | null;
}

interface Comment {
  id: number;
  body: string;
  user: { login: string; type: string } | null;
}

const MARK = '<!-- skillmount diff -->';
const PAGE = 100;

await runAction(async (job) => {
  const event = JSON.parse(readFileSync(variable('GITHUB_EVENT_PATH'), 'utf8'));
  const pull: { number: number; base: End; head: End } | undefined = event.pull_request;
  if (!pull) throw new SkillmountError('usage', 'this event has no pull request', 'run this on pull_request_target');
  const { number, base, head } = pull;

  const compare = `/compare/${base.sha}...${head.sha}?per_page=1`;
  const { sha: start } = (await repositoryApi<{ merge_base_commit: End }>(job, 'GET', compare)).merge_base_commit;
  await job.git('fetch', '--quiet', '--depth=1', '--no-recurse-submodules', 'origin', start, head.sha);
  const changed = await job.git('diff-tree', '-r', '--name-only', start, head.sha, '--', '*.skillmount*.yaml');
  const earlier = await findComment(job, number);
  if (!changed && !earlier) return 'This pull request changes no lock.';

  const markdown = await review(job, start, head.sha, Boolean(base.repo?.private) && head.repo?.id === base.repo?.id);
  const text = markdown ?? "**The pinned skills could not be compared.** The workflow's log has the cause.\n";
  const body = `${MARK}\n${text}\nAs of ${head.sha}.`;
  if (earlier) await repositoryApi(job, 'PATCH', `/issues/comments/${earlier.id}`, { body });
  else await repositoryApi(job, 'POST', `/issues/${number}/comments`, { body });
  if (changed && !markdown) process.exitCode = 1;
  return `Commented on pull request ${number}.`;
});

/** Anybody can write the mark, and could later edit a diff that was put in their comment. So the author counts too. */
async function findComment(job: Job, number: number): Promise<Comment | undefined> {
  // The workflow's own token and an app's belong to no user, so GitHub refuses this call. Their comments are a bot's.
  const self = await api<{ login: string }>(job, 'GET', '/user').catch(ignore(['denied']));
  const isOurs = ({ body, user }: Comment) =>
    body.startsWith(MARK) && (self ? user?.login === self.login : user?.type === 'Bot');
  for (let page = 1; ; page++) {
    const path = `/issues/${number}/comments?per_page=${PAGE}&page=${page}`;
    const comments = await repositoryApi<Comment[]>(job, 'GET', path);
    const found = comments.find(isOurs);
    if (found || comments.length < PAGE) return found;
  }
}
