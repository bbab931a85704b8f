import { json } from 'node:stream/consumers';
import * as z from 'zod';
import type { Context, Options } from '../support/context.ts';
import { ignoring, SkillmountError } from '../support/error.ts';
import { redact, shellCommand } from '../support/text.ts';
import { normalizeName } from './skills/name.ts';
import { isLocal, parseSource } from './source/grammar.ts';
import { asTyped } from './source/shorthand.ts';

export interface Hit {
  name: string;
  source: string;
  installs: number | null;
  /** The command that pins it. Null if its source is not a remote one that can be added. */
  command: string | null;
}

const replySchema = z.object({
  skills: z.array(z.object({ name: z.string(), source: z.string().nullish(), installs: z.number().nullish() })),
});

export async function find(context: Context, options: Options & { query: string }): Promise<{ skills: Hit[] }> {
  const { env, timeout } = context;
  const { request } = await import('../support/http.ts');
  const origin = (env.SKILLS_API_URL || 'https://skills.sh').replace(/\/+$/, '');
  const failed = (cause: string) =>
    new SkillmountError(
      'unreachable',
      redact(`the search at ${origin} failed: ${cause}`),
      'try again later; skillmount add <source> --list needs no search',
    );
  if (!/^https?:$/.test(URL.parse(origin)?.protocol ?? '')) throw failed('SKILLS_API_URL is not an http or https URL');
  // The reply is small, so the timeout is for all of it.
  const deadline = AbortSignal.timeout(timeout);
  const signal = AbortSignal.any(context.signal ? [context.signal, deadline] : [deadline]);
  const url = `${origin}/api/search?${new URLSearchParams({ q: options.query, limit: '20' })}`;
  const search = { url, limit: 'searchBytes', fail: ({ message }: Error) => failed(message) } as const;
  const { status, body } = await request({ ...context, signal }, search, async ({ status, body }) => ({
    status,
    body: status === 200 && (await json(body)),
  })).catch((error) => {
    if (deadline.aborted) throw failed(`it timed out after ${timeout / 1000} s`);
    throw error instanceof SyntaxError ? failed('its reply is not JSON') : error;
  });
  if (status !== 200) throw failed(`it answered with status ${status}`);
  const reply = replySchema.safeParse(body);
  if (!reply.success) throw failed('its reply is not a list of skills');
  return {
    skills: reply.data.skills.map(({ name, source, installs }) => ({
      name,
      source: source ?? '',
      installs: installs ?? null,
      command: commandFor(context, source ?? '', name),
    })),
  };
}

/** The directory is not trusted: its words become a command only as a remote source and a name, both quoted. */
function commandFor({ env }: Context, source: string, name: string): string | null {
  const spec = ignoring(['usage'], () => parseSource(source));
  return spec && !isLocal(spec) && normalizeName(name)
    ? shellCommand(['skillmount', 'add', asTyped(env, spec.source), '--skill', normalizeName(name)])
    : null;
}
