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
