// The pinned agents, and how to ask each one for its skills with no network.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Env } from '../../support/env.ts';
import { type Conversation, converse, type Step } from './model.ts';
import { execute, type Place, write } from './world.ts';

/** `either` is one of the two, but not always the same. */
export type Winner = 'project' | 'global' | 'both' | 'either';

export interface Agent {
  title: string;
  package: string;
  version: string;
  /** It cannot start until its install script has run. */
  needsScript?: boolean;
  /** Text that holds the description of every skill that it loads. */
  list(place: Place): Promise<string>;
  /** Its global skills folders, from HOME, each with the skill that it loads when the project has the same name. */
  globals: Record<string, Winner>;
}

export type AgentId = 'claude-code' | 'pi' | 'opencode' | 'codex' | 'gemini-cli' | 'github-copilot';

export const AGENTS: Record<AgentId, Agent> = {
  'claude-code': {
    title: 'Claude Code',
    package: '@anthropic-ai/claude-code',
    version: '2.1.358',
    needsScript: true,
    list: async (place) => (await askClaude(place, [])).told,
    globals: { '.claude/skills': 'global' },
  },
  pi: {
    title: 'pi',
    package: '@earendil-works/pi-coding-agent',
    version: '1.12.0',
    list: printedBy('pi', '--mode rpc --offline --no-session --approve', { input: '{"type":"get_commands"}\n' }),
    globals: { '.pi/agent/skills': 'project', '.agents/skills': 'project' },
  },
  opencode: {
    title: 'opencode',
    package: 'opencode-ai',
    version: '1.19.5',
    needsScript: true,
    list: printedBy('opencode', 'debug skill'),
    // The winner changes from run to run, more often with a longer file or a slower mount.
    globals: { '.config/opencode/skills': 'either', '.agents/skills': 'either', '.claude/skills': 'either' },
  },
  codex: {
    title: 'Codex',
    package: '@openai/codex',
    version: '0.177.4',
    list: listCodex,
    globals: { '.agents/skills': 'both', '.codex/skills': 'both' },
  },
  'gemini-cli': {
    title: 'Gemini CLI',
    package: '@google/gemini-cli',
    version: '0.72.0',
    list: printedBy('gemini', 'skills list', { env: { GEMINI_CLI_TRUST_WORKSPACE: 'true' } }),
    globals: { '.gemini/skills': 'project', '.agents/skills': 'project' },
  },
  'github-copilot': {
    title: 'Copilot CLI',
    package: '@github/copilot',
    version: '1.0.102',
    list: printedBy('copilot', 'skill list --json'),
    globals: { '.copilot/skills': 'project', '.agents/skills': 'project' },
  },
};

export function askClaude(place: Place, steps: Step[], flags: string[] = []): Promise<Conversation> {
  return converse(steps, (url) =>
    execute(place, 'claude', ['-p', 'hi', ...flags], { env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: 'mock' } }),
  );
}

export function askCopilot(place: Place, steps: Step[], flags: string[] = []): Promise<Conversation> {
  const env = { COPILOT_OFFLINE: 'true', COPILOT_PROVIDER_TYPE: 'anthropic', COPILOT_MODEL: 'claude-sonnet-4' };
  return converse(steps, (url) =>
    execute(place, 'copilot', ['-p', 'hi', ...flags], {
      env: { ...env, COPILOT_PROVIDER_BASE_URL: url, COPILOT_PROVIDER_API_KEY: 'mock' },
    }),
  );
}

/** With nobody to ask, Gemini CLI loads a skill only if that tool is allowed. */
export function askGemini(place: Place, steps: Step[]): Promise<Conversation> {
  write(place.env.HOME, { '.gemini/settings.json': '{"security":{"auth":{"selectedType":"gemini-api-key"}}}' });
  return converse(steps, (url) =>
    execute(place, 'gemini', ['-p', 'hi', '--model', 'gemini-2.5-pro', '--allowed-tools', 'activate_skill'], {
      env: { GEMINI_CLI_TRUST_WORKSPACE: 'true', GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'mock' },
    }),
  );
}

export function askPi(place: Place, steps: Step[], flags = ['--no-session']): Promise<Conversation> {
  return converse(steps, (url) => {
    write(place.env.HOME, { '.pi/agent/models.json': JSON.stringify({ providers: { anthropic: { baseUrl: url } } }) });
    const args = '-p hi --offline --approve --provider anthropic --model claude-sonnet-4-5';
    return execute(place, 'pi', [...args.split(' '), ...flags], { env: { ANTHROPIC_API_KEY: 'mock' } });
  });
}

export function askOpencode(place: Place, steps: Step[]): Promise<Conversation> {
  return converse(steps, (url) => {
    const config = { provider: { anthropic: { options: { baseURL: `${url}/v1`, apiKey: 'mock' } } } };
    return execute(place, 'opencode', ['run', '--model', 'anthropic/claude-sonnet-4-5', 'hi'], {
      env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(config) },
    });
  });
}

export function askCodex(place: Place, steps: Step[]): Promise<Conversation> {
  return converse(steps, (url) => {
    const config = ['model="mock"', 'model_provider="mock"', `model_providers.mock={name="mock",base_url="${url}"}`];
    return execute(place, 'codex', ['exec', ...config.flatMap((line) => ['-c', line]), 'hi']);
  });
}

function printedBy(program: string, args: string, more?: { env?: Env; input?: string }): Agent['list'] {
  return async (place) => (await execute(place, program, args.split(' '), more)).stdout;
}

/** Codex's prompt has no descriptions. It names each skill's file, from a table of roots, so this reads those files. */
async function listCodex(place: Place): Promise<string> {
  const prompt = await printedBy('codex', 'debug prompt-input')(place);
  const roots = new Map(Array.from(prompt.matchAll(/`(r\d+)` = `([^`]+)`/g), ([, alias, root]) => [alias, root]));
  return Array.from(prompt.matchAll(/\(file: ([^/)]*)(\/[^)]+)\)/g), ([, alias, path = '']) =>
    readFileSync(join(roots.get(alias) ?? '/', path), 'utf8'),
  ).join('\n');
}
