// The two pages that know nothing of skills.

import { isDigest } from '../../../cache/digest.ts';
import { html } from '../../markup.ts';
import { hrefOf } from '../../path.ts';
import type { FolderResource } from '../../resources.ts';
import type { Page } from '../layout.ts';
import { fileList } from '../parts.ts';
import { type Miss, short } from '../visit.ts';

/** What a GET of one of the share's folders gives. Its links lead to raw bytes. */
export function folderPage(base: string, names: string[], folder: FolderResource): Page {
  function* children() {
    for (const name of folder.names()) {
      const child = folder.child(name);
      if (!child) continue;
      const href = base + hrefOf([...names, child.name], child.kind);
      yield child.kind === 'file' ? { label: child.name, href, file: child.file } : { label: `${child.name}/`, href };
    }
  }
  function* body() {
    yield html`<h1>${folder.name}</h1>`;
    yield* fileList(children());
  }
  return {
    title: folder.name,
    trail: names
      .slice(0, -1)
      .map((name, at) => [isDigest(name) ? short(name) : name, hrefOf(names.slice(0, at + 1), 'folder')]),
    body: body(),
  };
}

export function missPage(base: string, { title, advice, status }: Miss): Page {
  const body = [html`<h1>${title}</h1>${advice}<p class="bar"><a href="${base}/-/">See every set</a></p>`];
  return { title, trail: [], status, body };
}
