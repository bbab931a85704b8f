// Many cold jobs over many locks, from an empty share that alone can reach a private git server.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { parse, stringify } from 'yaml';
import { createTeam } from '../helpers/team.ts';
import { eventually, read } from '../helpers/world.ts';
import { sourceFiles, times } from './rig.ts';

const SKILLS_A_SOURCE = 12;

/**
 * Each lock takes its own choice of skills from two sources. With `kill`, the share is killed in the middle of the jobs,
 * as it answers one, and is started again. `t` is anything with an `after`. Throws if a job places anything wrong.
 */
export async function runTeam(t, { jobs, locks, sources, atOnce, kill = false }) {
  const names = times(sources, (at) => `team/s${at}`);
  const files = names.map((_, at) => sourceFiles(`s${at}-`, SKILLS_A_SOURCE, 'v1', 50_000));
  const team = await createTeam(t, { sources: Object.fromEntries(names.map((name, at) => [name, files[at]])) });
  const { world, git } = team;
  const whole = parse(team.lockOf(await team.project('all', ...names.map((name) => `${name} --all`)))).skills;
  const projects = times(locks, (at) => projectOf(world, whole, at, sources));
  const expected = Object.assign({}, ...files);

  let share = await team.share();
  const { url, env } = share;
  const token = await share.mint(`--name ci --source ${git.host}/team`);
  const result = { failed: 0, megabytes: 0, seconds: 0, fetches: 0 };
  const notePeak = () => {
    const kibibytes = Number(/VmHWM:\s*(\d+)/.exec(read(`/proc/${share.child.pid}/status`))[1]);
    result.megabytes = Math.max(result.megabytes, Math.round((kibibytes * 1024) / 1e6));
  };
  const worktrees = times(jobs, (at) => world.worktree(projects[at % locks].folder, `job-${at}`));
  git.fetches = 0;
  const started = performance.now();

  const job = async (worktree, at) => {
    const options = share.job(token);
    const first = await world.run(worktree, 'place --share-only', options);
    if (first.status !== 0) {
      assert.ok(kill, first.stderr);
      assert.throws(() => readdirSync(join(worktree, '.claude/skills')), 'a job that fails places nothing');
      result.failed += 1;
      await restarted;
      await world.ok(worktree, 'place --share-only', options);
    }
    const { chosen } = projects[at % locks];
    assert.deepEqual(readdirSync(join(worktree, '.claude/skills')).sort(), chosen.toSorted());
    for (const [path, content] of Object.entries(expected)) {
      if (chosen.includes(path.split('/')[1]))
        assert.equal(read(worktree, '.claude', path), content.executable ?? content);
    }
  };
  const restart = async () => {
    // The first sign is a download, so the share dies with skills and sets half written.
    while (!share.stderr.includes('"pulled"')) await new Promise((resolve) => share.child.stderr.once('data', resolve));
    await eventually(() => readdirSync(join(env.SKILLMOUNT_HOME, 'store/v1/skills')).length > 0);
    notePeak();
    await share.stop('SIGKILL');
    share = await team.share(['--pull', git.host, '--listen', new URL(url).host], env);
  };
  const restarted = kill && restart();
  await Promise.all([restarted, pLimit(atOnce).map(worktrees, job)]);

  notePeak();
  Object.assign(result, { seconds: (performance.now() - started) / 1000, fetches: git.fetches });
  await share.stop();
  await world.ok(world.dir, 'verify', { env });
  return result;
}

function projectOf(world, whole, at, sources) {
  // The bits of the lock's number choose the skills, so no two locks are the same.
  const picks = times(SKILLS_A_SOURCE, (skill) => skill).filter((skill) => ((at + 1) >> (skill % 6)) & 1);
  const chosen = [at, at + 1].flatMap((source) => picks.map((skill) => `s${source % sources}-${skill}`));
  const folder = world.repo(`project-${at}`, {
    '.skillmount.yaml': stringify({ skills: chosen.map((name) => ({ source: whole[name].source, select: [name] })) }),
    '.skillmount.lock.yaml': stringify({
      version: 1,
      skills: Object.fromEntries(chosen.map((name) => [name, whole[name]])),
    }),
  });
  return { folder, chosen };
}
