import { json } from 'node:stream/consumers';
import * as z from 'zod';
import { type Options, withContext } from '../support/context.ts';
import { hasCode, SkillmountError, unless } from '../support/error.ts';
import { checkLimit, measured } from '../support/limits.ts';
import { shellCommand } from '../support/text.ts';
import { normalizeName } from './skills/name.ts';
import { parseSource, redact } from './source/grammar.ts';

export interface Hit {
  name: string;
  source: string;
  installs: number | null;
  /** The command that pins it. Null if its source is not a git repository. */
  command: string | null;
}

const replySchema = z.object({
  skills: z.array(z.object({ name: z.string(), source: z.string().nullish(), installs: z.number().nullish() })),
});

/** Searches the skills.sh directory, or the one at `$SKILLS_API_URL`. */
export function find(options: Options & { query: string }): Promise<{ skills: Hit[] }> {
  return withContext(options, async ({ env, signal, timeout }) => {
    const origin = (env.SKILLS_API_URL || 'https://skills.sh').replace(/\/+$/, '');
    const failed = (cause: string) =>
      new SkillmountError(
        'unreachable',
        redact(`the search at ${origin} failed: ${cause}`),
        'try again later; skillmount add <source> --list needs no search',
      );
    const deadline = AbortSignal.timeout(timeout);
    let body: unknown;
    try {
      const query = new URLSearchParams({ q: options.query, limit: '20' });
      const response = await fetch(`${origin}/api/search?${query}`, {
        signal: AbortSignal.any(signal ? [signal, deadline] : [deadline]),
      });
      if (!response.ok) throw new Error(`it answered with status ${response.status}`);
      const check = (size: number) =>
        checkLimit('searchBytes', size, redact(`the answer from ${origin}`), 'check the address');
      body = await json(measured(response.body ?? [], check));
    } catch (error) {
      if (hasCode(error, 'limit')) throw error;
      if (deadline.aborted) throw failed(`it timed out after ${timeout / 1000} s`);
      const { message, cause } = error as Error;
      throw failed(
        error instanceof SyntaxError ? 'its reply is not JSON' : cause instanceof Error ? cause.message : message,
      );
    }
    const reply = replySchema.safeParse(body);
    if (!reply.success) throw failed('its reply is not a list of skills');
    return {
      skills: reply.data.skills.map(({ name, source, installs }) => ({
        name,
        source: source ?? '',
        installs: installs ?? null,
        command: commandFor(source ?? '', name),
      })),
    };
  });
}

/** The directory is not trusted: its words become a command only as a remote source and a name, both quoted. */
function commandFor(source: string, name: string): string | null {
  const spec = unless(['usage'], () => parseSource(source));
  return spec?.url && normalizeName(name)
    ? shellCommand(['skillmount', 'add', spec.source, '--skill', normalizeName(name)])
    : null;
}
