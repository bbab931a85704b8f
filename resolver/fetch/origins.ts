// What this machine remembers about sources: where each cached skill came from, so that `verify --repair` can fetch it
// again from any folder, and which local paths the user has added here.

import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../cache/digest.ts';
import type { Context } from '../../support/context.ts';
import { listIfExists, readIfExists, realPath } from '../../support/files.ts';
import { inHome } from '../../support/paths.ts';
import { replaceFile } from '../../support/write.ts';
import type { Pin } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';

export interface Origins {
  location: ProjectLocation;
  pins: Pin[];
}

/** One file for each fetch. */
export function recordOrigins({ home }: Context, location: ProjectLocation, pins: Pin[]): void {
  if (pins.length > 0) writeByContent(inHome(home, 'origins'), { around: location, pins });
}

export function readOrigins({ home }: Context, isWanted?: (name: string) => boolean): (Origins & { file: string })[] {
  return readByContent(inHome(home, 'origins'), isWanted).map(({ file, value }) => {
    return { file, location: value?.around, pins: value?.pins ?? [] };
  });
}

/** Saves a value as JSON, in a file that is named after its content. */
export function writeByContent(folder: string, value: object): void {
  const content = JSON.stringify(value);
  mkdirSync(folder, { recursive: true });
  replaceFile(join(folder, sha256(content)), content);
}

/** A file that does not match its name was cut short, and has no value. */
export function readByContent(folder: string, isWanted = (_name: string) => true) {
  return listIfExists(folder)
    .filter(isWanted)
    .map((name) => {
      const file = join(folder, name);
      const bytes = readIfExists(file);
      return { file, value: bytes && sha256(bytes) === name ? JSON.parse(bytes.toString()) : undefined };
    });
}

/** A manifest can name any path on this machine. `update` reads one unasked only if the user has added it here. */
export function trustPath(context: Context, folder: string): void {
  mkdirSync(inHome(context.home, 'addedPaths'), { recursive: true });
  replaceFile(trustFile(context, folder), `${folder}\n`);
}

export function isTrustedPath(context: Context, folder: string): boolean {
  return existsSync(trustFile(context, folder));
}

function trustFile({ home }: Context, folder: string): string {
  return inHome(home, 'addedPaths', sha256(realPath(folder)));
}
