import type { Command } from 'commander';
import { doctor } from '../../library/index.ts';
import { action, examples } from '../action.ts';
import { table } from '../output.ts';

const LEVELS = { ok: 'ok', warning: 'warning', failure: 'FAILED' };

export function defineDoctor(program: Command): void {
  program
    .command('doctor')
    .description('Check git, the cache, the share, the mount and every placed worktree')
    .addHelpText('after', examples('skillmount doctor', "skillmount doctor --json | jq '.findings[] | select(.hint)'"))
    .action(
      action({
        run: doctor,
        describe: ({ findings }) =>
          table(
            findings.flatMap(({ check, level, message, hint }) => [
              [check, LEVELS[level], message],
              ...(hint ? [['', '', `hint: ${hint}`]] : []),
            ]),
          ),
        failed: ({ ok }) => !ok,
      }),
    );
}
