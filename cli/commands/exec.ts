import type { Command } from 'commander';
import type { ExecOptions } from '../../sandbox/exec.ts';
import { action, type Call, examples } from '../action.ts';

interface Flags extends Pick<ExecOptions, 'base' | 'preview' | 'skillsFrom' | 'from'> {
  agent?: string[];
}

export function defineExec(program: Command): void {
  program
    .command('exec')
    .description('Place, then run a command that cannot write its skills (Linux)')
    .usage('[options] -- <command...>')
    .argument('<command...>', 'the program and its arguments')
    .option('--agent <id...>', 'as for place')
    .option('--base <ref>', 'as for place')
    .option('--preview', 'as for place')
    .option('--skills-from <dir...>', 'as for place')
    .option('--from <url>', 'as for place')
    .showHelpAfterError('hint: put -- before the command, as in: skillmount exec -- ls -l')
    .addHelpText(
      'after',
      examples('skillmount exec -- claude', 'skillmount exec --agent codex -- codex exec "fix the tests"'),
    )
    .action(action({ run }));
}

async function run({ args: command, flags, options }: Call<Flags>): Promise<void> {
  const [{ exec }, { relaySignals }] = await Promise.all([import('../../sandbox/exec.ts'), import('../relay.ts')]);
  // A signal stops the placing. Once the command has started, it is the command's to handle.
  const placing = new AbortController();
  const stop = () => placing.abort(options.signal.reason);
  options.signal.throwIfAborted();
  options.signal.addEventListener('abort', stop);
  const onStart = (pid: number) => {
    options.signal.removeEventListener('abort', stop);
    relaySignals(pid);
  };
  const { exitCode } = await exec({
    ...options,
    ...flags,
    agents: flags.agent,
    command,
    signal: placing.signal,
    onStart,
  });
  process.exitCode = exitCode;
}
