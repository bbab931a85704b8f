// The pins that `update` did not move, and why. The command prints these lines, and the update action quotes them.
import type { HeldBack, Update } from '../library/index.ts';
import { revealed, short, summary } from './output.ts';

export function describeStaying({ conflicts, held, gone }: Update): string[] {
  return [
    ...conflicts.map(
      ({ name, files }) =>
        `${name} keeps its pin: its patch conflicts in ${summary(files.join(', '))}; to resolve that: skillmount patch ${name} --merge`,
    ),
    ...held.map(describeHeld),
    ...gone.map(
      ({ name, source }) => `${name} is gone from ${source}, and keeps its pin; to drop it: skillmount remove ${name}`,
    ),
  ].map(revealed);
}

function describeHeld({ names, source, version, until }: HeldBack): string {
  const subject = `${summary(names.join(', '))}: minimum_age holds back`;
  if (!version || !until)
    return `${subject} a change in ${source}, which gives no dates; to take it, pass --minimum-age 0`;
  return `${subject} ${source} ${version.replace(/^[0-9a-f]{40,}$/, short)} until ${until.replace(/\.\d+/, '')}`;
}
