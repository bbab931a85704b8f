// Keeps one pull request that moves the pins, with the diff of their text as its description.
import { join } from 'node:path';
import { summary } from '../../cli/output.ts';
import { describeStaying } from '../../cli/staying.ts';
import type { Update } from '../../library/index.ts';
import { SkillmountError } from '../../support/error.ts';
import { repositoryApi } from '../github.ts';
import { review } from '../review.ts';
import { gitLogin, type Job, runAction, skillmount, variable } from '../runner.ts';

const TITLE = 'Update the pinned skills';
/** With these limits, the list of pins that stay fits in the room that the diff leaves. */
const MOST_NOTES = 15;
const LONGEST_NOTE = 300;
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

  const result = await update(job);
  const staying = describeStaying(result);
  for (const line of staying) console.log(line);
  // A pin that only moves to another commit with the same content is not worth a review.
  if (result.changes.every(({ from, to }) => from?.digest === to?.digest)) {
    if (open) await repositoryApi(job, 'PATCH', `/pulls/${open.number}`, { state: 'closed' });
    // No pull request will tell anybody of a conflict, so the job fails.
    if (result.conflicts.length > 0)
      throw new SkillmountError(
        'conflict',
        'only pins whose patches conflict could move',
        'resolve them as said above',
      );
    return 'The pinned skills are up to date.';
  }

  await job.git('add', '--all', '--force');
  await job.git('-c', `user.name=${BOT.name}`, '-c', `user.email=${BOT.email}`, 'commit', '--quiet', '-m', TITLE);
  const diff = await review(job, start, 'HEAD', repository.private);
  if (!diff) throw new SkillmountError('invalid-file', 'the locks could not be compared', 'the cause is above');
  const body = notUpdated(staying) + diff;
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

/** The lines are indented as a code block, where a source's text has no effect as Markdown. */
function notUpdated(lines: string[]): string {
  if (lines.length === 0) return '';
  const shown = lines.slice(0, MOST_NOTES).map((line) => `    ${summary(line, LONGEST_NOTE)}\n`);
  const more = lines.length - shown.length;
  return `**Not updated**\n\n${shown.join('')}${more > 0 ? `\nThe workflow's log lists ${more} more.\n` : ''}\n`;
}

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
  const { status, stdout } = await skillmount(job, ['update', '--skip-conflicts', '--no-place', '--json'], {
    ...env,
    ...home,
    ...gitLogin(INPUT_SOURCE_TOKEN),
  });
  if (status === 0) return JSON.parse(stdout.toString());
  throw new SkillmountError('conflict', 'skillmount update failed', 'the cause is above');
}
