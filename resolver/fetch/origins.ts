// What this machine remembers about sources: where each cached skill came from, so that `verify --repair` can fetch it
// again from any folder, and which local paths the user has added here.

import { existsSync, mkdirSync } from 'node:fs';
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

/** One file for each fetch, named by its content. */
export function recordOrigins({ home }: Context, location: ProjectLocation, pins: Pin[]): void {
  if (pins.length === 0) return;
  const content = JSON.stringify({ around: location, pins });
  mkdirSync(inHome(home, 'origins'), { recursive: true });
  replaceFile(inHome(home, 'origins', sha256(content)), content);
}

/** A file that does not match its name was cut short, and has no pins. */
export function readOrigins({ home }: Context, isWanted = (_name: string) => true): (Origins & { file: string })[] {
  return listIfExists(inHome(home, 'origins'))
    .filter(isWanted)
    .map((name) => {
      const file = inHome(home, 'origins', name);
      const bytes = readIfExists(file);
      const { around, pins = [] } = bytes && sha256(bytes) === name ? JSON.parse(bytes.toString()) : {};
      return { file, location: around, pins };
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
