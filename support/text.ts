import { distance } from 'fastest-levenshtein';

/** UTF-8 text without its byte-order mark. */
export function decode(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes);
}

/** The text with `lines` after it, starting on a line of their own. */
export function appended(text: string, lines: string, newline = '\n'): string {
  return lines && /[^\n]$/.test(text) ? text + newline + lines : text + lines;
}

/** `did you mean x? ` for a hint, if `word` is probably a misspelling or a part of a candidate. Otherwise empty. */
export function didYouMean(word: string, candidates: Iterable<string>): string {
  let best: string | undefined;
  let least = Math.max(2, word.length / 3) + 1;
  for (const candidate of candidates) {
    const isPart = word.length > 2 && candidate.split('-').includes(word);
    const edits = isPart ? 1 : distance(word.toLowerCase(), candidate);
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best === undefined ? '' : `did you mean ${best}? `;
}

/** One word of a POSIX shell command. */
export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function shellCommand(words: readonly string[]): string {
  return words.map(shellQuote).join(' ');
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${' KMG'[power]}iB`;
}

/** An order that no locale changes. */
export function compare(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function byName(a: { name: string }, b: { name: string }): number {
  return compare(a.name, b.name);
}

export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, [T, ...T[]]> {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Hides whatever may be a password or token in a URL. */
export function redact(text: string): string {
  return text
    .replace(/(:\/\/)\S*@/g, '$1***@')
    .replace(/(^|\s)[^\s/:@]+:(?!\/\/)\S*@/g, '$1***@')
    .replace(/\?\S+/g, '');
}
