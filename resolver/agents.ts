import { SkillmountError } from '../support/error.ts';
import { didYouMean } from '../support/text.ts';

export const DEFAULT_AGENTS = ['claude-code'];

/** The skills folder of an agent. */
export function agentFolder(id: string): string {
  return AGENT_FOLDERS[checkAgent(id)] as string;
}

export function checkAgent(id: string): string {
  if (Object.hasOwn(AGENT_FOLDERS, id)) return id;
  const ids = Object.keys(AGENT_FOLDERS);
  throw new SkillmountError(
    'usage',
    `${id} is not a known agent`,
    `${didYouMean(id, ids)}The ids are ${ids.join(', ')}`,
  );
}

/** The ids and folders of the skills CLI 1.7.4, with pi at its own folder. */
export const AGENT_FOLDERS: Readonly<Record<string, string>> = {
  adal: '.adal/skills',
  'aider-desk': '.aider-desk/skills',
  amp: '.agents/skills',
  antigravity: '.agents/skills',
  'antigravity-cli': '.agents/skills',
  astrbot: 'data/skills',
  augment: '.augment/skills',
  'autohand-code': '.autohand/skills',
  bob: '.bob/skills',
  'claude-code': '.claude/skills',
  cline: '.agents/skills',
  'codearts-agent': '.codeartsdoer/skills',
  codebuddy: '.codebuddy/skills',
  codemaker: '.codemaker/skills',
  codestudio: '.codestudio/skills',
  codex: '.agents/skills',
  'command-code': '.commandcode/skills',
  continue: '.continue/skills',
  cortex: '.cortex/skills',
  crush: '.crush/skills',
  cursor: '.agents/skills',
  deepagents: '.agents/skills',
  devin: '.devin/skills',
  dexto: '.agents/skills',
  droid: '.agents/skills',
  eve: 'agent/skills',
  firebender: '.agents/skills',
  forgecode: '.forge/skills',
  fx: '.agents/skills',
  'gemini-cli': '.agents/skills',
  'github-copilot': '.agents/skills',
  goose: '.goose/skills',
  grok: '.grok/skills',
  'hermes-agent': '.hermes/skills',
  'iflow-cli': '.iflow/skills',
  'inference-sh': '.inferencesh/skills',
  jazz: '.jazz/skills',
  junie: '.junie/skills',
  kilo: '.agents/skills',
  kimchi: '.kimchi/skills',
  'kimi-code-cli': '.agents/skills',
  'kiro-cli': '.kiro/skills',
  kode: '.kode/skills',
  lingma: '.lingma/skills',
  loaf: '.agents/skills',
  mcpjam: '.mcpjam/skills',
  'minimax-code': '.minimax/skills',
  'mistral-vibe': '.vibe/skills',
  moxby: '.moxby/skills',
  mux: '.mux/skills',
  neovate: '.neovate/skills',
  ona: '.ona/skills',
  openclaw: 'skills',
  opencode: '.agents/skills',
  openhands: '.openhands/skills',
  pi: '.pi/skills',
  pochi: '.pochi/skills',
  'posit-assistant': '.posit/assistant/skills',
  promptscript: '.agents/skills',
  qoder: '.qoder/skills',
  'qoder-cn': '.qoder/skills',
  'qwen-code': '.qwen/skills',
  reasonix: '.reasonix/skills',
  replit: '.agents/skills',
  roo: '.roo/skills',
  rovodev: '.rovodev/skills',
  'sarvam-code': '.agents/skills',
  'tabnine-cli': '.tabnine/agent/skills',
  terramind: '.terramind/skills',
  tinycloud: '.tinycloud/skills',
  trae: '.trae/skills',
  'trae-cn': '.trae/skills',
  universal: '.agents/skills',
  warp: '.agents/skills',
  windsurf: '.windsurf/skills',
  zcode: '.zcode/skills',
  zed: '.agents/skills',
  zencoder: '.zencoder/skills',
  zenflow: '.zencoder/skills',
};
