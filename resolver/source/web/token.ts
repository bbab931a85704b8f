import type { Context } from '../../../support/context.ts';

/** The token that the user has given for a private site's host: in SKILLMOUNT_SITE_TOKENS, or else in the settings. */
export function tokenFor({ env, settings }: Context, { host }: URL): string | undefined {
  const given = Array.from(env.SKILLMOUNT_SITE_TOKENS?.matchAll(/([^\s,=]+)=([^\s,]+)/g) ?? [], (match) =>
    match.slice(1),
  );
  return [...given, ...Object.entries(settings.site_tokens ?? {})].find(([name]) => name?.toLowerCase() === host)?.[1];
}
