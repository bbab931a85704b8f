// Writing the manifest and the lock. Both are edited as documents, so comments and other sections stay.
import { type Document, isMap, isScalar, type Node, Pair, Scalar, visit, YAMLMap, YAMLSeq } from 'yaml';
import { prefixed } from '../../cache/digest.ts';
import { SkillmountError } from '../../support/error.ts';
import { byName } from '../../support/text.ts';
import { needsQuotes, normalizeName } from '../skills/name.ts';
import { isRange } from '../source/grammar.ts';
import { parseLock, parseManifest, parseProject } from './parse.ts';
import {
  LOCK,
  MANIFEST,
  type ManifestEntry,
  type Pin,
  type Project,
  type ProjectFiles,
  resolutionOf,
} from './project.ts';

const NEW_MANIFEST = Buffer.from(
  "# The skills that this project's coding agents use. To get them, run: skillmount place\nversion: 1\nagents: [claude-code]\n",
);
const NEW_LOCK = Buffer.from('# Written by skillmount add, remove, update and import.\nversion: 1\n');

/** The new content of both files, and the project as it will be read back from them. */
export function formatProject(files: ProjectFiles, project: Project) {
  const manifest = formatManifest(files.manifest, project);
  const lock = formatLock(files.lock, project.pins);
  return { manifest: manifest.bytes, lock: lock.bytes, read: parseProject({ folder: files.folder, manifest, lock }) };
}

/** The entries line up with the file's items, with new ones after them. One that selects nothing is taken out. */
function formatManifest(original: Buffer | undefined, project: Project) {
  const { document, options, entries: before } = parseManifest(original ?? NEW_MANIFEST, MANIFEST);
  const { entries, agents = options.agents, base, writable, minimumAge } = project;
  if (original && same([options, before], [{ agents, base, writable, minimumAge }, entries]))
    return { bytes: original, document };
  // An edit to one entry must not reach another through an anchor.
  visit(document, {
    Alias: (_, alias) => Object.assign(alias.resolve(document)?.clone() as Node, { anchor: undefined }),
  });
  if (!document.contents) document.set('version', '1');
  if (!same(agents, options.agents)) setList(document, 'agents', agents);
  if (!same(writable, options.writable)) setList(document, 'writable', writable);
  setText(document, 'base', base);
  setText(document, 'minimum_age', minimumAge);
  const list = collection(document, 'skills', YAMLSeq);
  list.items = entries.flatMap((entry, at) => {
    if (isEmpty(entry)) return [];
    const item = list.items[at];
    const node = isMap(item) ? item : new YAMLMap();
    editEntry(node, isMap(item) ? before[at] : undefined, entry);
    return node;
  });
  list.flow = list.items.length === 0;
  const isNew = (entry: ManifestEntry) => !isEmpty(entry) && (entry.type || entry.plugins || isRange(entry.ref ?? ''));
  setVersion(document, Boolean(base || writable || minimumAge) || entries.some(isNew));
  return print(document, original);
}

export function formatLock(original: Buffer | undefined, pins: readonly Pin[]) {
  // zod drops this key when it reads a mapping, so the pin would vanish.
  if (pins.some(({ name, renamedFrom }) => name === '__proto__' || renamedFrom === '__proto__'))
    throw new SkillmountError('invalid-skill', 'a skill cannot be called __proto__', 'leave that skill out');
  const { document } = parseLock(original ?? NEW_LOCK, LOCK);
  const map = collection(document, 'skills', YAMLMap);
  const existing = new Map(map.items.map((pair) => [textOf(pair.key), pair]));
  map.items = pins.toSorted(byName).map((pin) => {
    const pair = existing.get(pin.name) ?? new Pair(scalar(pin.name));
    const node = isMap(pair.value) ? pair.value : new YAMLMap();
    const { source, ref, path, plugin, omit, renamedFrom, patch } = pin;
    const written = plugin && { source: plugin.source, ...resolutionOf(plugin), skills: plugin.skills };
    setFields(node, { source, ref, ...resolutionOf(pin), path, plugin: written, omit, renamed_from: renamedFrom });
    setFields(node, { digest: prefixed(pin.digest), patch });
    pair.value = node;
    return pair;
  });
  map.flow = map.items.length === 0;
  setVersion(
    document,
    pins.some(
      ({ type, tag, submodules, plugin, omit, patch, ref = '' }) =>
        type || tag || submodules || plugin || omit || patch || isRange(ref),
    ),
  );
  return print(document, original);
}

/** A file says version 2 only while it holds something new, so that an older release reads every file that it can. */
function setVersion(document: Document, isNew: boolean): void {
  const written = document.get('version', true);
  if (isScalar(written) && written.value) {
    if (Number(written.value) !== (isNew ? 2 : 1)) written.value = isNew ? '2' : '1';
  } else if (isNew) document.set('version', '2');
}

function isEmpty({ select, plugins }: ManifestEntry): boolean {
  return select?.length === 0 && !plugins?.length;
}

function editEntry(node: YAMLMap, before: ManifestEntry | undefined, entry: ManifestEntry): void {
  if (same(before, entry)) return;
  // A source written as owner/repo/path#ref is spelt out, now that its parts may change.
  for (const key of ['source', 'type', 'ref', 'path'] as const) setText(node, key, entry[key]);
  if (entry.select) setList(node, 'select', entry.select);
  setList(node, 'plugins', entry.plugins);
  if (same(before?.rename ?? [], entry.rename)) return;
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

function setList(node: Document | YAMLMap, key: string, names: readonly string[] = []): void {
  if (names.length === 0) return void node.delete(key);
  const list = collection(node, key, YAMLSeq);
  const existing = new Map(list.items.map((item) => [normalizeName(textOf(item)), item]));
  // One name a line lets two branches each add a skill without a conflict.
  if (existing.size === 0) list.flow = false;
  list.items = names.map((name) => existing.get(name) ?? scalar(name));
}

function setFields(node: YAMLMap, fields: object): void {
  for (const [key, value] of Object.entries(fields)) {
    if (Array.isArray(value)) setList(node, key, value);
    else if (typeof value !== 'object') setText(node, key, value);
    else {
      const map = collection(node, key, YAMLMap);
      map.items = map.items.filter((pair) => Object.hasOwn(value, textOf(pair.key)));
      setFields(map, value);
    }
  }
}

function setText(node: Document | YAMLMap, key: string, value: string | undefined): void {
  const existing = node.get(key, true) as Scalar | undefined;
  if (value === undefined) node.delete(key);
  else if (existing?.value !== value) node.set(key, Object.assign(scalar(value), { comment: existing?.comment }));
}

function same(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

function scalar(value: string): Scalar {
  return Object.assign(new Scalar(value), needsQuotes(value) && { type: Scalar.QUOTE_DOUBLE });
}

function textOf(node: unknown): string {
  return String(isScalar(node) ? node.value : node);
}

/** In the line endings, and with the byte-order mark, that the file had. */
function print(document: Document, original: Buffer | undefined) {
  const mark = original?.subarray(0, 3).toString() === '\ufeff' ? '\ufeff' : '';
  const text = document.toString({ lineWidth: 0, flowCollectionPadding: false });
  return { bytes: Buffer.from(mark + text.replace(/\r*\n/g, original?.includes('\r\n') ? '\r\n' : '\n')), document };
}
