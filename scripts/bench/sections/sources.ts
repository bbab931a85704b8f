// The kinds of source other than a repository of skills, and an OCI registry. Each gets the same skills, with nothing cached.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { removeTree } from '../../../support/files.ts';
import { type Corpus, checkInstalled, type Source } from '../corpus.ts';
import { SHAPES } from '../generate.ts';
import { cacheOf, newProject, OURS } from '../installers.ts';
import { lacking, listen, newFolder, newUser, type Shell, skillmount, startDaemon, writeFile } from '../lab.ts';
import { type Bench, lazy, NODE, SIZES, type Size } from '../measure.ts';
import { newHost, publish } from '../servers.ts';

/** Serves a file on loopback, and gives its URL. */
type Offer = (path: string, content: Buffer | string) => string;

export async function sources(bench: Bench): Promise<void> {
  const { corpus, race } = bench;
  const files = new Map<string | undefined, Buffer | string>();
  const web = createServer(({ url }, response) => response.writeHead(files.has(url) ? 200 : 404).end(files.get(url)));
  const origin = `http://127.0.0.1:${await listen(web)}`;
  const offer: Offer = (path, content) => {
    files.set(path, content);
    return origin + path;
  };

  /** Each publishes the skills, and gives the source with the arguments that add them. */
  const kinds: Record<string, (size: Size) => Promise<[Source, ...string[]]>> = {
    'from an archive': async (size) => [corpus[size], offer(`/${size}.tgz`, archive(corpus, corpus[size])), '--all'],
    'from a site': async (size) => [corpus[size], origin + offerSite(corpus, size, offer), '--all'],
    'from npm': async (size) => [corpus[size], offerPackage(corpus, size, offer), '--all'],
    'with --plugin': async (size) => {
      const source = await corpus.generate(`plugin-${size}`, (random) => [
        ...SHAPES[size](random),
        ['.claude-plugin/plugin.json', Buffer.from('{"name":"kit"}')],
      ]);
      return [source, source.url, '--plugin', 'kit'];
    },
  };
  for (const [kind, prepare] of Object.entries(kinds)) {
    const sides = SIZES.map((name) => {
      const prepared = lazy(() => prepare(name));
      return { name, sample: async () => coldAdd(origin, ...(await prepared())) };
    });
    await race({ work: `cold add ${kind}`, sides: [...sides, NODE] });
  }
  web.close();
  await registry(bench);
}

async function coldAdd(npmRegistry: string, source: Source, ...args: string[]): Promise<number> {
  const project = await newProject(OURS, source);
  writeFile(join(project.env.HOME, '.npmrc'), `registry=${npmRegistry}/\n`);
  const { ms } = await skillmount(project, 'add', ...args);
  checkInstalled(join(project.cwd, OURS.placed), source.skills);
  removeTree(project.env.HOME);
  return ms;
}

/** A site in version 0.2 of the index, with one archive for each skill. */
function offerSite(corpus: Corpus, size: Size, offer: Offer): string {
  const skills = corpus[size].skills.map(({ name, path }) => {
    const content = archive(corpus, corpus[size], path);
    const digest = `sha256:${createHash('sha256').update(content).digest('hex')}`;
    return { name, type: 'archive', url: offer(`/${size}/${name}.tgz`, content), digest };
  });
  const $schema = 'https://schemas.agentskills.io/discovery/0.2.0/schema.json';
  offer(`/${size}/.well-known/agent-skills/index.json`, JSON.stringify({ $schema, skills }));
  return `/${size}`;
}

function offerPackage(corpus: Corpus, size: Size, offer: Offer): string {
  const name = `skills-${size}`;
  const content = archive(corpus, corpus[size]);
  const integrity = `sha512-${createHash('sha512').update(content).digest('base64')}`;
  const dist = { tarball: offer(`/${name}/-/1.0.0.tgz`, content), integrity };
  offer(`/${name}`, JSON.stringify({ 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': { dist } } }));
  return `npm:${name}`;
}

function archive({ host }: Corpus, { name }: Source, path = ''): Buffer {
  const args = ['-C', `${name}.git`, 'archive', '--format=tgz', '--prefix=package/', `HEAD:${path}`];
  return execFileSync('git', args, { ...host, maxBuffer: Number.POSITIVE_INFINITY });
}

async function registry({ corpus, race }: Bench): Promise<void> {
  const skip = lacking('docker-registry');
  const server = skip ? undefined : await startRegistry(newUser());
  const host = await newHost();
  const sets = { small: await publish(host, corpus.small), large: await publish(host, corpus.large) };
  const pushed: Partial<Record<Size, string>> = {};
  let repositories = 0;

  // Each push goes to a new repository, which has none of the set yet.
  async function push(size: Size): Promise<number> {
    const url = `oci://127.0.0.1:${server?.port}/bench/set-${repositories++}`;
    pushed[size] = url;
    return (await skillmount(host.shell, 'export', '--set', sets[size], url)).ms;
  }
  async function pull(size: Size): Promise<number> {
    const user = newUser();
    const { ms } = await skillmount(user, 'fetch', '--from', String(pushed[size]), '--set', sets[size]);
    checkInstalled(join(cacheOf(user), 'sets', sets[size]), corpus[size].skills);
    removeTree(user.env.HOME);
    return ms;
  }
  for (const [work, sample] of Object.entries({ 'export to a registry': push, 'cold fetch --from a registry': pull })) {
    await race({ work, sides: [...SIZES.map((name) => ({ name, skip, sample: () => sample(name) })), NODE] });
  }
  await server?.stop();
}

function startRegistry(user: Shell) {
  return startDaemon(user, (port) => {
    const storage = { filesystem: { rootdirectory: newFolder() } };
    const settings = JSON.stringify({ version: '0.1', storage, http: { addr: `127.0.0.1:${port}` } });
    return ['docker-registry', 'serve', writeFile(join(user.cwd, 'registry.yml'), settings)];
  });
}
