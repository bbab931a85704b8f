// Both transports fail in the same words.
import { SkillmountError } from '../../support/error.ts';

export function stalled(source: string, milliseconds: number): SkillmountError {
  return new SkillmountError(
    'unreachable',
    `fetching ${source} timed out: it sent nothing for ${milliseconds / 1000} s`,
    'check the network and try again, or allow more seconds with SKILLMOUNT_TIMEOUT',
  );
}

export function remoteFailure(source: string, cause: string, denied: boolean): SkillmountError {
  const hint = denied
    ? 'check the address; a private repository needs an SSH key, a git credential helper or a token in the URL'
    : 'check the address and the network, then try again; a local folder is written ./like/this';
  return new SkillmountError(denied ? 'denied' : 'unreachable', `cannot fetch ${source}: ${cause}`, hint);
}
