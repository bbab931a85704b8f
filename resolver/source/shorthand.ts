// What `owner/repo` means when a user types it, as for the `skills` CLI. In a manifest or a lock it is always that very
// repository on github.com, so whatever else it stands for here is spelt out before it is stored.

import type { Env } from '../../support/env.ts';
import { SkillmountError } from '../../support/error.ts';
import { didYouMean, shellQuote } from '../../support/text.ts';
import { parseSource, type SourceSpec } from './grammar.ts';

const ALIASES = new Map([
  ['coinbase/agentWallet', 'coinbase/agentic-wallet-skills'],
  ['vercel-labs/vercel-skills', 'vercel-labs/agent-skills'],
]);
const REPOSITORY = /^\w[\w-]*\/[^/:]+$/;

/**
 * A source that the project has already keeps its meaning, so that `add` can take another of its skills. The project's
 * entries are asked for only where the text could mean two repositories.
 */
export async function parseTyped(
  env: Env,
  typed: string,
  entries: () => Promise<readonly { source: string }[]>,
): Promise<SourceSpec> {
  const spec = parseSource(typed);
  // `github.com/owner/repo` and a page of skills.sh are stored as `owner/repo` too, but they name their host.
  const isShorthand = spec.kind === 'git' && REPOSITORY.test(spec.source) && /^(github:)?[\w-]+\//.test(typed);
  const isAmbiguous = isShorthand && (enterpriseHost(env) || ALIASES.has(spec.source));
  if (!isAmbiguous || (await entries()).some(({ source }) => source === spec.source)) return spec;
  const [host, repository] = [enterpriseHost(env), ALIASES.get(spec.source) ?? spec.source];
  if (host && !/^\w[\w.-]*(:\d+)?$/.test(host))
    throw new SkillmountError(
      'usage',
      'GH_HOST is not a host',
      'set it to a name such as github.example.com, or unset it',
    );
  const url = `https://${host ?? 'github.com'}/${repository}.git`;
  return { ...spec, source: host ? url : repository, url };
}

/** How to type a stored source so that it keeps its meaning. */
export function asTyped(env: Env, source: string): string {
  return REPOSITORY.test(source) && enterpriseHost(env) ? `github.com/${source}` : source;
}

/** The hint for a name that is not among those that a source has. */
export function listHint(env: Env, source: string, written: string, known: readonly { name: string }[]): string {
  const names = known.map(({ name }) => name);
  return `${didYouMean(written, names)}skillmount add ${shellQuote(asTyped(env, source))} --list shows what it has`;
}

function enterpriseHost(env: Env): string | undefined {
  const host = env.GH_HOST?.trim().toLowerCase();
  return host && host !== 'github.com' ? host : undefined;
}
