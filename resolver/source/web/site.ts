// Sites with a well-known index (https://github.com/cloudflare/agent-skills-discovery-rfc), with a folder per skill.
import * as z from 'zod';
import { hasCode, SkillmountError } from '../../../support/error.ts';
import { readChunks } from '../../../support/files.ts';
import { checkLimit } from '../../../support/limits.ts';
import { mapParallel } from '../../../support/parallel.ts';
import { addressOfUrl, isUrlUnder } from '../address.ts';
import { createSpool, type Spool, withoutTopFolder } from '../archive/spool.ts';
import { unpack } from '../archive/unpack.ts';
import { integrityOfHex, type Opened, type OpenOptions, refuseRef, type SiteSpec, type Workplace } from '../spec.ts';
import type { Listed } from '../tree.ts';
import { type Access, accessTo, get, getJson, integrityOf, save } from './download.ts';

const SCHEMA = 'https://schemas.agentskills.io/discovery/0.2.0/schema.json';

/** Version 0.2 has one artifact with a hash for each skill. Version 0.1 lists the files that are under `url`. */
interface Offered {
  name: string;
  url: string;
  integrity?: string;
  files?: string[];
}

const name = z.string().regex(/^\w[\w.-]*$/);
const indexSchema = z.object({ $schema: z.string().optional(), skills: z.array(z.unknown()) });
const filesSchema = z.object({ name, files: z.array(z.string()) });
const artifactSchema = z.object({
  name,
  type: z.enum(['skill-md', 'archive']),
  url: z.string(),
  digest: z.string().regex(/^sha256:[0-9a-f]{64}$/),
});

export async function openSite({ context, scratch }: Workplace, spec: OpenOptions<SiteSpec>): Promise<Opened> {
  const { source, pinned, path = '.' } = spec;
  refuseRef(spec);
  context.report({ type: 'fetch', source });
  const access = accessTo(context, spec);
  const index = await readIndex(access, source);
  const offered = pinned
    ? asPinned(index, spec)
    : [...index.values()].filter(({ name }) => path === '.' || name === topOf(path));

  const spool = createSpool(scratch, source, context.signal);
  const folders = await mapParallel(offered, async (skill) => {
    try {
      const files = await (skill.files ? fetchFiles : fetchArtifact)(access, spool, skill);
      return files.map((file) => ({ ...file, path: `${skill.name}/${file.path}` }));
    } catch (error) {
      // The caller reports a pinned skill that has gone, since it knows the pin.
      if (pinned && hasCode(error, 'not-found')) return [];
      // One broken skill must not keep the user from taking the others.
      if (pinned || offered.length === 1 || !hasCode(error, 'not-found', 'integrity', 'invalid-skill')) throw error;
      context.warn('skipped', `skipped ${skill.name}: ${(error as Error).message}`);
      return [];
    }
  });

  const byName = new Map(offered.map((skill) => [skill.name, skill]));
  const partOf = (folder: string) => {
    const skill = byName.get(topOf(folder));
    // A query may be a signature, which is a secret.
    return { url: skill?.url.replace(/\?.*/, ''), integrity: skill?.integrity };
  };
  return { type: 'site', tree: spool.tree(folders.flat()), partOf };
}

async function readIndex(access: Access, source: string): Promise<Map<string, Offered>> {
  let refusal: unknown;
  for (const folder of ['agent-skills', 'skills']) {
    let url = `${source}/.well-known/${folder}/index.json`;
    // An artifact's URL is relative to where the index was found, after any redirect.
    const onRedirect = (target: URL) => {
      url = target.href;
    };
    const json = await getJson({ ...access, onRedirect }, url).catch((error) => {
      // A storage bucket answers 403 for a file that it does not have.
      if (hasCode(error, 'denied')) refusal ??= error;
      else if (!hasCode(error, 'not-found')) throw error;
    });
    const index = indexSchema.safeParse(json).data;
    if (!index) continue;
    if ((index.$schema ?? SCHEMA) !== SCHEMA) {
      refusal = new SkillmountError(
        'unsupported',
        `${url} has a format that this release does not read`,
        'upgrade skillmount',
      );
      continue;
    }
    checkLimit('setSkills', index.skills.length, url);
    const offered = index.skills.flatMap((item) => (index.$schema ? artifactOf(item, url) : filesOf(item, url)) ?? []);
    const unread = index.skills.length - offered.length;
    if (unread > 0)
      access.context.warn('skipped', `skipped ${unread} of the entries of ${url}: of an unknown type, or incomplete`);
    return new Map(offered.map((skill) => [skill.name, skill]));
  }
  throw (
    refusal ??
    new SkillmountError(
      'not-found',
      `${source} has no index of skills at /.well-known/agent-skills/index.json or /.well-known/skills/index.json`,
      `check the address; ${access.hint}`,
    )
  );
}

function artifactOf(item: unknown, index: string): Offered | undefined {
  const { data } = artifactSchema.safeParse(item);
  const url = data && URL.parse(data.url, index);
  if (!data || !url) return undefined;
  const integrity = integrityOfHex(data.digest);
  return { name: data.name, url: Object.assign(url, { username: '', password: '' }).href, integrity };
}

function filesOf(item: unknown, index: string): Offered | undefined {
  const { data } = filesSchema.safeParse(item);
  return data && { ...data, url: new URL(`${data.name}/`, index).href };
}

/**
 * What to download for these pins. A site may still serve an old artifact that its index no longer lists, so the lock's
 * URL is tried. It must lie below the site, or an edited lock could pass off a stranger's content as this source's.
 */
function asPinned(index: Map<string, Offered>, { source, pinned = [] }: OpenOptions): Offered[] {
  const wanted = new Map(pinned.map((pin) => [topOf(pin.path), pin]));
  return [...wanted].flatMap(([name, { url, integrity }]) => {
    const current = index.get(name);
    const isSame = current && (current.integrity === integrity || current.url === url);
    return !isSame && url && integrity && isUrlUnder(url, [addressOfUrl(source) ?? source])
      ? { name, url }
      : (current ?? []);
  });
}

async function fetchArtifact(access: Access, spool: Spool, { name, url, integrity }: Offered): Promise<Listed[]> {
  // An index can list any number of artifacts, so they share one limit.
  const file = await get(access, url, (body) => save(spool.scratch, spool.counted(body), name));
  if (integrity && integrityOf(file) !== integrity) {
    throw new SkillmountError(
      'integrity',
      `the site's file for ${name} does not match the digest in its index`,
      'the site may be in the middle of an update: try again later, or tell its owner',
    );
  }
  const files = await unpack(spool, file, name);
  return files ? withoutTopFolder(files).files : [await spool.add('SKILL.md', '100644', readChunks(file))];
}

async function fetchFiles(access: Access, spool: Spool, { name, url, files = [] }: Offered): Promise<Listed[]> {
  checkLimit('skillFiles', files.length, name);
  const listed: Listed[] = [];
  for (const written of new Set(files)) {
    const path = spool.check(written);
    const address = url + path.split('/').map(encodeURIComponent).join('/');
    listed.push(await get(access, address, (body) => spool.add(path, '100644', body), 'fileBytes'));
  }
  return listed;
}

function topOf(path: string): string {
  return path.split('/')[0] ?? '';
}
