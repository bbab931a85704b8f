import { doctor } from '../../library/index.ts';
import type { Command } from '../command.ts';
import { table } from '../output.ts';

const LEVELS = { ok: 'ok', warning: 'warning', failure: 'FAILED' };

export function defineDoctor(program: Command): void {
  program
    .command('doctor')
    .description('Check git, the cache, the share, the mount and every placed worktree')
    .examples('skillmount doctor', "skillmount doctor --json | jq '.findings[] | select(.hint)'")
    .runs({
      run: doctor,
      describe: ({ findings }) =>
        table(
          findings.flatMap(({ check, level, message, hint }) => [
            [check, LEVELS[level], message],
            ...(hint ? [['', '', `hint: ${hint}`]] : []),
          ]),
        ),
      failed: ({ ok }) => !ok,
    });
}
