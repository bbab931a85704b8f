// Which agent a folder of copies stands for.
import { AGENT_FOLDERS, agentFolder } from '../agents.ts';

/** The first agent that is listed for a folder stands for it. */
const AGENTS_BY_FOLDER = new Map([
  ...Object.entries(AGENT_FOLDERS)
    .map(([id, folder]) => [folder, id] as const)
    .reverse(),
  ['.agents/skills', 'universal'],
  // Installers have also used these folders, for agents that read .agents/skills.
  ['.agent/skills', 'antigravity'],
  ['.cline/skills', 'cline'],
  ['.codex/skills', 'codex'],
  ['.cursor/skills', 'cursor'],
  ['.factory/skills', 'droid'],
  ['.gemini/skills', 'gemini-cli'],
  ['.github/skills', 'github-copilot'],
  ['.kilocode/skills', 'kilo'],
  ['.opencode/skills', 'opencode'],
]);

export const SKILLS_FOLDERS = [...AGENTS_BY_FOLDER.keys()].sort();

export function agentAt(folder: string): string | undefined {
  return AGENTS_BY_FOLDER.get(folder);
}

/** The agents of `found` that a project lacks. `universal` is needed only if no other agent has its folder. */
export function missingAgents(current: readonly string[], found: readonly string[]): string[] {
  const isCovered = [...current, ...found].some((id) => id !== 'universal' && agentFolder(id) === '.agents/skills');
  return [...new Set(found)].filter((id) => !current.includes(id) && !(id === 'universal' && isCovered)).sort();
}
