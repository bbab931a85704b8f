// Keeps one pull request that moves the pins, with the diff of their text as its description.
import { join } from 'node:path';
import type { Update } from '../../library/index.ts';
import { SkillmountError } from '../../support/error.ts';
import { repositoryApi } from '../github.ts';
import { review } from '../review.ts';
import { gitLogin, type Job, runAction, skillmount, variable } from '../runner.ts';

const TITLE = 'Update the pinned skills';
const BOT = { name: 'github-actions[bot]', email: '41898282+github-actions[bot]@users.noreply.github.com' };

await runAction(async (job) => {
  const repository = await repositoryApi<{ default_branch: string; private: boolean; owner: { login: string } }>(
    job,
    'GET',
    '',
  );
  const base = process.env.INPUT_BASE || repository.default_branch;
  const branch = variable('INPUT_BRANCH');
  if (branch === base)
    throw new SkillmountError('usage', `the update branch is the base, ${base}`, 'name another branch');
  const query = new URLSearchParams({ state: 'open', head: `${repository.owner.login}:${branch}` });
  const [open] = await repositoryApi<{ number: number }[]>(job, 'GET', `/pulls?${query}`);

  const pushed = await fetchBranch(job, branch);
  if (open && pushed && (await job.git('log', '-1', '--format=%ce', pushed)) !== BOT.email)
    return `Somebody has pushed to ${branch}, so pull request ${open.number} is left as it is.`;
  const start = await fetchBranch(job, base);
  if (!start) throw new SkillmountError('not-found', `there is no branch ${base}`, 'check the input "base"');
  await job.git('checkout', '--quiet', '--detach', start);

  // A pin that only moves to another commit with the same content is not worth a review.
  const { changes } = await update(job);
  if (changes.every(({ from, to }) => from?.digest === to?.digest)) {
    if (open) await repositoryApi(job, 'PATCH', `/pulls/${open.number}`, { state: 'closed' });
    return 'The pinned skills are up to date.';
  }

  await job.git('add', '--all', '--force');
  await job.git('-c', `user.name=${BOT.name}`, '-c', `user.email=${BOT.email}`, 'commit', '--quiet', '-m', TITLE);
  const body = await review(job, start, 'HEAD', repository.private);
  if (!body) throw new SkillmountError('invalid-file', 'the locks could not be compared', 'the cause is above');
  // Pushing the same files again would start the checks again, and dismiss approvals.
  if (!pushed || (await job.git('diff-tree', '--name-only', pushed, 'HEAD'))) {
    const ref = `refs/heads/${branch}`;
    await job.git('push', '--quiet', `--force-with-lease=${ref}:${pushed ?? ''}`, 'origin', `HEAD:${ref}`);
  }
  const { number } = await (open
    ? repositoryApi<{ number: number }>(job, 'PATCH', `/pulls/${open.number}`, { body })
    : repositoryApi<{ number: number }>(job, 'POST', '/pulls', { title: TITLE, body, head: branch, base }));
  return `Pull request ${number} has the update.`;
});

/** Gives the branch's commit, or nothing if there is no such branch. */
async function fetchBranch(job: Job, name: string): Promise<string | undefined> {
  if (!(await job.git('ls-remote', 'origin', `refs/heads/${name}`))) return undefined;
  await job.git('fetch', '--quiet', '--depth=1', 'origin', `refs/heads/${name}`);
  return job.git('rev-parse', 'FETCH_HEAD');
}

/** The base's manifest is the team's own, so its sources are read with whatever credentials the workflow has set up. */
async function update(job: Job): Promise<Update> {
  const { INPUT_TOKEN, INPUT_SOURCE_TOKEN, ...env } = process.env;
  const home = { SKILLMOUNT_HOME: join(job.scratch, 'home') };
  const { status, stdout } = await skillmount(job, ['update', '--no-place', '--json'], {
    ...env,
    ...home,
    ...gitLogin(INPUT_SOURCE_TOKEN),
  });
  if (status === 0) return JSON.parse(stdout.toString());
  throw new SkillmountError('conflict', 'skillmount update failed', 'the cause is above');
}
