/** HTML that is safe as it stands. Only {@link html} makes it, so text from a skill is always escaped. */
export interface Markup {
  readonly source: string;
}

type Part = string | number | false | undefined | Markup | readonly Part[];

export function html(literals: TemplateStringsArray, ...parts: Part[]): Markup {
  return { source: literals.map((literal, at) => literal + sourceOf(parts[at])).join('') };
}

/** For text and quoted attributes, in HTML and XML. */
export function escapeMarkup(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function sourceOf(part: Part): string {
  if (part === false || part === undefined) return '';
  if (typeof part !== 'object') return escapeMarkup(String(part));
  return 'source' in part ? part.source : part.map(sourceOf).join('');
}

/** Controls, and whatever takes no room on a screen, except the selector that makes an emoji colourful. */
const INVISIBLE =
  /(?<!\p{Extended_Pictographic})\ufe0f|(?![\t\n]|\r\n|\ufe0f)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/u;
const TAG_OR_INVISIBLE = new RegExp(`<[^>]*>|(?:${INVISIBLE.source}){1,100}`, 'gu');

/** The source, with each invisible character of its text spelt out, so that a reader sees all that a model would. */
export function revealed({ source }: Markup): string {
  if (!/[^\t\n -~]/.test(source)) return source;
  return source.replace(TAG_OR_INVISIBLE, (found) =>
    found.startsWith('<') ? found : `<mark title="Invisible characters">${Array.from(found, codeOf).join(' ')}</mark>`,
  );
}

function codeOf(character: string): string {
  return `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`;
}
