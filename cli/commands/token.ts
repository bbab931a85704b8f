import type { Command } from 'commander';
import { action, type Call, examples } from '../action.ts';

interface Flags {
  set?: string;
  rotate?: boolean;
}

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
        async run({ flags, options }: Call<Flags>) {
          const { token } = await import('../../library/token.ts');
          return token({ ...options, ...flags });
        },
        describe: ({ token }) => [token],
      }),
    );
}
