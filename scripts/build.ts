// Builds dist/cli (the command, bundled) and dist/lib (the library, with its types).
import { execSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build, type Metafile, type Plugin, transform } from 'esbuild';
import { BYTECODE_FOLDER } from '../cli/bytecode.ts';

const TARGET = 'node20.19';
/** The larger chunks are the server's and isomorphic-git's. Little of them runs, so their functions compile on demand. */
const EAGER_BYTES = 200_000;

rmSync('dist', { recursive: true, force: true });
await buildCommand();
// Types are checked by `npm run typecheck`.
execSync('tsc --project tsconfig.lib.json --noCheck', { stdio: 'inherit' });

/** Splits at every dynamic import, so that a command loads only what it uses. */
async function buildCommand(): Promise<void> {
  const common = { bundle: true, platform: 'node', target: TARGET } as const;
  await build({ ...common, entryPoints: ['cli/launch.ts'], outfile: 'dist/cli/main.cjs', format: 'cjs' });
  const { outputFiles, metafile } = await build({
    ...common,
    entryPoints: ['cli/main.ts'],
    outdir: 'dist/cli/chunks',
    splitting: true,
    format: 'esm',
    mainFields: ['module', 'main'],
    plugins: [withoutSubprocessCommands()],
    metafile: true,
    write: false,
  });
  for (const folder of ['chunks', BYTECODE_FOLDER]) mkdirSync(join('dist/cli', folder));
  for (const { path, text } of outputFiles) await writeChunk(path, text);
  writeFileSync('dist/cli/LICENSES.txt', bundledLicences(metafile));
}

/** esbuild splits only ES modules, but bytecode can be loaded only for scripts. See cli/launch.ts. */
async function writeChunk(path: string, text: string): Promise<void> {
  const { code } = await transform(text, {
    format: 'cjs',
    target: TARGET,
    supported: { 'dynamic-import': false },
    minifyWhitespace: true,
    minifySyntax: true,
  });
  const source = `(function(require,module){"use strict";${code}})`;
  writeFileSync(path, source);
  // V8 compiles a function at its first call, unless told otherwise. It accepts bytecode only under the same flags.
  if (source.length < EAGER_BYTES) setFlagsFromString('--no-lazy');
  const script = new Script(source);
  setFlagsFromString('--lazy');
  writeFileSync(join('dist/cli', BYTECODE_FOLDER, basename(path)), script.createCachedData());
}

/** commander loads child_process, and with it net and streams, for a kind of subcommand that we do not have. */
function withoutSubprocessCommands(): Plugin {
  return {
    name: 'without-subprocess-commands',
    setup(bundler) {
      bundler.onLoad({ filter: /commander[/\\]lib[/\\]command\.js$/ }, ({ path }) => ({
        contents: readFileSync(path, 'utf8').replace("require('node:child_process')", 'undefined'),
      }));
    },
  };
}

function bundledLicences({ inputs }: Metafile): string {
  const packages = new Set(
    Object.keys(inputs).flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []),
  );
  return [...packages]
    .sort()
    .map((folder) => {
      const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
      const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|copying)/i.test(file));
      return [`${name} ${version} (${license})`, ...texts.map((file) => readFileSync(join(folder, file), 'utf8'))].join(
        '\n\n',
      );
    })
    .join(`\n${'-'.repeat(80)}\n`);
}
