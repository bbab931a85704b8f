// What must hold for each agent, in every layout and however the share is attached. A check throws if it does not.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { agentFolder } from '../../resolver/agents.ts';
import { AGENTS, type AgentId, askClaude, askCopilot, askGemini } from './agents.ts';
import type { Conversation, Step } from './model.ts';
import { bundledFile, loadInGemini, loadPdf, READS, read } from './reads.ts';
import { BUNDLED, COMMITTED, description, PINNED, type Placed, type Setup, write } from './world.ts';

export interface Check extends Setup {
  id: AgentId;
  claim: string;
  run(placed: Placed): Promise<void>;
}

export const CHECKS: Check[] = [
  ...basics('claude-code'),
  {
    id: 'claude-code',
    claim: 'is refused a bundled file with `claude_grant: false`',
    settings: 'claude_grant: false\n',
    run: async (placed) => assert.match(await READS['claude-code'](placed), /haven't granted it yet/),
  },
  {
    id: 'claude-code',
    claim: 'reads it with the printed `--add-dir`, if its settings are tracked',
    files: { '.claude/settings.local.json': '{}\n' },
    run: async (placed) => assert.match(await READS['claude-code'](placed, advisedFlags(placed)), new RegExp(BUNDLED)),
  },
  { id: 'claude-code', claim: 'is refused an Edit of a skill, even in `acceptEdits` mode', run: claudeCannotEdit },
  searching('claude-code', (placed, search) =>
    askClaude(placed, [loadPdf('Skill'), ...search('Grep', 'path')], ['--tools', 'Skill,Grep']),
  ),
  ...basics('pi'),
  ...basics('opencode'),
  ...basics('codex'),
  ...basics('gemini-cli'),
  {
    id: 'gemini-cli',
    claim: 'reads a bundled file where `.agents/.gitignore` is committed',
    files: { '.agents/.gitignore': '/notes\n' },
    run: async (placed) => assert.match(await READS['gemini-cli'](placed), new RegExp(BUNDLED)),
  },
  searching('gemini-cli', (placed, search) => askGemini(placed, [loadInGemini, ...search('grep_search', 'dir_path')])),
  ...basics('github-copilot'),
  {
    id: 'github-copilot',
    claim: 'is refused a bundled file without `--add-dir`',
    run: async (placed) => assert.match(await READS['github-copilot'](placed), /Permission denied/),
  },
  searching('github-copilot', (placed, search) =>
    askCopilot(placed, [loadPdf('skill'), ...search('grep', 'paths')], advisedFlags(placed)),
  ),
];

function basics(id: AgentId): Check[] {
  const run = async (placed: Placed) => {
    const listed = await AGENTS[id].list(placed);
    for (const name of placed.layout === 'folder link' ? PINNED : [...PINNED, COMMITTED])
      assert.ok(listed.includes(description('project', name)), `${name} is not listed`);
    assert.match(await READS[id](placed, id === 'github-copilot' ? advisedFlags(placed) : []), new RegExp(BUNDLED));
  };
  return [
    { id, run, claim: 'lists the skills, and reads a bundled file' },
    { id, run, claim: 'does both for a writable skill', writable: ['pdf'] },
  ];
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

function edit(file: (told: string) => string): Step {
  return (told) => ({ name: 'Edit', input: { file_path: file(told), old_string: BUNDLED, new_string: 'edited' } });
}

function advisedFlags({ advice }: Placed): string[] {
  const flags = advice.match(/--add-dir \S+/g);
  assert.ok(flags, 'place printed no --add-dir');
  return flags.flatMap((flag) => flag.split(' '));
}
