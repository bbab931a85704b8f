import { decode, redact } from '../../support/text.ts';
import { readHeads, type Tree } from '../source/tree.ts';

/** For each of these submodules, a sentence that names the source to add in its place. */
export async function describeSubmodules(tree: Tree, paths: readonly string[]): Promise<string[]> {
  const file = paths.length > 0 ? tree.list('').get('.gitmodules') : undefined;
  const bytes = file?.kind === 'file' ? (await readHeads(tree, [file.id], 1 << 20)).get(file.id) : undefined;
  const sections = (bytes ? decode(bytes) : '').split(/^\s*\[/m);
  const value = (section: string, key: string) =>
    new RegExp(`^\\s*${key}\\s*=\\s*"?(.*?)"?\\s*$`, 'm').exec(section)?.[1];
  return paths.map((path) => {
    const url = value(sections.find((section) => value(section, 'path') === path) ?? '', 'url');
    return `${path} is a submodule, which is not fetched; for its skills, run: skillmount add ${url ? redact(url) : '<its URL>'}`;
  });
}
