// Builds dist/cli (the command, bundled) and dist/lib (the library, with its types).
import { execSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build, type Metafile, transform } from 'esbuild';

rmSync('dist', { recursive: true, force: true });
await buildCommand();
// Types are checked by `npm run typecheck`.
execSync('tsc --project tsconfig.lib.json --noCheck', { stdio: 'inherit' });

/**
 * Splits at every dynamic import, so that a command loads only what it uses. esbuild splits only ES modules, but Node
 * starts CommonJS faster, so each chunk is then converted.
 */
async function buildCommand(): Promise<void> {
  const { outputFiles, metafile } = await build({
    entryPoints: ['cli/main.ts'],
    outdir: 'dist/cli',
    outExtension: { '.js': '.cjs' },
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    mainFields: ['module', 'main'],
    target: 'node20.19',
    metafile: true,
    write: false,
  });
  mkdirSync('dist/cli', { recursive: true });
  for (const { path, text } of outputFiles) {
    const { code } = await transform(text, {
      format: 'cjs',
      target: 'node20.19',
      supported: { 'dynamic-import': false },
      minifyWhitespace: true,
      minifySyntax: true,
    });
    writeFileSync(path, code, { mode: code.startsWith('#!') ? 0o755 : 0o644 });
  }
  writeFileSync('dist/cli/LICENSES.txt', bundledLicences(metafile));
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
