// The hooks by which Claude Code and pi run `skillmount hook session` when they start. Each names this machine's paths,
// and does nothing where those lead nowhere, as in a container.

import { isAbsolute, join } from 'node:path';
import type { Worktree } from '../../resolver/repository.ts';
import type { Context } from '../../support/context.ts';
import { pathVariables } from '../../support/env.ts';
import { lstatIfExists, readIfExists, removeTree } from '../../support/files.ts';
import { type CommandOptions, commandOf } from '../../support/programs.ts';
import { shellCommand, shellQuote } from '../../support/text.ts';
import { makeRealFolder, replaceFile } from '../../support/write.ts';
import { stateFolder } from '../records/files.ts';

/** A shell line. Copilot CLI runs Claude Code's hooks too, but after it has loaded the skills, so it is turned away. */
export function claudeHook(context: Context, options: CommandOptions): string {
  const command = commandOf(options);
  const isThere = command.filter(isAbsolute).map((path) => `[ -r ${shellQuote(path)} ]`);
  const variables = Object.entries(keptVariables(context)).map(([name, value]) => `${name}=${shellQuote(value)} `);
  return [
    '[ -n "$CLAUDECODE" ] || exit 0',
    `if ${isThere.join(' && ') || 'true'}; then set -- ${shellCommand(command)}`,
    'elif command -v skillmount >/dev/null; then set -- skillmount',
    'else exit 0; fi',
    `${variables.join('')}"$@" hook session --pid "\${CLAUDE_PID:-$PPID}"`,
  ].join('; ');
}

/** pi has listed the skills by the time that it runs an extension, so this one hands it the folder again. */
export function piExtension(context: Context, options: CommandOptions): string {
  return `// Written by skillmount place, and removed by skillmount unplace.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';

const command = ${JSON.stringify(commandOf(options))};
const variables = ${JSON.stringify(keptVariables(context))};

export default function (pi) {
  pi.on('session_start', ({ reason }, { cwd, hasUI, sessionManager, ui }) => {
    if (reason !== 'startup') return;
    const [program, ...args] = command.filter(isAbsolute).every(existsSync) ? command : ['skillmount'];
    const isResumed = sessionManager.getEntries().some(({ type }) => type === 'message');
    const { status, stdout } = spawnSync(program, [...args, 'hook', 'session', '--pid', String(process.pid)], {
      cwd,
      env: { ...process.env, ...variables },
      input: JSON.stringify({ source: isResumed ? 'resume' : 'startup' }),
    });
    const message = status === 0 && JSON.parse(stdout).systemMessage;
    if (message) hasUI ? ui.notify(message, 'warning') : console.error(message);
  });
  pi.on('resources_discover', ({ cwd }) => ({ skillPaths: [join(cwd, '.pi/skills')].filter(existsSync) }));
}
`;
}

/** The extension lies behind a link to a folder, which linters do not follow. */
export function extensionFolder(worktree: Worktree): string {
  return join(stateFolder(worktree), 'pi-extension');
}

export function readExtension(worktree: Worktree): string | undefined {
  const file = join(extensionFolder(worktree), 'index.ts');
  return lstatIfExists(file)?.isFile() ? readIfExists(file)?.toString() : undefined;
}

/** With no text, removes the extension. */
export function writeExtension(worktree: Worktree, text: string | undefined): void {
  const folder = extensionFolder(worktree);
  if (text === undefined) return void removeTree(folder);
  makeRealFolder(folder);
  replaceFile(join(folder, 'index.ts'), text);
}

function keptVariables({ env, home }: Context): Record<string, string> {
  return { SKILLMOUNT_HOME: home, ...pathVariables(env, ['SKILLMOUNT_MOUNT_POINT', 'XDG_CONFIG_HOME']) };
}
