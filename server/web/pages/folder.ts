import { isDigest } from '../../../cache/digest.ts';
import { html } from '../../markup.ts';
import { hrefOf } from '../../path.ts';
import type { FolderResource } from '../../resources.ts';
import type { Page } from '../layout.ts';
import { fileList } from '../parts.ts';
import { short } from '../visit.ts';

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
  return {
    title: folder.name,
    trail: names
      .slice(0, -1)
      .map((name, at) => [isDigest(name) ? short(name) : name, hrefOf(names.slice(0, at + 1), 'folder')]),
    body: [html`<h1>${folder.name}</h1>`, fileList(children())],
  };
}
