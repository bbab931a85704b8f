// What the mount table cannot say about a WebDAV mount. It also proves that this home made the mount.

import { join } from 'node:path';
import { readIfExists, unlinkIfExists } from '../../support/files.ts';
import { replaceFile } from '../../support/write.ts';

export type ShareMethod = 'webdav' | 'davfs2' | 'rclone';

export interface SavedMount {
  method: ShareMethod;
  mountPoint: string;
  url: string;
  token?: string;
  /** The certificate that it was mounted with. Later commands may not have `NODE_EXTRA_CA_CERTS`. */
  caFile?: string;
  /** Whether the share is this home's. */
  local: boolean;
  /** The pid of the share, if `mount` started it. */
  started?: number;
}

export function readSavedMount(home: string): SavedMount | undefined {
  const bytes = readIfExists(fileOf(home));
  try {
    const saved = bytes && JSON.parse(bytes.toString());
    return saved?.method && saved.mountPoint && saved.url ? saved : undefined;
  } catch {
    // A damaged file proves nothing, and the next mount replaces it.
    return undefined;
  }
}

export function saveMount(home: string, saved: SavedMount): void {
  replaceFile(fileOf(home), `${JSON.stringify(saved)}\n`, { mode: 0o600, flush: true });
}

export function forgetMount(home: string): void {
  unlinkIfExists(fileOf(home));
}

function fileOf(home: string): string {
  return join(home, 'mount.json');
}
