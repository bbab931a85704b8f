import type { Command } from 'commander';
import { token } from '../../library/index.ts';
import { action, examples } from '../action.ts';

export function defineToken(program: Command): void {
  program
    .command('token')
    .description("Print the share's token")
    .option('--set <digest>', 'a token that shows this set and nothing else')
    .option('--rotate', 'replace the token, and with it every set token')
    .addHelpText(
      'after',
      examples(
        'skillmount token',
        'skillmount token --set "$(skillmount place --json | jq -r .set)"',
        'skillmount token --rotate',
      ),
    )
    .action(
      action({
        run: token,
        describe: ({ token }) => [token],
      }),
    );
}
