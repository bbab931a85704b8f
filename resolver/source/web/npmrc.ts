// Which registry a package comes from, and with what credentials, as npm's settings say.
import { join } from 'node:path';
import { parse } from 'ini';
import { type Env, expandTilde, userHome } from '../../../support/env.ts';
import { readIfExists } from '../../../support/files.ts';
import { decode } from '../../../support/text.ts';
import type { Workplace } from '../spec.ts';
import type { Access } from './download.ts';

type Config = Record<string, string | undefined>;

const PUBLIC_REGISTRY = 'https://registry.npmjs.org/';
const VARIABLE = /\$\{([^}?]+)\??\}/g;

export function registryFor({ context, location }: Workplace, name: string): { url: string; access: Access } {
  const config = readConfig(context.env, location.worktree?.root);
  const url = (config[`${name.split('/')[0]}:registry`] || config.registry || PUBLIC_REGISTRY).replace(/\/*$/, '/');
  const registry = URL.parse(url)?.origin;
  const access: Access = {
    context,
    registry,
    // npm also sends the registry's credentials for a tarball that is elsewhere on the same host.
    authorization: (target) =>
      target.origin === registry
        ? (authorizationFor(config, target) ?? authorizationFor(config, new URL(url)))
        : undefined,
    hint: "a private package needs a token in your own .npmrc, as npm login writes it; variables in a project's .npmrc are not expanded",
    trust: config.cafile && readIfExists(expandTilde(config.cafile, context.env))?.toString(),
  };
  return { url, access };
}

/** The environment outranks the project's file, which outranks the user's. */
function readConfig(env: Env, project: string | undefined): Config {
  const given: Config = Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => {
      const [, key] = /^npm_config_(.+)/i.exec(name) ?? [];
      return key && value ? [[key.startsWith('//') ? key : key.toLowerCase(), value]] : [];
    }),
  );
  const read = (file: string | undefined) =>
    Object.entries(parse(decode((file && readIfExists(file)) || Buffer.alloc(0)))).map((pair) => pair.map(String));
  const own = [given.globalconfig, given.userconfig ?? join(userHome(env), '.npmrc')]
    .flatMap(read)
    .map((pair) => pair.map((text) => text.replace(VARIABLE, (_, name) => env[name] ?? '')));
  // A git hook may run `place` on a stranger's branch, whose .npmrc must not send the user's variables to its own host.
  const shared = read(project && join(project, '.npmrc')).filter(
    ([key, value]) => key !== 'cafile' && !`${key}${value}`.includes('${'),
  );
  return { ...Object.fromEntries([...own, ...shared]), ...given };
}

/** Credentials are set for `//host/path/`, and the longest path that the URL is under wins. */
function authorizationFor(config: Config, { host, pathname }: URL): string | undefined {
  for (let key = `//${host}${pathname}`; key.length > 2; key = key.replace(/([^/]+|\/)$/, '')) {
    const [token, auth, user, password] = ['_authToken', '_auth', 'username', '_password'].map(
      (name) => config[`${key}:${name}`],
    );
    if (token) return `Bearer ${token}`;
    if (auth) return `Basic ${auth}`;
    if (user && password)
      return `Basic ${Buffer.from(`${user}:${Buffer.from(password, 'base64')}`).toString('base64')}`;
  }
  return undefined;
}
