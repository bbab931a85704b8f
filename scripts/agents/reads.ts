// How each agent is made to read the file that the pdf skill bundles, with its default permissions.

import { join } from 'node:path';
import { agentFolder } from '../../resolver/agents.ts';
import { type AgentId, askClaude, askCodex, askCopilot, askGemini, askOpencode, askPi } from './agents.ts';
import type { Conversation, Step } from './model.ts';
import type { Place } from './world.ts';

/** Each gives what the agent answered to the read. */
export const READS: Record<AgentId, (place: Place, flags?: string[]) => Promise<string>> = {
  'claude-code': (place, flags) => last(askClaude(place, [loadPdf('Skill'), read(bundledFile)], flags)),
  pi: (place, flags) => last(askPi(place, [call('read', { path: linked(place, 'pi') })], flags)),
  opencode: (place) =>
    last(askOpencode(place, [call('skill', { name: 'pdf' }), call('read', { filePath: linked(place, 'opencode') })])),
  codex: (place) => last(askCodex(place, [call('exec_command', { cmd: `cat ${linked(place, 'codex')}` })])),
  'gemini-cli': (place) =>
    last(askGemini(place, [loadInGemini, call('read_file', { file_path: linked(place, 'gemini-cli') })])),
  'github-copilot': (place, flags) =>
    last(
      askCopilot(place, [loadPdf('skill'), (told) => ({ name: 'view', input: { path: bundledFile(told) } })], flags),
    ),
};

export const loadInGemini = call('activate_skill', { name: 'pdf' });

export function loadPdf(tool: string): Step {
  return call(tool, { skill: 'pdf' });
}

export function read(file: (told: string) => string): Step {
  return (told) => ({ name: 'Read', input: { file_path: file(told) } });
}

export function call(name: string, input: object): Step {
  return () => ({ name, input });
}

/** A model would look in the folder that the agent named when it loaded the skill. */
export function bundledFile(told: string): string {
  return `${/Base directory for this skill: ([^\\]+)/.exec(told)?.[1]}/reference.md`;
}

function linked({ cwd }: Place, id: AgentId): string {
  return join(cwd, agentFolder(id), 'pdf/reference.md');
}

async function last(conversation: Promise<Conversation>): Promise<string> {
  return (await conversation).results.at(-1) ?? '';
}
