// What must hold for a real plugin, obra/superpowers, once it is pinned whole. A check throws if it does not.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { AGENTS, type AgentId, askClaude } from './agents.ts';
import { step } from './isolate.ts';
import type { Step } from './model.ts';
import { commit, execute, type Place, skillFiles, skillmount, write } from './world.ts';

const SOURCE = 'obra/superpowers';
const COMMIT = '44c9b2d6e889982ac18c27d05a19fefe335194e1';
const SKILL = 'superpowers:test-driven-development';
/** Each of these stands in one place only: the skill's description, its body, and what the session hook prints. */
const DESCRIPTION = /Use when implementing any feature or bugfix, before writing implementation code/;
const BODY = /NO PRODUCTION CODE WITHOUT A FAILING TEST FIRST/;
const HOOK = /You have superpowers/;

export interface PluginCheck {
  id: AgentId;
  claim: string;
  run(world: Place): Promise<void>;
}

export const PLUGIN_CHECKS: PluginCheck[] = [
  {
    id: 'claude-code',
    claim: `runs the plugin's session hook, loads \`${SKILL}\` and reads a file beside it`,
    run: async (world) => loadsPlugin(trust(await pinned(world, 'claude-code'))),
  },
  {
    id: 'claude-code',
    claim: "loads the plugin in a worktree of a trusted repository, beside the project's own skill",
    async run(world) {
      const main = trust(await pinned(world, 'claude-code', skillFiles('.claude/skills', 'project', ['own'])));
      const linked = { ...main, cwd: `${main.cwd}-linked` };
      await execute(main, 'git', ['worktree', 'add', '--detach', linked.cwd]);
      await skillmount(linked, ['place']);
      await loadsPlugin(linked);
    },
  },
  {
    id: 'claude-code',
    claim: 'loads nothing of the plugin until the workspace is trusted',
    async run(world) {
      const { told } = await askClaude(await pinned(world, 'claude-code'), []);
      assert.ok(told, 'the model was never asked');
      for (const text of [HOOK, DESCRIPTION]) assert.doesNotMatch(told, text);
    },
  },
  { id: 'claude-code', claim: 'runs no hook of a plugin that was pinned as a plain skill', run: runsNoHookOfSkill },
  ...(Object.keys(AGENTS) as AgentId[])
    .filter((id) => id !== 'claude-code')
    .map((id) => ({
      id,
      claim: "lists the plugin's skills",
      run: async (world: Place) => assert.match(await AGENTS[id].list(await pinned(world, id)), DESCRIPTION),
    })),
];

/** Call this before the network is taken away. `installed` is the folder of the agents. */
export function fetchPlugin(installed: string): void {
  const clone = join(installed, 'superpowers.git');
  if (!existsSync(clone)) step('git', ['clone', '--quiet', '--bare', `https://github.com/${SOURCE}.git`, clone]);
}

async function loadsPlugin(place: Place): Promise<void> {
  const load: Step = () => ({ name: 'Skill', input: { skill: SKILL } });
  const read: Step = (told) => {
    const folder = /Base directory for this skill: ([^\\]+)/.exec(told)?.[1];
    return { name: 'Read', input: { file_path: `${folder}/../systematic-debugging/root-cause-tracing.md` } };
  };
  const { told, results } = await askClaude(place, [load, read]);
  for (const text of [HOOK, BODY]) assert.match(told, text);
  assert.match(results[1] ?? '', /# Root Cause Tracing/);
}

/** The same folder pinned as a plugin is the control: it shows that this hook would run. */
async function runsNoHookOfSkill(world: Place): Promise<void> {
  const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'echo The hook has run' }] }] };
  await commit(
    { ...world, cwd: join(world.cwd, 'github/acme/both.git') },
    {
      ...skillFiles('.', 'project', ['both']),
      'both/.claude-plugin/plugin.json': '{"name": "both"}',
      'both/hooks/hooks.json': JSON.stringify({ hooks }),
    },
  );
  const tell = async (...flags: string[]) => {
    const project = trust(await newProject(world));
    await skillmount(project, ['add', 'acme/both', '--path', 'both', ...flags]);
    return (await askClaude(project, [])).told;
  };
  assert.match(await tell('--plugin', 'both'), /The hook has run/);
  const plain = await tell('--all');
  assert.match(plain, /The project skill called both/);
  assert.doesNotMatch(plain, /The hook has run/);
}

async function pinned(world: Place, id: AgentId, files = {}): Promise<Place> {
  const standIn = join(world.cwd, `github/${SOURCE}.git`);
  if (!existsSync(standIn)) {
    await execute(world, 'mkdir', ['-p', join(standIn, '..')]);
    await execute(world, 'cp', ['-r', join(world.cwd, 'agents/superpowers.git'), standIn]);
  }
  const project = await newProject(world, files);
  await skillmount(project, ['add', SOURCE, '--ref', COMMIT, '--plugin', 'superpowers', '--agent', id]);
  await commit(project, {});
  return project;
}

let projects = 0;

async function newProject(world: Place, files = {}): Promise<Place> {
  const project = { ...world, cwd: join(world.cwd, `plugin-project-${++projects}`) };
  await commit(project, { 'README.md': 'hello\n', ...files });
  return project;
}

/** Records what Claude Code does when the user accepts its question about the folder. */
function trust(place: Place): Place {
  const settings = { projects: { [place.cwd]: { hasTrustDialogAccepted: true } } };
  write(place.env.HOME, { '.claude.json': JSON.stringify(settings) });
  return place;
}
