// Where this home's shares listen. Each `serve` announces itself in a file of its own, for `mount`, `doctor` and `exec`.

import { mkdirSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { listPaths, readIfExists, unlinkIfExists } from './files.ts';
import { isAbandoned, keepAlive, ownedName } from './owner.ts';
import { inHome } from './paths.ts';
import { replaceFile, TEMPORARY } from './write.ts';

export const DEFAULT_LISTEN = '127.0.0.1:4918';

/** The socket that an address names: `unix:<path>`, or a path that has a slash or ends in `.sock`. */
export function socketPathOf(address: string, cwd: string): string | undefined {
  return /^unix:|^[^:]*(\/|\.sock$)/.test(address) ? resolve(cwd, address.replace(/^unix:(\/\/)?/, '')) : undefined;
}

export interface Announcement {
  /** `http://host:port`, `https://host:port` or `unix:<socket path>`. */
  url: string;
  pid: number;
}

/** Announces a running share, and clears away what killed ones left. The returned function withdraws it. */
export function announce(home: string, url: string): () => void {
  const file = inHome(home, 'shares', ownedName());
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  for (const dead of filesOf(home).filter(isAbandoned)) unlinkIfExists(dead);
  replaceFile(file, JSON.stringify({ url, pid: process.pid } satisfies Announcement), { flush: true });
  const stop = keepAlive(file);
  return () => {
    stop();
    unlinkIfExists(file);
  };
}

/** The shares whose processes still run. The port of any other may be someone else's by now. */
export function announcedShares(home: string): Announcement[] {
  return filesOf(home).flatMap((file) => (isAbandoned(file) ? [] : JSON.parse(readIfExists(file)?.toString() ?? '[]')));
}

function filesOf(home: string): string[] {
  return listPaths(inHome(home, 'shares')).filter((file) => !basename(file).startsWith(TEMPORARY));
}
