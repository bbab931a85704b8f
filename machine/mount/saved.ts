// A file in the home keeps what the mount table cannot say about a WebDAV mount, and proves that this home made it.

import { readIfExists } from '../../support/files.ts';
import { inHome } from '../../support/paths.ts';
import { hasShape, parseJson } from '../../support/shape.ts';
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
  const saved = parseJson(readIfExists(inHome(home, 'savedMount')) ?? '');
  // A damaged file proves nothing, and the next mount replaces it.
  return hasShape(saved, { method: 'string', mountPoint: 'string', url: 'string' }) ? (saved as SavedMount) : undefined;
}

export function saveMount(home: string, saved: SavedMount): void {
  replaceFile(inHome(home, 'savedMount'), `${JSON.stringify(saved)}\n`, { mode: 0o600, flush: true });
}
