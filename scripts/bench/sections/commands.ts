// The other commands, in a project whose skills are cached and placed, beside Node's own start.
import assert from 'node:assert/strict';
import { appendFileSync, readFileSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { removeTree } from '../../../support/files.ts';
import { shellQuote } from '../../../support/text.ts';
import { checkInstalled, type Source } from '../corpus.ts';
import { OURS, pinnedProject } from '../installers.ts';
import { type Command, exec, git, lacking, newFolder, type Shell, SKILLMOUNT, skillmount, writeFile } from '../lab.ts';
import { type Bench, lazy, NODE, SIZES } from '../measure.ts';

interface Case {
  command: Command;
  /** What it must print, besides exiting with 0. */
  prints: RegExp;
  /** These run around each sample, and are not timed. */
  before?(): unknown;
  after?(): unknown;
  skip?: string;
}

export async function commands({ plan, corpus, race }: Bench): Promise<void> {
  const lanes = [];
  for (const name of SIZES) {
    const project = await pinnedProject(plan, OURS, corpus[name]);
    await skillmount(project, 'place');
    lanes.push({
      name,
      project,
      cases: { ...(await hookCases(project, corpus[name])), ...cases(project, corpus[name]) },
    });
  }
  for (const work of Object.keys(lanes[0]?.cases ?? {})) {
    const sides = lanes.map(({ name, project, cases }) => {
      const each = cases[work] as Case;
      return { name, skip: each.skip, sample: () => sample(project, each) };
    });
    // These have little to do, so they need more samples to stand out from the noise.
    await race({ work, sides: [...sides, NODE], seconds: work.endsWith('nothing to do') ? 3 : 0.5 });
  }
}

async function sample(project: Shell, { command, prints, before, after }: Case): Promise<number> {
  await before?.();
  const { ms, stdout } = await exec(project, command).finally(after);
  assert.match(stdout, prints);
  return ms;
}

/** The hooks are run as Claude Code and git run them, with their shells. */
async function hookCases(project: Shell, { skills }: Source): Promise<Record<string, Case>> {
  await skillmount(project, 'hook', 'install');
  const settings = JSON.parse(readFileSync(join(project.cwd, '.claude/settings.local.json'), 'utf8'));
  const head = (await git(project, 'rev-parse', 'HEAD')).stdout.trim();
  const link = join(project.cwd, OURS.placed);
  // A hook that never started would be as silent as one with nothing to do, so each must first put the link back.
  const proven = (prints: RegExp, command: Command): Case => ({
    command,
    prints,
    before: lazy(async () => {
      unlinkSync(link);
      await exec(project, command);
      checkInstalled(link, skills);
    }),
  });
  const session: string = settings.hooks.SessionStart[0].hooks[0].command;
  const event = shellQuote(writeFile(join(newFolder(), 'event'), '{"source":"startup"}'));
  return {
    'session hook, nothing to do': proven(/^\{"hookSpecificOutput"/, [
      'sh',
      '-c',
      `export CLAUDECODE=1; exec <${event}; ${session}`,
    ]),
    'git hook, nothing to do': proven(/^$/, [join(project.cwd, '.git/hooks/post-checkout'), head, head, '1']),
  };
}

function cases(project: Shell, { url, skills }: Source): Record<string, Case> {
  const { name } = skills[0];
  const naming = new RegExp(name);
  const digest = /sha256:\w{12}/;
  const output = join(newFolder(), 'export');
  const entries = skills.map(({ name, path }) => [
    name,
    { source: url, sourceType: 'git', skillPath: `${path}/SKILL.md` },
  ]);
  const foreignLock = JSON.stringify({ version: 1, skills: Object.fromEntries(entries) });
  const call = (prints: RegExp, ...args: string[]): Case => ({ command: [...SKILLMOUNT, ...args], prints });

  async function edit(): Promise<void> {
    const { path } = JSON.parse((await skillmount(project, 'patch', name, '--json')).stdout);
    appendFileSync(join(path, 'SKILL.md'), '\nAn edit.\n');
  }
  async function restore(): Promise<void> {
    await git(project, 'reset', '--hard');
    await git(project, 'clean', '--force', '-d');
    await skillmount(project, 'place');
  }
  const savePatch = lazy(() => edit().then(() => skillmount(project, 'patch', name, '--save')));

  return {
    'status, nothing to do': call(digest, 'status'),
    'place, nothing to do': call(digest, 'place', '--json'),
    list: call(naming, 'list'),
    exec: { ...call(naming, 'exec', '--', 'ls', '.claude/skills/'), skip: lacking('bwrap') },
    'update with nothing new': call(/No pin moves/, 'update'),
    remove: { ...call(naming, 'remove', name), after: restore },
    'patch --save': { ...call(naming, 'patch', name, '--save'), before: edit, after: restore },
    import: {
      ...call(naming, 'import', writeFile(join(newFolder(), 'skills-lock.json'), foreignLock)),
      before: () => OURS.tracked.map((file) => removeTree(join(project.cwd, file))),
      after: restore,
    },
    'export --format tar': { ...call(digest, 'export', '--format', 'tar', output), after: () => removeTree(output) },
    verify: call(/skills/, 'verify'),
    gc: call(/removed|nothing/i, 'gc'),
    // This comes last, because it leaves its patch in the working copy.
    'diff of one changed skill': { ...call(/\+An edit\./, 'diff'), before: savePatch },
  };
}
