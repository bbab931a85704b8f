// Inside `exec` the home is an empty stand-in, which would pass for a damaged one. A folder in it says what it is.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SkillmountError } from './error.ts';

export function hiddenMark(home: string): string {
  return join(home, 'hidden-by-exec');
}

export function isHidden(home: string): boolean {
  return existsSync(hiddenMark(home));
}

export function refuseHidden(home: string): void {
  if (!isHidden(home)) return;
  const hint = 'run this outside it; skillmount status works here';
  throw new SkillmountError('unsupported', `${home} is hidden here, inside skillmount exec`, hint);
}
