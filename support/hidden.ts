// Inside `exec` the home is replaced by an empty folder. A marker in it tells that apart from a damaged home.

import { existsSync } from 'node:fs';
import { SkillmountError } from './error.ts';
import { inHome } from './paths.ts';

export function isHidden(home: string): boolean {
  return existsSync(inHome(home, 'hiddenMark'));
}

export function refuseHidden(home: string): void {
  if (!isHidden(home)) return;
  const hint = 'run this outside it; skillmount status works here';
  throw new SkillmountError('unsupported', `${home} is hidden here, inside skillmount exec`, hint);
}
