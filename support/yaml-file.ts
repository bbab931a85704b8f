import { isUtf8 } from 'node:buffer';
import { type Document, isMap, isNode, isScalar, isSeq, visit } from 'yaml';
import * as z from 'zod';
import { SkillmountError } from './error.ts';
import { checkLimit } from './limits.ts';
import { decode, didYouMean } from './text.ts';
import { parseBounded } from './yaml-bounded.ts';

// Every scalar but null is read as text, so `ref: 1.10` stays 1.10. These schemas turn text into the few other types.
export const text = z.string().min(1, 'must not be empty');
export const version = z.preprocess(Number, z.literal([1, 2], 'must be 1 or 2')).describe('The format version.');
export const digestText = z.string().regex(/^sha256:[0-9a-f]{64}$/, 'is not sha256: and 64 hex digits');
export const flag = z.preprocess((value) => z.stringbool().safeParse(value).data ?? value, z.boolean());

/** A list, or one item written without brackets. */
export function listOf(item: z.ZodType<string, string>) {
  return z.union([z.array(item), item]).transform((value) => [value].flat());
}

/** A file's bytes. If they have just been printed from a document, that spares the parse. */
export type YamlFile = Buffer | { bytes: Buffer; document: Document };

/** Reads one of our YAML files. A mistake in it is reported with the file, the line and the likely mend. */
export function parseYaml<T>(yaml: YamlFile, file: string, schema: z.ZodType<T>): { data: T; document: Document } {
  const { bytes, document: printed } = 'bytes' in yaml ? yaml : { bytes: yaml };
  checkLimit('projectFileBytes', bytes.length, file);
  const source = decode(bytes);
  const refuse = (offset: number, problem: string, hint: string) =>
    new SkillmountError(
      'invalid-file',
      `${file}:${source.slice(0, offset).split('\n').length}: ${problem}`,
      isUtf8(bytes) ? hint : `save the file as UTF-8, which it is not; then ${hint}`,
    );

  const marker = source.search(/^(<{7}|>{7})( |\r?$)/m);
  if (marker >= 0)
    throw refuse(marker, 'unresolved merge', 'keep the entries you want, and remove the conflict markers');

  const document = printed ?? parseBounded(source, file, 'projectFileTokens', { customTags: ['null'] });
  const [error] = document.errors;
  if (error) throw refuse(error.pos[0], `not valid YAML: ${error.message}`, 'correct that line');
  let aliases = 0;
  visit(document, {
    // The library searches the document anew for each.
    Alias: () => checkLimit('projectFileAliases', ++aliases, file),
    Map(_, map) {
      const seen = new Set<unknown>();
      for (const { key } of map.items) {
        if (!isScalar(key)) continue;
        if (seen.has(key.value)) throw refuse(key.range?.[0] ?? 0, `${key.value} appears twice`, 'keep one of them');
        seen.add(key.value);
      }
    },
  });

  let value: Record<string, unknown>;
  try {
    // A key with nothing after it counts as absent.
    value = document.toJS({ reviver: (_, item) => (item === '' || item === null ? undefined : item) }) ?? {};
  } catch (cause) {
    if (!(cause instanceof ReferenceError)) throw cause;
    throw refuse(0, `its aliases cannot be expanded: ${cause.message}`, 'write the values out');
  }
  const refuseKey = (path: PropertyKey[], problem: string, hint: string) =>
    refuse(offsetOf(document, path), problem, hint);
  if (Number(value.version) > 2)
    throw refuseKey(['version'], `version ${value.version} is newer than this release reads`, 'upgrade skillmount');

  const result = schema.safeParse(value, { error: describeIssue, jitless: true });
  if (result.success) return { data: result.data, document };
  // A misspelt key is the cause of the required one that is missing.
  const { issues } = result.error;
  const issue = (issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0]) as z.core.$ZodIssue;
  if (issue.code === 'unrecognized_keys')
    throw refuseKey([...issue.path, ...issue.keys.slice(0, 1)], `unknown key ${issue.keys[0]}`, issue.message);
  const subject = issue.path.join('.') || 'the file';
  const hint = (issue.code === 'custom' && issue.params?.hint) || 'correct that line';
  throw refuseKey(issue.path, `${subject} ${issue.message}`, hint);
}

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'unrecognized_keys': {
      const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
      return `${didYouMean(issue.keys[0] ?? '', known)}The keys here are ${known.join(', ')}`;
    }
    case 'invalid_type': {
      const kinds: Record<string, string> = { string: 'text', array: 'a list', boolean: 'true or false' };
      return issue.input === undefined ? 'is missing' : `must be ${kinds[issue.expected] ?? 'a mapping'}`;
    }
    case 'invalid_key':
      return issue.issues[0]?.message;
    case 'invalid_union':
      return 'must be a list of words';
    default:
      return undefined;
  }
}

/** Where the deepest part of `path` that exists is written. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const marked = pair?.key ?? node;
    if (isNode(marked)) offset = marked.range?.[0] ?? offset;
  }
  return offset;
}
