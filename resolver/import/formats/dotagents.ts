// agents.toml and agents.lock, of https://github.com/getsentry/dotagents. Many projects do not commit the lock.
import { parse, TomlError } from 'smol-toml';
import * as z from 'zod';
import { SkillmountError } from '../../../support/error.ts';
import { checkLimit } from '../../../support/limits.ts';
import { decode } from '../../../support/text.ts';
import { text } from '../../../support/yaml-file.ts';
import { COMMIT } from '../../source/grammar.ts';
import { type Entry, type ForeignLock, readItem } from './lock.ts';

const AGENTS = new Map([
  ['claude', 'claude-code'],
  ['codex', 'codex'],
  ['cursor', 'cursor'],
  ['opencode', 'opencode'],
  ['pi', 'pi'],
  ['vscode', 'github-copilot'],
]);
/** A repository on GitHub or GitLab, by its URL or its short name, and the ref after its `@`. */
const HOSTED = /^(?:@?([^:@]+)|((?:https?:\/\/|git@)git(?:hub|lab)\.com[/:][^@]+))(?:@(.+))?$/;

const maybe = text.optional();
const commit = z.string().regex(COMMIT).optional();
const declaredSchema = z.object({
  name: text,
  source: text,
  ref: maybe,
  path: maybe,
  exclude: z.array(text).optional(),
});
const lockedSchema = z.object({
  source: text,
  resolved_url: maybe,
  resolved_path: z.string().optional(),
  resolved_ref: maybe,
  resolved_commit: commit,
  /** What earlier releases called the commit. */
  commit,
});
const manifestSchema = z.looseObject({
  defaultRepositorySource: maybe,
  agents: z.array(text).default([]),
  skills: z.array(z.looseObject({})).default([]),
});
const lockSchema = z.object({ skills: z.record(text, z.looseObject({})).default({}) });

interface Saved {
  file: string;
  bytes: Buffer;
}

export function readDotagents(manifestFile: Saved | undefined, lockFile: Saved | undefined): ForeignLock {
  const manifest = readToml(manifestFile, manifestSchema);
  const locked = Object.entries(readToml(lockFile, lockSchema).skills);
  const from = (source: string) => sourceOfText(source, manifest.defaultRepositorySource);
  const asLocked = ([name, item]: (typeof locked)[number]) =>
    readItem(name, item, lockedSchema, ({ source, resolved_url: url, resolved_path: path, ...rest }) => ({
      ...from(source),
      // Only a repository has a path. Its URL is used, since the manifest, which has the default host, may be absent.
      ...(url && path !== undefined && !url.startsWith('https://github.com/') && { source: url, type: 'git' }),
      ...(rest.resolved_ref && { ref: rest.resolved_ref }),
      name,
      commit: rest.resolved_commit ?? rest.commit,
      paths: path === undefined ? [] : [path || '.'],
    }));

  // The manifest says what is wanted, and the lock what was found for it.
  const named = new Set(manifest.skills.map(({ name }) => name));
  const declared = manifest.skills.flatMap((item) =>
    readItem(String(item.name ?? 'a skill'), item, declaredSchema, ({ name, source, ref, path, exclude = [] }) => {
      const isMeant = (one: string) => (name === '*' ? !named.has(one) && !exclude.includes(one) : one === name);
      const found = locked.filter(([one, was]) => isMeant(one) && was.source === source);
      if (found.length > 0) return found.flatMap(asLocked);
      const which = name === '*' ? { exclude: [...exclude, ...[...named].map(String)] } : { name };
      return { ...from(source), ...(ref && { ref }), ...which, paths: path ? [path] : [] };
    }),
  );
  return {
    files: [manifestFile, lockFile].flatMap((saved) => saved?.file ?? []),
    entries: manifestFile ? declared : locked.flatMap(asLocked),
    // dotagents always installs into .agents/skills.
    agents: [...manifest.agents.flatMap((id) => AGENTS.get(id) ?? []), 'universal'],
    hasMore: ['mcp', 'hooks', 'subagents', 'plugins'].some((key) => [manifest[key] ?? []].flat().length > 0),
  };
}

function sourceOfText(source: string, defaultHost = 'github'): Entry {
  if (source.startsWith('path:')) return { source: `./${source.slice('path:'.length)}` };
  if (source.startsWith('git:')) return { source: source.slice('git:'.length), type: 'git' };
  const [, short, url, ref] = HOSTED.exec(source) ?? [];
  if (short) return { source: `${defaultHost}:${short}`, ref };
  return url ? { source: url, ref } : { source, type: 'site' };
}

function readToml<T>(saved: Saved | undefined, schema: z.ZodType<T>): T {
  const refuse = (problem: string) => new SkillmountError('invalid-file', `${saved?.file}${problem}`, 'correct it');
  checkLimit('projectFileBytes', saved?.bytes.length ?? 0, saved?.file ?? '');
  try {
    const { data, error } = schema.safeParse(parse(saved ? decode(saved.bytes) : ''), { jitless: true });
    if (error) throw refuse(`: ${error.issues[0]?.path.join('.')} is not as dotagents writes it`);
    return data;
  } catch (cause) {
    if (!(cause instanceof TomlError)) throw cause;
    throw refuse(`:${cause.line}: ${cause.message.split('\n')[0]}`);
  }
}
