// Edits to the lists under `permissions` in Claude Code's settings, which leave the rest of the text as it is.
import { applyEdits, type JSONPath, modify, type ParseError, parse } from 'jsonc-parser';

type Entries = Record<string, string[]>;

interface ClaudeSettings {
  permissions?: Record<string, unknown>;
}

/** Nothing if the text is malformed. */
export function addEntries(text: string, entries: Entries): string | undefined {
  const settings = read(text, entries);
  if (!settings) return undefined;
  let result = text;
  for (const [key, items] of Object.entries(entries)) {
    for (const item of items) {
      if (!listOf(settings, key).includes(item)) result = edit(result, ['permissions', key, -1], item);
    }
  }
  return result;
}

/**
 * Takes out the entries that `original` did not have, and the containers that only they needed. Null if that leaves
 * nothing of a file that did not exist, and nothing if the text is malformed.
 */
export function removeEntries(text: string, entries: Entries, original: string | null): string | null | undefined {
  const settings = read(text, entries);
  if (!settings) return undefined;
  const before = read(original ?? '', entries) ?? {};
  let result = text;
  for (const [key, items] of Object.entries(entries)) {
    const list = listOf(settings, key);
    const kept = list.filter((item) => !items.includes(String(item)) || listOf(before, key).includes(item));
    if (kept.length < list.length)
      result = edit(result, ['permissions', key], kept.length > 0 || before.permissions?.[key] ? kept : undefined);
  }
  if (result === text) return text;
  const isEmpty = (value: unknown) => isObject(value) && Object.keys(value).length === 0;
  if (!before.permissions && isEmpty(read(result, entries)?.permissions))
    result = edit(result, ['permissions'], undefined);
  return original === null && /^\s*\{\s*\}\s*$/.test(result) ? null : result;
}

function read(text: string, entries: Entries): ClaudeSettings | undefined {
  const errors: ParseError[] = [];
  const settings: unknown = parse(text.replace(/^\ufeff/, ''), errors, { allowTrailingComma: true });
  if (errors.length > 0 || !isObject(settings)) return undefined;
  const { permissions = {} } = settings;
  const sound =
    isObject(permissions) &&
    Object.keys(entries).every((key) => permissions[key] === undefined || Array.isArray(permissions[key]));
  return sound ? settings : undefined;
}

function edit(text: string, path: JSONPath, value: unknown): string {
  const [, mark = '', body = ''] = /^(\ufeff?)(.*)$/s.exec(text) ?? [];
  const indent = /^[ \t]+(?=")/m.exec(body)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: !indent.includes('\t'), tabSize: indent.length };
  return mark + applyEdits(body, modify(body, path, value, { formattingOptions }));
}

function listOf({ permissions }: ClaudeSettings, key: string): unknown[] {
  return (permissions?.[key] as unknown[] | undefined) ?? [];
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
