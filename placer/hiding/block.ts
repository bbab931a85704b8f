// Our rules are a marked block of an ignore file, so that whatever the user writes around them stays. To git an ignore
// file is bytes, so the text here is Latin-1, which keeps every byte as it is.

import { lstatIfExists, readIfExists } from '../../support/files.ts';
import { appended } from '../../support/text.ts';

const START = '# >>> skillmount: hides the placed skills. skillmount unplace removes these lines.\n';
const END = '# <<< skillmount\n';
const BLOCK = /(?<=^|^\xef\xbb\xbf)# >>> skillmount\b.*\r?\n([\s\S]*?)^# <<< skillmount\r?(\n|$)/m;

/** Gives empty text for a missing file, and nothing for a link or a folder, which we never write. */
export function readIgnoreFile(file: string): string | undefined {
  return lstatIfExists(file)?.isFile() === false ? undefined : (readIfExists(file)?.toString('latin1') ?? '');
}

/** The rules in our block, if the text has one. */
export function rulesIn(text: string): string[] | undefined {
  const lines = BLOCK.exec(text)?.[1];
  return lines === undefined ? undefined : Buffer.from(lines, 'latin1').toString().split(/\r?\n/).filter(Boolean);
}

/** Puts these rules in our block. With no rules, it takes the block out. */
export function withRules(text: string, rules: readonly string[]): string {
  const block = rules.length > 0 ? Buffer.from(`${START}${rules.join('\n')}\n${END}`).toString('latin1') : '';
  return BLOCK.test(text) ? text.replace(BLOCK, () => block) : appended(text, block);
}

/** Adds these rules to those that our block has. */
export function withMoreRules(text: string, rules: readonly string[] = []): string {
  return withRules(text, [...new Set([...(rulesIn(text) ?? []), ...rules])]);
}

/** Our rules, if no rule of the user's follows our block, and so none outranks them. */
export function lastRulesIn(text = ''): string[] {
  return (text.endsWith(END) && rulesIn(text)) || [];
}
