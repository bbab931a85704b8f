import { Option } from 'commander';
import { listTokens, revokeToken, type TokenInfo, token } from '../../library/index.ts';
import type { Command, Given } from '../command.ts';
import { table } from '../output.ts';

type Flags = { list?: boolean; revoke?: string };
type Result = { token: string } | { tokens: TokenInfo[] } | TokenInfo;

const MAKING = ['name', 'source', 'set', 'ttl', 'rotate'];

export function defineToken(program: Command): void {
  program
    .command('token')
    .description("Print the share's token, or make, list and revoke named ones")
    .option('--name <name>', "make a named token; the share's log says what it got")
    .option('--source <prefix...>', 'it shows only skills from these sources, such as github.com/acme')
    .option('--set <digest>', 'a token that shows this set and nothing else')
    .option('--ttl <duration>', 'how long a named token lasts (default: 90d)')
    .addOption(new Option('--list', 'list the named tokens that are in force').conflicts([...MAKING, 'revoke']))
    .addOption(new Option('--revoke <name>', 'end a named token at once').conflicts(MAKING))
    .option('--rotate', "replace the share's token, which ends every other token too")
    .examples(
      'skillmount token',
      'skillmount token --name ci --source github.com/acme --ttl 30d',
      'skillmount token --set "$(skillmount place --json | jq -r .set)"',
      'skillmount token --revoke ci',
    )
    .runs({ run, describe });
}

function run({ list, revoke, ...options }: Given<Flags>): Promise<Result> {
  if (list) return listTokens(options);
  return revoke === undefined ? token(options) : revokeToken({ ...options, name: revoke });
}

function describe(result: Result): string[] {
  if ('token' in result) return [result.token];
  if (!('tokens' in result)) return [`Revoked ${result.name}`];
  const rows = result.tokens.map(({ name, sources, set, expires }) => [
    name,
    sources?.join(' ') ?? set ?? 'everything',
    `until ${expires.slice(0, 16).replace('T', ' ')} UTC`,
  ]);
  return rows.length > 0 ? table(rows) : ['There are no named tokens'];
}
