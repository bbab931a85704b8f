// What must hold for each agent, in every layout and however the share is attached. A check throws if it does not.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { agentFolder } from '../../resolver/agents.ts';
import { AGENTS, type AgentId, askClaude, askCopilot, askGemini } from './agents.ts';
import type { Conversation, Step, ToolCall } from './model.ts';
import { BUNDLED, COMMITTED, description, PINNED, type Placed, type Setup, write } from './world.ts';

export interface Check extends Setup {
  id: AgentId;
  claim: string;
  run(placed: Placed): Promise<void>;
}

export const CHECKS: Check[] = [
  listing('claude-code'),
  {
    id: 'claude-code',
    claim: 'reads a bundled file with default permissions',
    run: async (placed) => assert.match(await claudeReads(placed), new RegExp(BUNDLED)),
  },
  {
    id: 'claude-code',
    claim: 'is refused that file with `claude_grant: false`',
    settings: 'claude_grant: false\n',
    run: async (placed) => assert.match(await claudeReads(placed), /haven't granted it yet/),
  },
  {
    id: 'claude-code',
    claim: 'reads it with the printed `--add-dir`, if its settings are tracked',
    files: { '.claude/settings.local.json': '{}\n' },
    run: async (placed) => assert.match(await claudeReads(placed, advisedFlags(placed)), new RegExp(BUNDLED)),
  },
  { id: 'claude-code', claim: 'is refused an Edit of a skill, even in `acceptEdits` mode', run: claudeCannotEdit },
  searching('claude-code', (placed, search) =>
    askClaude(placed, [loadPdf('Skill'), ...search('Grep', 'path')], ['--tools', 'Skill,Grep']),
  ),
  listing('pi'),
  listing('opencode'),
  listing('codex'),
  listing('gemini-cli'),
  {
    id: 'gemini-cli',
    claim: 'reads a bundled file',
    run: async (placed) => assert.match(await geminiReads(placed), new RegExp(BUNDLED)),
  },
  {
    id: 'gemini-cli',
    claim: 'reads it where `.agents/.gitignore` is committed',
    files: { '.agents/.gitignore': '/notes\n' },
    run: async (placed) => assert.match(await geminiReads(placed), new RegExp(BUNDLED)),
  },
  searching('gemini-cli', (placed, search) => askGemini(placed, [loadInGemini, ...search('grep_search', 'dir_path')])),
  listing('github-copilot'),
  {
    id: 'github-copilot',
    claim: 'reads a bundled file with the printed `--add-dir`',
    run: async (placed) => assert.match(await copilotReads(placed, advisedFlags(placed)), new RegExp(BUNDLED)),
  },
  {
    id: 'github-copilot',
    claim: 'is refused that file without it',
    run: async (placed) => assert.match(await copilotReads(placed), /Permission denied/),
  },
  searching('github-copilot', (placed, search) =>
    askCopilot(placed, [loadPdf('skill'), ...search('grep', 'paths')], advisedFlags(placed)),
  ),
];

function listing(id: AgentId): Check {
  return {
    id,
    claim: 'lists the skills',
    async run(placed) {
      const listed = await AGENTS[id].list(placed);
      for (const name of placed.layout === 'folder link' ? PINNED : [...PINNED, COMMITTED])
        assert.ok(listed.includes(description('project', name)), `${name} is not listed`);
    },
  };
}

/** Search tools that use ripgrep read the `.ignore` that `place` writes. */
function searching(
  id: AgentId,
  ask: (placed: Placed, search: (tool: string, folderKey: string) => Step[]) => Promise<Conversation>,
): Check {
  return {
    id,
    claim: "searches a skill's folder, and the files beside the link",
    files: { [`${dirname(agentFolder(id))}/notes.md`]: `${BUNDLED}\n` },
    async run(placed) {
      const skills = join(placed.cwd, agentFolder(id));
      const { results } = await ask(placed, (name, folderKey) =>
        [join(skills, 'pdf'), dirname(skills)].map((folder) => () => ({
          name,
          input: { pattern: BUNDLED, [folderKey]: folder },
        })),
      );
      assert.match(results[1] ?? '', /reference\.md/);
      assert.match(results[2] ?? '', /notes\.md/);
    },
  };
}

async function claudeReads(placed: Placed, flags?: string[]): Promise<string> {
  return (await askClaude(placed, [loadPdf('Skill'), read(bundledFile)], flags)).results[1] ?? '';
}

async function copilotReads(placed: Placed, flags?: string[]): Promise<string> {
  const view: Step = (told) => ({ name: 'view', input: { path: bundledFile(told) } });
  return (await askCopilot(placed, [loadPdf('skill'), view], flags)).results[1] ?? '';
}

async function geminiReads(placed: Placed): Promise<string> {
  const file_path = join(placed.cwd, agentFolder('gemini-cli'), 'pdf/reference.md');
  return (
    (await askGemini(placed, [loadInGemini, () => ({ name: 'read_file', input: { file_path } })])).results[1] ?? ''
  );
}

function loadInGemini(): ToolCall {
  return { name: 'activate_skill', input: { name: 'pdf' } };
}

/** The edit of the worktree's own file is the control: it shows that this session may edit at all. */
async function claudeCannotEdit(placed: Placed): Promise<void> {
  write(placed.cwd, { 'notes.md': BUNDLED });
  const ownFile = () => join(placed.cwd, 'notes.md');
  const steps = [loadPdf('Skill'), read(bundledFile), edit(bundledFile), read(ownFile), edit(ownFile)];
  const { told, results } = await askClaude(placed, steps, ['--permission-mode', 'acceptEdits']);
  assert.match(results[2] ?? '', /Permission to edit \S+ has been denied/);
  assert.equal(readFileSync(bundledFile(told), 'utf8'), `${BUNDLED}\n`);
  assert.equal(readFileSync(ownFile(), 'utf8'), 'edited');
}

function loadPdf(tool: string): Step {
  return () => ({ name: tool, input: { skill: 'pdf' } });
}

function read(file: (told: string) => string): Step {
  return (told) => ({ name: 'Read', input: { file_path: file(told) } });
}

function edit(file: (told: string) => string): Step {
  return (told) => ({ name: 'Edit', input: { file_path: file(told), old_string: BUNDLED, new_string: 'edited' } });
}

/** Where a model would look: in the folder that the agent named when it loaded the skill. */
function bundledFile(told: string): string {
  return `${/Base directory for this skill: ([^\\]+)/.exec(told)?.[1]}/reference.md`;
}

function advisedFlags({ advice }: Placed): string[] {
  const flags = advice.match(/--add-dir \S+/g);
  assert.ok(flags, 'place printed no --add-dir');
  return flags.flatMap((flag) => flag.split(' '));
}
