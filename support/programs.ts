import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import type { Env } from './context.ts';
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
