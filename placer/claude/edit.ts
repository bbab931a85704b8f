// Edits to the lists in Claude Code's settings, which leave the rest of the text as it is.
import { isDeepStrictEqual } from 'node:util';
import { applyEdits, type JSONPath, modify, type ParseError, parse } from 'jsonc-parser';
import type { Entries } from './entries.ts';

/** The lists that may hold our entries. */
const LISTS = { permissions: ['additionalDirectories', 'deny', 'allow'], hooks: ['SessionStart'] };

/** Gives nothing if the text is malformed. */
export function addEntries(text: string, entries: Entries): string | undefined {
  const settings = read(text);
  if (!settings) return undefined;
  let result = text;
  for (const [section, lists] of Object.entries(entries)) {
    for (const [key, items] of Object.entries(lists)) {
      const list = settings[section]?.[key] ?? [];
      const missing = items.filter((item) => !list.some((other) => isIn(other, item)));
      for (const item of missing) result = edit(result, [section, key, -1], item);
    }
  }
  return result;
}

/**
 * Takes out those of our items that `original` did not have, and the containers that only they needed. Gives null if
 * that leaves nothing of a file that did not exist, and nothing if the text is malformed.
 */
export function removeEntries(text: string, ours: Set<unknown>, original: string | null): string | null | undefined {
  const settings = read(text);
  if (!settings) return undefined;
  const before = read(original ?? '') ?? {};
  let result = text;
  for (const [section, keys] of Object.entries(LISTS)) {
    const untouched = result;
    for (const key of keys) {
      const [list = [], own] = [settings[section]?.[key], before[section]?.[key]];
      const kept = list.flatMap((item) => (own?.includes(item) ? [item] : without(item, ours)));
      if (!isDeepStrictEqual(kept, list))
        result = edit(result, [section, key], kept.length > 0 || own ? kept : undefined);
    }
    const isEmptied = result !== untouched && Object.keys(read(result)?.[section] ?? {}).length === 0;
    if (isEmptied && !before[section]) result = edit(result, [section], undefined);
  }
  return result !== text && original === null && /^\s*\{\s*\}\s*$/.test(result) ? null : result;
}

/** Our hook still counts if the user has given it a time-out, or has put another beside it. */
function isIn(entry: unknown, item: unknown): boolean {
  const commands = (group: unknown): unknown[] =>
    isObject(group) && Array.isArray(group.hooks) ? group.hooks.map((hook) => hook?.command) : [group];
  return commands(entry).includes(commands(item)[0]);
}

/** What is left of a rule, or of a group of hooks. The user may have added a hook of their own to our group. */
function without(item: unknown, ours: Set<unknown>): unknown[] {
  if (!isObject(item) || !Array.isArray(item.hooks)) return ours.has(item) ? [] : [item];
  const hooks = item.hooks.filter((hook) => !ours.has(hook?.command));
  return hooks.length === 0 && item.hooks.length > 0 ? [] : [{ ...item, hooks }];
}

function read(text: string): Partial<Entries> | undefined {
  const errors: ParseError[] = [];
  const settings: unknown = parse(text.replace(/^\ufeff/, ''), errors, { allowTrailingComma: true });
  if (errors.length > 0 || !isObject(settings)) return undefined;
  const isSound = Object.entries(LISTS).every(([section, keys]) => {
    const { [section]: lists = {} } = settings;
    return isObject(lists) && keys.every((key) => lists[key] === undefined || Array.isArray(lists[key]));
  });
  return isSound ? (settings as Entries) : undefined;
}

function edit(text: string, path: JSONPath, value: unknown): string {
  const [, mark = '', body = ''] = /^(\ufeff?)(.*)$/s.exec(text) ?? [];
  const indent = /^[ \t]+(?=")/m.exec(body)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: !indent.includes('\t'), tabSize: indent.length };
  return mark + applyEdits(body, modify(body, path, value, { formattingOptions }));
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
