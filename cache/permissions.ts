// The settings in a skill or plugin that make an agent run something without asking. A review lists them first.
import { ignoring } from '../support/error.ts';
import { frontmatterFields } from '../support/frontmatter.ts';
import { decode } from '../support/text.ts';

export interface PermissionChange {
  path: string;
  key: 'allowed-tools' | 'hooks' | 'mcpServers' | 'lspServers' | 'monitors';
  /** The value as text. Null where the key is not set. */
  from: string | null;
  to: string | null;
}

type Key = PermissionChange['key'];
type Fields = Record<string, unknown>;

const KEYS: Key[] = ['allowed-tools', 'hooks', 'mcpServers', 'lspServers', 'monitors'];
/** A skill's own file, and a plugin's commands and agents. */
const WITH_FRONTMATTER = /(^|\/)SKILL\.md$|^(commands|agents)\/.*\.md$/is;
/** A plugin's manifest can name any JSON file as its hooks or servers. */
const JSON_FILE = /\.json$/i;
/** These files may hold their value without the key around it. */
const BARE: Record<string, Key> = {
  '.mcp.json': 'mcpServers',
  '.lsp.json': 'lspServers',
  'monitors/monitors.json': 'monitors',
};

/** How one changed file's settings differ. `read` gives its old and new content, and is called only if it can hold any. */
export function permissionChanges(path: string, read: () => (Buffer | undefined)[]): PermissionChange[] {
  if (!WITH_FRONTMATTER.test(path) && !JSON_FILE.test(path)) return [];
  const [before, after] = read().map((bytes) => bytes && fieldsOf(path, bytes));
  return KEYS.flatMap((key) => {
    const [from, to] = [asText(before?.[key]), asText(after?.[key])];
    return from === to ? [] : { path, key, from, to };
  });
}

function fieldsOf(path: string, bytes: Buffer): Fields {
  if (WITH_FRONTMATTER.test(path))
    return ignoring(['invalid-skill', 'limit'], () => frontmatterFields(bytes, path)) ?? mentionedKeys(bytes);
  try {
    const value = JSON.parse(decode(bytes));
    const key = BARE[path];
    return key ? { [key]: value[key] ?? value } : { ...value.experimental, ...value };
  } catch {
    return mentionedKeys(bytes);
  }
}

/** An agent may read a file that does not parse here, so each key that the file seems to set is reported. */
function mentionedKeys(bytes: Buffer): Fields {
  const text = decode(bytes);
  const mentioned = KEYS.filter((key) => new RegExp(`\\b${key}["']?\\s*:`).test(text));
  return Object.fromEntries(mentioned.map((key) => [key, `(does not parse, ${bytes.length} bytes: read the file)`]));
}

function asText(value: unknown): string | null {
  if (value === undefined || value === null) return null;
  if (typeof value === 'string') return value;
  // A YAML alias can make a value contain itself, which JSON cannot write.
  try {
    return JSON.stringify(value);
  } catch {
    return '(refers to itself: read the file)';
  }
}
