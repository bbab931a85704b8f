import { SkillmountError } from './error.ts';

/** The milliseconds in a duration such as `90s`, `12h` or `30d`. */
export function parseDuration(text: string): number {
  const [, amount, unit = 's'] = /^(\d+(?:\.\d+)?)([smhdw])$/.exec(text === '0' ? '0s' : text) ?? [];
  const seconds = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 }[unit];
  if (amount && seconds) return Number(amount) * seconds * 1000;
  throw new SkillmountError('usage', `"${text}" is not a duration`, 'write a number with s, m, h, d or w, such as 30d');
}
