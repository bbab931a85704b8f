import { parseDigest } from '../../cache/digest.ts';
import type { Pin } from '../project/project.ts';

/** The pin as it would be without its patch. A source or a share is only ever asked for this. */
export function upstreamOf({ patch, ...pin }: Pin): Pin {
  return { ...pin, digest: patch ? parseDigest(patch.upstream) : pin.digest };
}
