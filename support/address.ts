// Where this machine's share listens. `serve` announces it here, and `mount` and `doctor` look it up.
import { join } from 'node:path';
import { readIfExists, replaceFile, unlinkIfExists } from './files.ts';

export const DEFAULT_LISTEN = '127.0.0.1:4918';

export interface Announcement {
  /** `http://host:port`, `https://host:port` or `unix:<socket path>`. */
  url: string;
  pid: number;
}

/** Announces a running share. The returned function withdraws it, unless a later server has taken its place. */
export function announce(home: string, url: string): () => void {
  const file = join(home, 'share.json');
  const content = JSON.stringify({ url, pid: process.pid } satisfies Announcement);
  replaceFile(file, content, { flush: true });
  return () => {
    if (readIfExists(file)?.toString() === content) unlinkIfExists(file);
  };
}

/** The last share announced. It may have been killed since, so ask it before relying on it. */
export function readAnnouncement(home: string): Announcement | undefined {
  const bytes = readIfExists(join(home, 'share.json'));
  return bytes && JSON.parse(bytes.toString());
}
