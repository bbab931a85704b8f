// apm.lock.yaml, of https://github.com/microsoft/apm.
import { posix } from 'node:path';
import * as z from 'zod';
import { flag, text } from '../../../support/yaml-file.ts';
import { COMMIT, integrityOfHex, isRange } from '../../source/spec.ts';
import { agentAt } from '../agents.ts';
import { type Entry, readItem, untakeable } from './lock.ts';

/** A path that APM deployed within a skill: the agent's folder, the skill's name, and the rest. */
const DEPLOYED = /^(\.[^/]+\/skills)\/([^/]+)\/?(.*)/;

const maybe = text.optional();
const list = z.array(text).default([]);
const itemSchema = z.object({
  repo_url: text,
  host: maybe,
  port: maybe,
  is_insecure: flag.optional(),
  registry_prefix: maybe,
  source: maybe,
  resolved_ref: maybe,
  resolved_commit: maybe,
  constraint: maybe,
  resolved_tag: maybe,
  resolved_url: maybe,
  resolved_hash: maybe,
  virtual_path: maybe,
  local_path: maybe,
  anchored_local_path: maybe,
  skill_subset: list,
  deployed_files: list,
  deployed_file_hashes: z.record(text, text).default({}),
});
type Item = z.output<typeof itemSchema>;

export const apm = z
  .looseObject({ dependencies: z.array(z.looseObject({})).default([]) })
  .transform(({ dependencies, ...rest }) => {
    const deployed = dependencies.flatMap(({ deployed_files }) => list.safeParse(deployed_files).data ?? []);
    const others = [rest.mcp_servers, rest.lsp_servers, rest.local_deployed_files].flatMap((more) => more ?? []);
    return {
      entries: dependencies.flatMap((item) => readItem(String(item.repo_url ?? 'a package'), item, itemSchema, read)),
      agents: deployed.flatMap((path) => agentAt(DEPLOYED.exec(path)?.[1] ?? '') ?? []),
      manifest: 'apm.yml',
      hasMore: others.length > 0 || deployed.some((path) => !DEPLOYED.test(path)),
    };
  });

function read(item: Item) {
  const { repo_url, virtual_path: within, deployed_files } = item;
  const label = within ? `${repo_url}/${within}` : repo_url;
  const from = sourceOfItem(item);
  if (!from) return untakeable(label, 'it comes from a registry or a proxy, and the lock has no URL for it');

  // The deployed files show best which skills APM took. Without them, each path in the subset ends in a skill's name.
  const subset = new Map(item.skill_subset.map((path) => [posix.basename(path), path]));
  const deployed = deployed_files.flatMap((path) => DEPLOYED.exec(path)?.[2] ?? []);
  const names = [...new Set(deployed.length > 0 ? deployed : subset.keys())];
  const shared = { ...from, within, isFolderName: true, omits: /^(\.apm|bin)\// };
  if (names.length === 0) return deployed_files.length > 0 ? untakeable(label, 'it holds no skill') : shared;

  const hashes = Object.entries(item.deployed_file_hashes).map(([path, hash]) => ({ at: DEPLOYED.exec(path), hash }));
  return names.map((name): Entry => {
    const path = subset.get(name) ?? name;
    const isWhole = name === posix.basename(within ?? from.source).toLowerCase();
    const paths = [...(isWhole ? ['.'] : []), `skills/${path}`, `.apm/skills/${path}`, path];
    const written = hashes.flatMap(({ at, hash }) => (at?.[2] === name ? [[at[3] ?? '', hash] as const] : []));
    return { ...shared, name, paths: paths.map((one) => posix.join(within ?? '.', one)), written: new Map(written) };
  });
}

function sourceOfItem(item: Item): Entry | undefined {
  const { anchored_local_path: anchored, resolved_url: url, resolved_hash: hash, constraint } = item;
  // `local_path` is relative to the package that asked for this one, and the anchored path to the project's root.
  const path = anchored ?? item.local_path;
  if (path) return { source: /^(\.\.?\/|[/~])/.test(path) ? path : `./${path}` };
  if (item.source === 'registry' || item.registry_prefix)
    return url ? { source: url, type: 'file', integrity: hash && integrityOfHex(hash) } : undefined;
  const commit = COMMIT.test(item.resolved_commit ?? '') ? item.resolved_commit : undefined;
  const followed = constraint && isRange(constraint) ? { ref: constraint, tag: item.resolved_tag } : {};
  return { source: urlOf(item), type: 'git', commit, ref: item.resolved_ref, ...followed };
}

function urlOf({ repo_url, host = 'github.com', port, is_insecure }: Item): string {
  if (repo_url.includes(':') || (host === 'github.com' && !port)) return repo_url;
  const origin = `${is_insecure ? 'http' : 'https'}://${host}${port ? `:${port}` : ''}`;
  const isLegacy = host.endsWith('.visualstudio.com');
  if (host !== 'dev.azure.com' && !isLegacy) return `${origin}/${repo_url}`;
  // The lock says organization/project/repository. The older hosts have the organization in their name instead.
  const parts = repo_url.split('/').filter((part) => part !== '_git');
  return [origin, ...parts.slice(isLegacy ? -2 : 0, -1), '_git', parts.at(-1)].join('/').replaceAll(' ', '%20');
}
