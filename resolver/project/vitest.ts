// vitest follows links and reads no ignore file, so it takes a skill's tests for the project's. Only its own
// configuration can stop that, and since that is a program, the user has to edit it.
import { join } from 'node:path';
import { cacheOf, readSkillIndex } from '../../cache/layout.ts';
import type { Context } from '../../support/context.ts';
import { listIfExists, readIfExists } from '../../support/files.ts';
import type { Pin } from './project.ts';

const TEST_FILE = /\.(test|spec)\.[cm]?[jt]sx?$/;
const CONFIG_FILE = /^(vite(st)?\.config\.[cm]?[jt]s|package\.json)$/;

/** The rule that the project lacks, if it uses vitest and a pinned skill has tests. */
export function missingForVitest(context: Context, root: string, folders: string[], pins: Pin[]) {
  const config = listIfExists(root)
    .filter((name) => CONFIG_FILE.test(name))
    .map((name) => readIfExists(join(root, name)))
    .join('\n');
  const isNamed = (folder: string) => [folder, `${folder.split('/')[0]}/**`].some((text) => config.includes(text));
  const rules = folders.filter((folder) => !isNamed(folder)).map((folder) => `'${folder}/**'`);
  if (!config.includes('vitest') || rules.length === 0) return [];
  const cache = cacheOf(context.home);
  const tested = pins.filter(({ digest }) => readSkillIndex(cache, digest)?.some(({ path }) => TEST_FILE.test(path)));
  if (tested.length === 0) return [];
  return [
    {
      message: `nothing keeps vitest from running the tests inside ${tested.map(({ name }) => name).join(', ')}`,
      hint: `in vitest's configuration, set test.exclude to [...configDefaults.exclude, ${rules.join(', ')}]`,
    },
  ];
}
