// Builds the command and the library as one bundle, with each dependency inside it once. types.ts adds the types.
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import { type OutputChunk, rolldown } from 'rolldown';

/** The operations that run whenever an agent starts. Each file costs time to load, so they share one chunk. */
const WARM = ['placer/place.ts', 'placer/status.ts', 'placer/hooks/run.ts', 'placer/session/start.ts'];
const LIBRARY = ['library/index.ts', 'library/plumbing.ts'];
/** Stands for the build's id until the code is known. */
const PLACEHOLDER = 'SKILLMOUNT_BUILD_PLACEHOLDER';

const chunks = await bundle();
const id = createHash('sha256');
for (const { code } of chunks) id.update(code);
const buildId = id.digest('hex');

rmSync('dist', { recursive: true, force: true });
for (const { fileName, code } of chunks) write(fileName, code.replace(PLACEHOLDER, buildId));
write('lib/library/index.js', libraryEntry());
write('LICENSES.txt', licences());

/** Splits at each dynamic import, so that a command loads only what it uses. */
async function bundle(): Promise<OutputChunk[]> {
  const build = await rolldown({
    input: { 'cli/main': 'cli/main.ts', 'chunks/library': 'library/index.ts' },
    platform: 'node',
    resolve: { mainFields: ['module', 'main'] },
    transform: { target: 'node20.19', define: { SKILLMOUNT_BUILD: JSON.stringify(PLACEHOLDER) } },
    // The warm operations are in the library's own chunk on purpose.
    checks: { ineffectiveDynamicImport: false },
    // A warning, such as for an import that cannot be resolved, means a bundle that fails only when it is run.
    onLog: (level, log, handle) => handle(level === 'warn' ? 'error' : level, log),
  });
  const { output } = await build.generate({
    // Node loads CommonJS faster than ES modules, so a dynamic import becomes a late `require`.
    format: 'cjs',
    dynamicImportInCjs: false,
    strict: true,
    entryFileNames: '[name].cjs',
    chunkFileNames: 'chunks/[name].cjs',
    codeSplitting: { groups: [{ debugName: 'warm', name: warmChunk }] },
    // Names and lines stay as they are, for stack traces that can be read.
    minify: 'dce-only',
    comments: false,
  });
  return output.filter((file) => file.type === 'chunk');
}

/** The chunk also takes in whatever these modules import statically. */
function warmChunk(file: string): string | null {
  return [...LIBRARY, ...WARM].some((each) => resolve(each) === file) ? 'warm' : null;
}

/** The ES module that programs import. */
function libraryEntry(): string {
  const names = chunks.find(({ name }) => name === 'chunks/library')?.exports.join(', ');
  return `import library from '../../chunks/library.cjs';\n\nexport const { ${names} } = library;\n`;
}

/** The notice of each package that has code in the bundle. */
function licences(): string {
  const files = chunks.flatMap(({ moduleIds }) => moduleIds);
  const folders = new Set(files.flatMap((file) => /^.*node_modules[/\\](@[^/\\]+[/\\])?[^/\\]+/.exec(file)?.[0] ?? []));
  return [...new Set([...folders].map((folder) => notice(folder, files)))].sort().join(`\n${'-'.repeat(80)}\n`);
}

function notice(folder: string, bundled: string[]): string {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file));
  const texts = files.map((file) => readFileSync(join(folder, file), 'utf8'));
  if (texts.length === 0) {
    // A few packages only name their licence, or keep the notice at the head of their code.
    const heads = bundled
      .filter((file) => file.startsWith(folder + sep))
      .flatMap((file) => /^\/\*.*?\*\//s.exec(readFileSync(file, 'utf8'))?.[0] ?? []);
    texts.push(`By ${author?.name ?? (author || 'its authors')}, under https://spdx.org/licenses/${license}`, ...heads);
  }
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}

function write(name: string, text: string): void {
  const file = join('dist', name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
}
