// `exec` stands between a shell or supervisor and the command, and neither should be able to tell.
import { ignoring, statusOf } from '../library/plumbing.ts';

/** Passes the signals that this process gets on to the process `pid`. */
export function relaySignals(pid: number): void {
  const send = (signal: NodeJS.Signals) => ignoring(['ESRCH'], () => process.kill(pid, signal));
  for (const signal of ['SIGTERM', 'SIGHUP', 'SIGUSR1', 'SIGUSR2'] as const) process.on(signal, () => send(signal));
  // The terminal has sent these to the command itself, and to an agent a second Ctrl-C means "quit".
  for (const signal of ['SIGINT', 'SIGQUIT'] as const)
    process.on(signal, () => stateOf(pid).foreground || send(signal));
  // Some programs read Ctrl-Z as a key and stop only themselves. The shell is waiting for this process to stop.
  const followStop = () => {
    const { stopped, foreground } = stateOf(pid);
    if (stopped && foreground && stateOf(process.pid).foreground) process.kill(0, 'SIGTSTP');
  };
  setInterval(followStop, 200).unref();
}

function stateOf(pid: number): { stopped: boolean; foreground: boolean } {
  const [state, , group, , , terminalGroup] = statusOf(pid) ?? [];
  return { stopped: state === 'T', foreground: group === terminalGroup };
}
