// Everything that the command prints goes through here, so that text from a skill or a repository stays text.
import type { ProgressEvent } from '../library/index.ts';

/** Control characters, and the invisible ones that reorder or hide text. Tabs stay: a diff needs them. */
const UNSAFE = /[^\t -~\u00a0-\u{10ffff}]|[\u2028-\u202e\u2066-\u2069\u{e0001}-\u{e007f}]/gu;

/** Every other character that takes no room on a screen, except the selector that makes an emoji colourful. */
const INVISIBLE = /(?<!\p{Extended_Pictographic})\ufe0f|(?!\ufe0f)[\p{Cf}\p{Default_Ignorable_Code_Point}]/gu;

/** Shows each unsafe character as its JSON escape, so the same function serves lines and JSON. */
export function printable(text: string): string {
  return text.replace(UNSAFE, escaped);
}

/** For text under review, where a reader must see all that a model would. */
export function revealed(text: string): string {
  return printable(text).replace(INVISIBLE, escaped);
}

export function escaped(text: string): string {
  return text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function printLines(lines: readonly string[], stream: NodeJS.WriteStream = process.stdout): void {
  clearProgress();
  if (lines.length > 0) stream.write(`${lines.map(printable).join('\n')}\n`);
}

export function printResult<T>(result: T, json: boolean, describe: (result: T) => string[]): void {
  printLines(json ? [JSON.stringify(result)] : describe(result));
}

export function printError(error: { code: string; message: string; hint: string }, json: boolean): void {
  const { code, message, hint } = error;
  const lines = json
    ? [JSON.stringify({ error: { code, message, hint } })]
    : `error: ${message}\nhint: ${hint}`.split('\n');
  printLines(lines, process.stderr);
}

export function printEvent(event: ProgressEvent, json: boolean): void {
  if (event.type === 'warning') {
    printLines(
      [json ? JSON.stringify({ warning: event.message, code: event.code }) : `warning: ${event.message}`],
      process.stderr,
    );
  } else if (event.type === 'trace') {
    const ms = Math.round(performance.now());
    printLines([json ? JSON.stringify({ trace: event.message, ms }) : `[${ms} ms] ${event.message}`], process.stderr);
  } else if (event.type === 'fetch' && process.stderr.isTTY) {
    // git and ssh ask for a password at the cursor, so a line is left unfinished only while data is on its way.
    if (!event.detail) printLines([`Fetching ${event.source}`], process.stderr);
    else if (event.detail.endsWith('done.')) clearProgress();
    else printProgress(`${event.detail} (${event.source})`);
  }
}

let showingProgress = false;

function printProgress(line: string): void {
  process.stderr.write(`\r${printable(line).slice(0, (process.stderr.columns || 80) - 1)}\x1b[K`);
  showingProgress = true;
}

export function clearProgress(): void {
  if (showingProgress) process.stderr.write('\r\x1b[K');
  showingProgress = false;
}

/** Rows with their columns lined up. */
export function table(rows: readonly string[][], indent = ''): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  }
  return rows.map((row) => (indent + row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join('  ')).trimEnd());
}

/** Prose on one line, cut to `width`. */
export function summary(text: string, width = 80): string {
  const characters = [...text.trim().split(/\s+/).join(' ')];
  return characters.length > width ? `${characters.slice(0, width - 1).join('')}…` : characters.join('');
}

/** The first digits of a digest or a commit. */
export function short(id: string): string {
  return id.replace(/^sha256:/, '').slice(0, 12);
}

export function describeBase({ ref, commit }: { ref: string; commit: string }): string {
  return ref === commit ? `commit ${short(commit)}` : `${ref} at ${short(commit)}`;
}
