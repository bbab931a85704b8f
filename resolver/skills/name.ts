import { NAME, NAME_RULE } from '../../cache/names.ts';
import { SkillmountError } from '../../support/error.ts';

/** The name that a skill is placed under, whatever its author wrote. Empty if nothing is left. */
export function normalizeName(written: string): string {
  return written
    .toLowerCase()
    .replace(/[^a-z0-9._]+/g, '-')
    .replace(/^[-.]+/, '')
    .slice(0, 128)
    .replace(/[-.]+$/, '');
}

export function checkName(name: string): string {
  if (NAME.test(name)) return name;
  throw new SkillmountError('usage', `"${name}" is not a skill name`, `use ${NAME_RULE}`);
}

/** Whether other YAML readers would take this plain text for a number, a boolean or null. Digests depend on it. */
export function needsQuotes(text: string): boolean {
  return /^([-+]?[\d._]*\d[\d._]*(e[-+]?\d+)?|0[xo][\da-f]+|true|false|null)$/i.test(text);
}
