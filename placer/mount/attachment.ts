import type { Context } from '../../support/context.ts';

/** What the mount point shows. */
export interface Attachment {
  /** `none`: nothing is mounted, and links fall through to the local store. */
  method: 'none' | 'bind' | 'webdav' | 'davfs2' | 'rclone';
  mountPoint: string;
  /** The share behind a WebDAV mount. */
  url?: string;
  /** Whether it is this home's store, so that what is published here will appear there. */
  local: boolean;
  /** Why the mount is dead, and the mend. Nothing below the mount point may be read while this is set. */
  problem?: { message: string; hint: string };
}

export async function inspectAttachment({ mountPoint }: Context): Promise<Attachment> {
  return { method: 'none', mountPoint, local: true };
}
