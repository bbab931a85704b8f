// Writing the manifest and the lock. Both are edited as documents, so comments and other sections stay.
import { type Document, isMap, isScalar, type Node, Pair, Scalar, visit, YAMLMap, YAMLSeq } from 'yaml';
import { prefixed } from '../../cache/digest.ts';
import { SkillmountError } from '../../support/error.ts';
import { byName } from '../../support/text.ts';
import { needsQuotes, normalizeName } from '../skills/name.ts';
import { parseLock, parseManifest } from './parse.ts';
import { LOCK, MANIFEST, type ManifestEntry, type Pin } from './project.ts';

const NEW_MANIFEST = Buffer.from('version: 1\nagents: [claude-code]\n');
const NEW_LOCK = Buffer.from('# Written by skillmount add, remove, update and import.\nversion: 1\n');

/** `entries` lines up with the file's items, with new ones after them. One whose selection is empty is taken out. */
export function formatManifest(original: Buffer | undefined, entries: readonly ManifestEntry[]): Buffer {
  const { document, entries: before } = parseManifest(original ?? NEW_MANIFEST, MANIFEST);
  if (original && JSON.stringify(before) === JSON.stringify(entries)) return original;
  // An edit to one entry must not reach another through an anchor.
  visit(document, {
    Alias: (_, alias) => Object.assign(alias.resolve(document)?.clone() as Node, { anchor: undefined }),
  });
  if (!document.contents) document.set('version', '1');
  const list = collection(document, 'skills', YAMLSeq);
  list.items = entries.flatMap((entry, at) => {
    if (entry.select?.length === 0) return [];
    const item = list.items[at];
    const node = isMap(item) ? item : new YAMLMap();
    editEntry(node, isMap(item) ? before[at] : undefined, entry);
    return node;
  });
  list.flow = list.items.length === 0;
  return print(document, original);
}

export function formatLock(original: Buffer | undefined, pins: readonly Pin[]): Buffer {
  // zod drops this key when it reads a mapping, so the pin would vanish.
  if (pins.some(({ name, renamedFrom }) => name === '__proto__' || renamedFrom === '__proto__'))
    throw new SkillmountError('invalid-skill', 'a skill cannot be called __proto__', 'leave that skill out');
  const { document } = parseLock(original ?? NEW_LOCK, LOCK);
  const map = collection(document, 'skills', YAMLMap);
  const existing = new Map(map.items.map((pair) => [textOf(pair.key), pair]));
  map.items = pins.toSorted(byName).map(({ name, source, ref, commit, path, renamedFrom, digest }) => {
    const pair = existing.get(name) ?? new Pair(scalar(name));
    const node = isMap(pair.value) ? pair.value : new YAMLMap();
    const fields = { source, ref, commit, path, renamed_from: renamedFrom, digest: prefixed(digest) };
    for (const [key, value] of Object.entries(fields)) setText(node, key, value);
    pair.value = node;
    return pair;
  });
  map.flow = map.items.length === 0;
  return print(document, original);
}

function editEntry(node: YAMLMap, before: ManifestEntry | undefined, entry: ManifestEntry): void {
  if (JSON.stringify(before) === JSON.stringify(entry)) return;
  // A source written as owner/repo/path#ref is spelt out, now that its parts may change.
  for (const key of ['source', 'ref', 'path'] as const) setText(node, key, entry[key]);
  if (entry.select) {
    const list = collection(node, 'select', YAMLSeq);
    const existing = new Map(list.items.map((item) => [normalizeName(textOf(item)), item]));
    // One name a line lets two branches each add a skill without a conflict.
    if (existing.size === 0) list.flow = false;
    list.items = entry.select.map((name) => existing.get(name) ?? scalar(name));
  }
  if (JSON.stringify(before?.rename ?? []) === JSON.stringify(entry.rename)) return;
  const map = collection(node, 'rename', YAMLMap);
  const existing = new Map(map.items.map((pair) => [`${normalizeName(textOf(pair.key))} ${textOf(pair.value)}`, pair]));
  map.items = entry.rename.map(
    ([own, placed]) => existing.get(`${own} ${placed}`) ?? new Pair(scalar(own), scalar(placed)),
  );
  if (map.items.length === 0) node.delete('rename');
}

/** The list or mapping under `key`, made if something else is there. A comment on what it replaces is kept. */
function collection<T extends YAMLSeq | YAMLMap>(parent: Document | YAMLMap, key: string, Kind: new () => T): T {
  const existing = parent.get(key, true);
  if (existing instanceof Kind) return existing;
  const made = new Kind();
  if (isScalar(existing)) Object.assign(made, { comment: existing.comment, commentBefore: existing.commentBefore });
  parent.set(key, made);
  return made;
}

function setText(node: YAMLMap, key: string, value: string | undefined): void {
  const existing = node.get(key, true);
  if (value === undefined) node.delete(key);
  else if (existing?.value !== value) node.set(key, Object.assign(scalar(value), { comment: existing?.comment }));
}

function scalar(value: string): Scalar {
  return Object.assign(new Scalar(value), needsQuotes(value) && { type: Scalar.QUOTE_DOUBLE });
}

function textOf(node: unknown): string {
  return String(isScalar(node) ? node.value : node);
}

/** In the line endings, and with the byte-order mark, that the file had. */
function print(document: Document, original: Buffer | undefined): Buffer {
  const mark = original?.subarray(0, 3).toString() === '\ufeff' ? '\ufeff' : '';
  const text = document.toString({ lineWidth: 0, flowCollectionPadding: false });
  return Buffer.from(mark + text.replace(/\r*\n/g, original?.includes('\r\n') ? '\r\n' : '\n'));
}
