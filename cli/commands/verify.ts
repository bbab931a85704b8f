import { type Verified, verify } from '../../library/index.ts';
import { count } from '../../library/plumbing.ts';
import type { Command } from '../command.ts';
import { table } from '../output.ts';

export function defineVerify(program: Command): void {
  program
    .command('verify')
    .description('Re-hash the cache, and check that manifest and lock agree')
    .option('--repair', 'mend what is damaged, fetching it again if need be')
    .examples('skillmount verify', 'skillmount verify --repair')
    .runs({
      run: verify,
      describe,
      failed: ({ ok }) => !ok,
    });
}

function describe({ ok, checked, damage, lost, disagreements }: Verified): string[] {
  const mend =
    lost.length > 0
      ? 'once their sources can be reached, run skillmount place or fetch in the projects that pin them'
      : 'run: skillmount verify --repair';
  return [
    ...table(
      damage.map(({ kind, path, repaired }) => [
        kind === 'mode' ? 'wrong mode' : kind,
        path,
        repaired ? 'repaired' : '',
      ]),
    ),
    ...lost.map((digest) => `${digest} could not be fetched again, and was set aside`),
    ...(damage.some(({ repaired }) => !repaired) ? [`hint: ${mend}`] : []),
    ...disagreements.map(({ name = '', message }) => `${message}; run: skillmount update ${name}`.trim()),
    `checked ${count(checked.skills, 'skill')} and ${count(checked.sets, 'set')}${ok ? ': all intact' : ''}`,
  ];
}
