// The sources that every side installs from, served by git on loopback.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { listIfExists } from '../../support/files.ts';
import { count, formatBytes } from '../../support/text.ts';
import { createRandom, type Files, type Random, SHAPES } from './generate.ts';
import { git, newUser, type Shell, startDaemon } from './lab.ts';
import type { Options } from './options.ts';

export type Role = keyof typeof SHAPES;

export interface Skill {
  name: string;
  path: string;
  /** The git ids of its files. */
  blobs: string[];
}

export interface Source {
  /** Its name on the server, which is `origin`. */
  name: string;
  origin: string;
  url: string;
  skills: [Skill, ...Skill[]];
  bytes: number;
  summary: string;
}

export interface Corpus extends Record<Role, Source> {
  /** The repositories of --corpus. */
  real: Source[];
  /** The user who serves the sources. Each is `<name>.git` in that user's folder. */
  host: Shell;
  /** Serves one more seeded source. */
  generate(name: string, shape: (random: Random) => Files): Promise<Source>;
}

export async function openCorpus({ seed, corpus: clones = [] }: Options): Promise<Corpus> {
  const host = newUser();
  // As GitHub does, it allows partial clones and fetches by commit.
  await git(host, 'config', '--global', 'uploadpack.allowFilter', 'true');
  await git(host, 'config', '--global', 'uploadpack.allowAnySHA1InWant', 'true');
  const flags = ['--export-all', '--listen=127.0.0.1', `--base-path=${host.cwd}`];
  const { port } = await startDaemon(host, (port) => ['git', 'daemon', `--port=${port}`, ...flags]);
  const origin = `git://127.0.0.1:${port}/`;

  const generate: Corpus['generate'] = async (name, shape) => {
    await commitFiles(host, `seeded/${name}`, shape(createRandom(`${seed} ${name}`)));
    return (await describe(host, origin, `seeded/${name}`)) as Source;
  };
  return {
    small: await generate('small', SHAPES.small),
    large: await generate('large', SHAPES.large),
    bulky: await generate('bulky', SHAPES.bulky),
    real: await copyRepositories(host, origin, clones),
    host,
    generate,
  };
}

/** Throws unless `folder` holds the content of every file of these skills. */
export function checkInstalled(folder: string, skills: readonly Skill[]): void {
  const found = new Set(walk(folder).files.map((path) => blobId(readFileSync(join(folder, path)))));
  const wrong = skills.filter(({ blobs }) => !blobs.every((blob) => found.has(blob)));
  if (wrong[0]) throw new Error(`${count(wrong.length, 'skill')} missing or incomplete, such as ${wrong[0].name}`);
}

/** Every path below `root`, through links. Each starts with a slash, and a folder's ends with one. */
export function walk(root: string, path = '/', found = { files: [] as string[], folders: [] as string[] }) {
  found.folders.push(path);
  for (const name of listIfExists(root + path)) {
    if (statSync(root + path + name).isDirectory()) walk(root, `${path}${name}/`, found);
    else found.files.push(path + name);
  }
  return found;
}

function blobId(content: Buffer): string {
  return createHash('sha1').update(`blob ${content.length}\0`).update(content).digest('hex');
}

async function commitFiles(host: Shell, name: string, files: Files): Promise<void> {
  await git(host, 'init', '--bare', '--initial-branch=main', `${name}.git`);
  const stream = files.flatMap(([path, content]) => [
    Buffer.from(`M ${path.endsWith('.sh') ? 755 : 644} inline ${path}\ndata ${content.length}\n`),
    content,
  ]);
  const head = Buffer.from(
    'commit refs/heads/main\ncommitter Bench <bench@example.invalid> 1700000000 +0000\ndata 0\n',
  );
  const input = Buffer.concat([head, ...stream]);
  execFileSync('git', ['-C', `${name}.git`, 'fast-import', '--quiet', '--depth=0'], { ...host, input });
}

async function copyRepositories(host: Shell, origin: string, paths: string[]): Promise<Source[]> {
  const sources: Source[] = [];
  for (const path of paths) {
    const name = `real/${basename(path, '.git')}`;
    await git(host, 'clone', '--bare', '--depth=1', pathToFileURL(path).href, `${name}.git`);
    const source = await describe(host, origin, name);
    if (!source) throw new Error(`${path} has no skills/<name>/SKILL.md`);
    sources.push(source);
  }
  return sources;
}

/** Counts only the skills at `skills/<name>`, the one layout that every installer finds. */
async function describe(host: Shell, origin: string, name: string): Promise<Source | undefined> {
  const { stdout } = await git(host, '-C', `${name}.git`, 'ls-tree', '-rlz', 'HEAD');
  const files = Array.from(
    stdout.matchAll(/100\d+ blob (\w+) +(\d+)\t([^\0]+)/g),
    ([, blob = '', size, path = '']) => ({
      blob,
      size: Number(size),
      path,
    }),
  );
  const [first, ...rest] = files
    .filter(({ path }) => /^skills\/[^/]+\/SKILL\.md$/.test(path))
    .map((file) => dirname(file.path))
    .map((path) => ({
      name: basename(path),
      path,
      blobs: files.filter((file) => file.path.startsWith(`${path}/`)).map(({ blob }) => blob),
    }));
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  const summary = `${basename(name)} (${count(1 + rest.length, 'skill')}, ${count(files.length, 'file')}, ${formatBytes(bytes)})`;
  return first && { name, origin, url: `${origin}${name}.git`, skills: [first, ...rest], bytes, summary };
}
