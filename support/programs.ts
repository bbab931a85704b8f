import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import type { Env } from './env.ts';
import { ignoring, MISSING } from './error.ts';

/** The absolute path of a program on PATH, or in one of the `also` folders. */
export function findProgram(name: string, env: Env, also: string[] = []): string | undefined {
  return [...(env.PATH ?? env.Path ?? '').split(delimiter), ...also]
    .filter((folder) => isAbsolute(folder))
    .flatMap((folder) => [join(folder, name), join(folder, `${name}.exe`)])
    .find((file) =>
      ignoring([...MISSING, 'EACCES'], () => {
        accessSync(file, constants.X_OK);
        return statSync(file).isFile();
      }),
    );
}

export interface CommandOptions {
  /** How hooks, services and shares start skillmount, in absolute paths. Default: this Node and this package's command. */
  command?: readonly string[];
}

export function commandOf({ command }: CommandOptions): readonly string[] {
  const manifest = () =>
    process
      .getBuiltinModule('node:module')
      .createRequire(import.meta.url)
      .resolve('skillmount/package.json');
  return command ?? [process.execPath, join(manifest(), '../dist/cli/main.cjs')];
}
