// Skills in the user's home that an agent would load in place of a placed one, or beside it under the same name.

import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isBytecode, isLitter } from '../cache/litter.ts';
import { setPath } from '../machine/mount/mount-point.ts';
import type { Context } from '../support/context.ts';
import { type Env, userHome, xdgFolder } from '../support/env.ts';
import { ignoring, MISSING } from '../support/error.ts';
import { listIfExists, readIfExists, slashed } from '../support/files.ts';
import { decode } from '../support/text.ts';
import type { Problem } from './checks.ts';
import type { PlacementRecord } from './records/format.ts';

const UNREADABLE = [...MISSING, 'EACCES', 'ELOOP', 'EISDIR'];
/** A parser would slow every placement down, and a skill's name is one plain word. */
const NAME = /^---\s*\n(?:(?!---).*\r?\n)*?name:[ \t]*["']?([^\s"']+)/;

export function checkShadows(context: Context, record: PlacementRecord): Problem[] {
  return findShadows(context, record).map(({ name, path, agent }) => ({
    check: 'shadow',
    message: `${path} differs from the placed skill ${name}, and ${agent} may load it instead`,
    hint: 'remove or rename it, or start the agent with skillmount exec, which hides it',
  }));
}

/** Gives the name of each such skill, its folder in the user's home, and an agent that would load it. */
export function findShadows(context: Context, { agents = [], set, skills }: PlacementRecord) {
  if (!set) return [];
  const placed = new Set(skills.map(({ name }) => name));
  const folders = new Map(
    agents.flatMap((agent) => globalFolders(agent, context.env).map((folder) => [folder, agent])),
  );
  return [...folders].flatMap(([folder, agent]) =>
    (ignoring(UNREADABLE, () => listIfExists(folder)) ?? []).flatMap((child) => {
      const path = join(folder, child);
      const text = read(join(path, 'SKILL.md'));
      const name = text && [child, NAME.exec(decode(text))?.[1] ?? child].find((each) => placed.has(each));
      return name && !holdsAllOf(path, join(setPath(context, set), name)) ? { name, path, agent } : [];
    }),
  );
}

/** pi, Gemini CLI and Copilot CLI always prefer the project's skill. */
function globalFolders(agent: string, env: Env): string[] {
  const inHome = (name: string) => join(userHome(env), name);
  const homes: Record<string, string[]> = {
    'claude-code': [env.CLAUDE_CONFIG_DIR || inHome('.claude')],
    codex: [inHome('.agents'), env.CODEX_HOME || inHome('.codex')],
    opencode: [join(xdgFolder(env, 'CONFIG'), 'opencode'), inHome('.agents'), inHome('.claude')],
  };
  return (homes[agent] ?? []).map((home) => join(home, 'skills'));
}

/** An installer may leave files of its own in a copy, and Finder or Python in the original. They change nothing. */
function holdsAllOf(copy: string, original: string): boolean {
  return readdirSync(original).every((name) => {
    const [theirs, ours] = [join(copy, name), join(original, name)];
    if (isLitter(ours) || isBytecode(slashed(ours))) return true;
    return statSync(ours).isDirectory() ? holdsAllOf(theirs, ours) : read(theirs)?.equals(read(ours) as Buffer);
  });
}

function read(file: string): Buffer | undefined {
  return ignoring(UNREADABLE, () => readIfExists(file));
}
