// What must hold when an agent starts, after one `place` in the main checkout. A check throws if it does not.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { type AgentId, askClaude, askCopilot, askPi } from './agents.ts';
import { converse, type Step } from './model.ts';
import { bundledFile, call, loadPdf, READS, read } from './reads.ts';
import { commit, description, execute, manifestWith, type Place, skillFiles, skillmount } from './world.ts';

export interface Followed extends Place {
  /** Brings in a teammate's commit, which changes the bundled file from {@link OLD} to {@link NEW} and adds a skill. */
  pull(): Promise<void>;
  /** Makes a worktree with git alone. */
  worktree(): Promise<Place>;
}

interface Start {
  id: AgentId;
  claim: string;
  run(project: Followed): Promise<void>;
}

const [OLD, NEW] = [/The first edition/, /The second edition/];
const TASK = 'The task of the subagent';
const READ_PDF = [loadPdf('Skill'), read(bundledFile)];
const claudeReads = READS['claude-code'];

export const STARTS: Start[] = [
  pulled('claude-code', 'has the new skills after a pull', async (project) => {
    const { told, results } = await askClaude(project, READ_PDF);
    assert.ok(told.includes(description('project', 'xlsx')), 'the new skill is not listed');
    assert.match(results[1] ?? '', NEW);
  }),
  pulled('claude-code', 'has them in `claude --worktree`', async (project) =>
    assert.match(await claudeReads(project, ['--worktree']), NEW),
  ),
  pulled('claude-code', 'has them after `EnterWorktree`', async (project) => {
    const { results } = await askClaude(project, [call('EnterWorktree', {}), ...READ_PDF]);
    assert.match(results[0] ?? '', /Created worktree/);
    assert.match(results[2] ?? '', NEW);
  }),
  pulled('claude-code', 'has them in an isolated subagent', async (project) => {
    const delegate = call('Agent', {
      description: 'Look',
      prompt: TASK,
      isolation: 'worktree',
      run_in_background: false,
    });
    // A subagent has a conversation of its own, so it starts at the first step again.
    const steps = READ_PDF.map(
      (step, at): Step =>
        (told) => {
          if (told.includes(TASK) && !told.includes('"name":"Agent","input":')) return step(told);
          return at === 0 ? delegate(told) : undefined;
        },
    );
    const { all } = await askClaude(project, steps);
    assert.match(all, /\.claude\/worktrees\/agent-/);
    assert.match(all, NEW);
  }),
  pulled('claude-code', 'has them in a worktree that nobody placed', async (project) =>
    assert.match(await claudeReads(await project.worktree()), NEW),
  ),
  {
    id: 'claude-code',
    claim: 'reads its own copy of a writable skill in `claude --worktree`',
    async run(project) {
      await commit(project, manifestWith(project, ['pdf']));
      await skillmount(project, ['place']);
      await execute(project, 'sh', ['-c', 'echo changed > .claude/skills/pdf/reference.md']);
      assert.match(await claudeReads(project, ['--worktree']), OLD);
    },
  },
  pulled('claude-code', "is refused a set that is not its worktree's", async (project) => {
    const file = realpathSync(join(project.cwd, '.claude/skills/pdf/reference.md'));
    await askClaude(project, []);
    assert.match(readFileSync(file, 'utf8'), OLD);
    assert.match((await askClaude(project, [read(() => file)])).results[0] ?? '', /haven't granted it yet/);
  }),
  {
    id: 'claude-code',
    claim: 'keeps its skills through `--continue`, `/compact` and `/clear`',
    async run(project) {
      await askClaude(project, []);
      await project.pull();
      assert.match(await printedByClaude(project, ['-p', 'hi', '--continue']), /skills are out of date/);
      for (const command of ['/compact', '/clear']) await printedByClaude(project, ['-p', command, '--continue']);
      assert.match(bundledText(project, '.claude'), OLD);
    },
  },
  {
    id: 'claude-code',
    claim: 'starts, and is given the cause, when placing fails',
    async run(project) {
      await commit(project, { '.skillmount.yaml': 'skills: [' });
      assert.match(await printedByClaude(project, ['-p', 'hi']), /skills may be old or missing.*Done\./s);
    },
  },
  {
    id: 'claude-code',
    claim: 'places nothing in a worktree after `unplace`',
    async run(project) {
      const worktree = await project.worktree();
      await skillmount(worktree, ['unplace']);
      await askClaude(worktree, []);
      assert.ok(!existsSync(join(worktree.cwd, '.claude/skills')));
    },
  },
  pulled('pi', 'has the new skills after a pull', async (project) => {
    const { told } = await askPi(project, []);
    assert.ok(told.includes(description('project', 'xlsx')), 'the new skill is not listed');
    assert.match(await READS.pi(project), NEW);
  }),
  {
    id: 'pi',
    claim: 'keeps its skills through `--continue`',
    async run(project) {
      await askPi(project, [], []);
      await project.pull();
      await askPi(project, [], ['--continue']);
      assert.match(bundledText(project, '.pi'), OLD);
    },
  },
  pulled('github-copilot', "changes no skill by running Claude Code's hook", async (project) => {
    await askCopilot({ ...project, env: { ...project.env, GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS: 'true' } }, []);
    assert.match(bundledText(project, '.claude'), OLD);
  }),
];

let projects = 0;

/** Makes a project with a source of its own, and places it once, for this agent and for Claude Code. */
export async function followedProject(world: Place, id: AgentId): Promise<Followed> {
  const name = `followed-${++projects}`;
  const at = (folder: string) => ({ ...world, cwd: join(world.cwd, folder) });
  const [source, main, teammate] = [at(`github/acme/${name}.git`), at(`${name}/main`), at(`${name}/teammate`)];
  const publish = async (repository: Place, edition: RegExp, skills: string[]) => {
    const bundled = { 'skills/pdf/reference.md': `${edition.source} of ${name}\n` };
    await commit(source, { ...skillFiles('skills', 'project', skills), ...bundled });
    await skillmount(repository, ['add', `acme/${name}`, '--all', '--no-place']);
    await skillmount(repository, ['update']);
    await commit(repository, {});
  };
  await commit(teammate, { 'README.md': 'hello\n' });
  await publish(teammate, OLD, ['pdf']);
  await execute(world, 'git', ['clone', teammate.cwd, main.cwd]);
  await skillmount(main, ['place', '--agent', 'claude-code', id]);
  return {
    ...main,
    async pull() {
      await publish(teammate, NEW, ['pdf', 'xlsx']);
      await execute(main, 'git', ['pull']);
    },
    async worktree() {
      await execute(main, 'git', ['worktree', 'add', '--detach', '../linked']);
      return at(`${name}/linked`);
    },
  };
}

function pulled(id: AgentId, claim: string, run: Start['run']): Start {
  return { id, claim, run: (project) => project.pull().then(() => run(project)) };
}

function bundledText({ cwd }: Place, folder: string): string {
  return readFileSync(join(cwd, folder, 'skills/pdf/reference.md'), 'utf8');
}

/** All that Claude Code tells the program that runs it, the output of its hooks included. */
async function printedByClaude(place: Place, args: string[]): Promise<string> {
  let printed = '';
  await converse([], async (url) => {
    const env = { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: 'mock' };
    printed = (await execute(place, 'claude', [...args, '--output-format', 'stream-json', '--verbose'], { env }))
      .stdout;
  });
  return printed;
}
