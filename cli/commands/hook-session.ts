// What an agent's start hook runs. It reads and prints JSON as a SessionStart hook of Claude Code does. A failure
// becomes a message for the user, so that it never stops the agent.

import { SkillmountError, startSession } from '../../library/index.ts';
import { type Command, selfCommand } from '../command.ts';
import { printable } from '../output.ts';

/** The agent waits for its hook, so a source that stalls must not hold it up for long. */
const PATIENCE_S = 45;

export function defineSession(hook: Command): void {
  hook
    .command('session', { hidden: true })
    .requiredOption('--pid <pid>', "the agent's process", Number)
    .action(async ({ pid }: { pid: number }) => {
      const said: string[] = [];
      const reloadSkills = await start(pid, said).catch((error) => {
        const cause = error.name === 'TimeoutError' ? `placing took over ${PATIENCE_S} s` : error.message;
        const hint = error instanceof SkillmountError ? `${error.hint}; then ` : '';
        said.push(`the skills may be old or missing: ${cause}; ${hint}run: skillmount place`);
        return false;
      });
      const systemMessage = said.map((line) => `skillmount: ${printable(line)}`).join('\n') || undefined;
      console.log(
        JSON.stringify({ systemMessage, hookSpecificOutput: { hookEventName: 'SessionStart', reloadSkills } }),
      );
    });
}

async function start(pid: number, said: string[]): Promise<boolean> {
  const { json } = await import('node:stream/consumers');
  const { source } = (await json(process.stdin)) as { source?: string };
  const { placed } = await startSession({
    pid,
    resumed: source !== 'startup',
    command: selfCommand(),
    signal: AbortSignal.timeout(PATIENCE_S * 1000),
    onProgress: (event) => event.type === 'warning' && event.code !== 'waiting' && said.push(event.message),
  });
  return placed;
}
