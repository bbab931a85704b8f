import { isDeepStrictEqual } from 'node:util';
import { parse, TomlError } from 'smol-toml';
import { appended } from '../../support/text.ts';

type Table = Record<string, unknown>;

/** A file that is missing or malformed reads as empty: the tool that it belongs to will refuse it anyway. */
export function parseToml(text = ''): Table {
  try {
    return parse(text.replace(/^\ufeff/, ''));
  } catch (error) {
    if (error instanceof TomlError) return {};
    throw error;
  }
}

/** The table under these keys, which is made if the document lacks it. */
export function tableAt(document: Table, keys: readonly string[]): Table {
  let table = document;
  for (const key of keys) {
    if (typeof table[key] !== 'object') table[key] = {};
    table = table[key] as Table;
  }
  return table;
}

/**
 * Puts `items` at the start of a list, and keeps every other byte. TOML has many ways to spell one table, so this tries
 * each place where the items could go, and takes the first after which the text means what it should.
 */
export function prependToList(
  text: string,
  keys: readonly string[],
  name: string,
  items: readonly string[],
  comment: string,
): string | undefined {
  const wanted = parseToml(text);
  const table = tableAt(wanted, keys);
  table[name] = [...items, ...[table[name] ?? []].flat()];

  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const lines = ['', ...[comment, ...items.map((item) => `${JSON.stringify(item)},`)].map((line) => `  ${line}`)];
  const inner = lines.join(newline);
  const list = `${name} = [${inner}${newline}]`;
  const after = (pattern: RegExp, insert: (rest: string) => string) =>
    Array.from(text.matchAll(pattern), ({ 0: found, index }) => {
      const rest = text.slice(index + found.length);
      return text.slice(0, index + found.length) + insert(rest) + rest;
    });
  const candidates = [
    ...after(/=\s*\[/g, (rest) => (/^\r?\n/.test(rest) ? inner : `${inner}${newline}  `)),
    ...after(/^\s*\[.*/gm, () => newline + list),
    appended(text, ['', `[${keys.join('.')}]`, list, ''].join(newline), newline),
  ];
  // Cloning gives the parser's tables and ours the same prototype.
  return candidates.find((candidate) =>
    isDeepStrictEqual(structuredClone(parseToml(candidate)), structuredClone(wanted)),
  );
}
