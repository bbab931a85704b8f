import { exec } from '../../library/index.ts';
import type { Command, Given } from '../command.ts';
import { withPlaceFlags } from '../placing.ts';
import { relaySignals } from '../relay.ts';

export function defineExec(program: Command): void {
  withPlaceFlags(program.command('exec'))
    .description('Place, then run a command that cannot write its skills (Linux)')
    .usage('[options] -- <command...>')
    .argument('<command...>', 'the program and its arguments')
    .showHelpAfterError('hint: put -- before the command, as in: skillmount exec -- ls -l')
    .examples('skillmount exec -- claude', 'skillmount exec --agent codex -- codex exec "fix the tests"')
    .runs({ run });
}

async function run(options: Given<object>, command: string[]): Promise<void> {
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
    selfCommand: options.command,
    command,
    signal: placing.signal,
    onStart,
  });
  process.exitCode = exitCode;
}
