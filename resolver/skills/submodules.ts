import { redact } from '../../support/text.ts';
import { submoduleUrls } from '../source/git/submodules.ts';
import type { Tree } from '../source/tree.ts';

/** For each of these submodules, a sentence that names the source to add in its place. */
export async function describeSubmodules(tree: Tree, paths: readonly string[]): Promise<string[]> {
  const urls = paths.length > 0 ? await submoduleUrls(tree) : undefined;
  return paths.map(
    (path) =>
      `${path} is a submodule, which is not fetched; for its skills, run: skillmount add ${redact(urls?.get(path) ?? '<its URL>')}`,
  );
}
