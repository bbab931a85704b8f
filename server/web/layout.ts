import { hash } from 'node:crypto';
import { html, type Markup, revealed } from '../markup.ts';
import { SCRIPT } from './script.ts';
import { STYLE } from './style.ts';

export interface Page {
  title: string;
  /** The pages above this one, as label and path within the share. The home page has none, not even an empty list. */
  trail?: [string, string][];
  status?: number;
  /** Made a piece at a time as the page is sent: a set may have 10,000 skills to describe. */
  body: Body;
}

export type Body = Markup | false | Iterable<Body>;

const allowed = (source: string) => `'sha256-${hash('sha256', source, 'base64')}'`;

export const PAGE_HEADERS = {
  'Content-Type': 'text/html; charset=utf-8',
  'Cache-Control': 'no-store',
  'Content-Security-Policy': `default-src 'none'; style-src ${allowed(STYLE)}; script-src ${allowed(SCRIPT)}; img-src 'self' data:; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'`,
  // A skill's links lead to other sites, which must not learn the share's address or a digest.
  'Referrer-Policy': 'no-referrer',
  'X-DNS-Prefetch-Control': 'off',
  'X-Content-Type-Options': 'nosniff',
};

export function* renderPage({ title, trail, body }: Page, base: string): Generator<Buffer> {
  yield Buffer.from(
    html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · skillmount</title>
<link rel="icon" href="data:,">
<style>${{ source: STYLE }}</style>
`.source,
  );
  const search = html`<form role="search" action="${base}/-/"><input type="search" name="q" placeholder="Search skills" aria-label="Search skills"></form>`;
  const links = trail?.map(([label, href]) => html` / <a href="${base}${href}">${label}</a>`);
  const header = html`<header><nav><a href="${base}/-/">skillmount</a>${links}</nav>${trail && search}</header><main>`;
  yield Buffer.from(revealed(header));
  yield* renderBody(body);
  yield Buffer.from(`</main>\n<script>${SCRIPT}</script>\n</html>\n`);
}

function* renderBody(body: Body): Generator<Buffer> {
  if (body && 'source' in body) yield Buffer.from(revealed(body));
  else for (const part of body || []) yield* renderBody(part);
}
