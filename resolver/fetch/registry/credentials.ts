// Finds what `docker login` or `podman login` saved for a registry.
import { join } from 'node:path';
import { z } from 'zod';
import type { Context } from '../../../support/context.ts';
import { type Env, userHome, xdgFolder } from '../../../support/env.ts';
import { ignoring, SkillmountError } from '../../../support/error.ts';
import { readIfExists } from '../../../support/files.ts';
import { findProgram } from '../../../support/programs.ts';
import { run } from '../../../support/run.ts';
import { parseJson } from '../../../support/shape.ts';
import { decode } from '../../../support/text.ts';
import { canonicalHost, DOCKER_HUB, type RegistryAddress } from './address.ts';

export interface Credentials {
  /** The file or program that gave them, for messages. */
  origin: string;
  /** `user:password` in base64. */
  basic?: string;
  /** An OAuth refresh token, which Docker calls an identity token. */
  refreshToken?: string;
}

const text = z.string().optional();
const AuthFile = z.object({
  auths: z.record(z.string(), z.object({ auth: text, username: text, password: text, identitytoken: text })).nullish(),
  credHelpers: z.record(z.string(), z.string()).nullish(),
  credsStore: text,
});
type AuthFile = z.infer<typeof AuthFile>;
const HelperReply = z.object({ Username: z.string(), Secret: z.string() });

/** The first file that has something for the registry counts. */
export async function findCredentials(context: Context, address: RegistryAddress): Promise<Credentials | undefined> {
  for (const file of authFiles(context.env)) {
    const saved = readAuthFile(file);
    if (!saved) continue;
    const helper = entryFor(saved.credHelpers, address) ?? saved.credsStore;
    const found = (helper && (await askHelper(context, helper, address))) || fromFile(file, saved, address);
    if (found) return found;
  }
  return undefined;
}

function authFiles(env: Env): string[] {
  const { REGISTRY_AUTH_FILE: named, DOCKER_CONFIG: docker, XDG_RUNTIME_DIR: runtime } = env;
  return [
    ...(named ? [named] : []),
    join(docker || join(userHome(env), '.docker'), 'config.json'),
    runtime ? join(runtime, 'containers/auth.json') : `/run/containers/${process.getuid?.()}/auth.json`,
    join(xdgFolder(env, 'CONFIG'), 'containers/auth.json'),
  ];
}

function readAuthFile(file: string): AuthFile | undefined {
  const content = decode(ignoring(['EACCES'], () => readIfExists(file)) ?? Buffer.alloc(0)).trim();
  if (!content) return undefined;
  const { data } = AuthFile.safeParse(parseJson(content));
  if (data) return data;
  throw new SkillmountError(
    'invalid-file',
    `${file} is not a valid file of registry credentials`,
    'correct its JSON, or remove it and log in again',
  );
}

function fromFile(origin: string, { auths }: AuthFile, address: RegistryAddress): Credentials | undefined {
  const { auth, username, password, identitytoken } = entryFor(auths, address) ?? {};
  // Decoded and encoded again, so that line breaks in the file never reach a header.
  const login = auth ? Buffer.from(auth, 'base64') : username && Buffer.from(`${username}:${password ?? ''}`);
  if (identitytoken) return { origin, refreshToken: identitytoken };
  return login ? { origin, basic: login.toString('base64') } : undefined;
}

/** Docker's keys are hosts or URLs. Podman's may go on with a namespace, and the longest that matches counts. */
function entryFor<T>(entries: Record<string, T> | null | undefined, address: RegistryAddress): T | undefined {
  const wanted = `${address.host}/${address.repository}/`;
  const scopeOf = (key: string) => `${key.replace(/^https?:\/\/([^/]*).*/, '$1').replace(/^[^/]*/, canonicalHost)}/`;
  return Object.entries(entries ?? {})
    .filter(([key]) => wanted.startsWith(scopeOf(key)))
    .sort(([a], [b]) => scopeOf(b).length - scopeOf(a).length)[0]?.[1];
}

/** A helper that is missing or fails is a warning, since the registry may let anybody read. */
async function askHelper(context: Context, name: string, { host }: RegistryAddress): Promise<Credentials | undefined> {
  const { env, signal, timeout: idleTimeout } = context;
  const origin = `docker-credential-${name}`;
  const program = /^[\w.-]+$/.test(name) && findProgram(origin, env);
  const input = host === DOCKER_HUB ? 'https://index.docker.io/v1/' : host;
  const result = program ? await run(program, ['get'], { env, signal, input, idleTimeout }) : undefined;
  const { data } = HelperReply.safeParse(result?.status === 0 && parseJson(result.stdout));
  if (data?.Username === '<token>') return { origin, refreshToken: data.Secret };
  if (data?.Secret) return { origin, basic: Buffer.from(`${data.Username}:${data.Secret}`).toString('base64') };
  if (!data && !result?.stdout.includes('credentials not found')) {
    const problem = result ? `failed; to see why, run: echo ${input} | ${origin} get` : 'is not on PATH';
    context.warn('share', `the credential helper ${origin} ${problem}`);
  }
  return undefined;
}
