// vitest follows links and reads no ignore file, so it takes a skill's tests for the project's. Only its own
// configuration can stop that, and since that is a program, the user has to edit it.
import { join } from 'node:path';
import { readSkillIndex, storeOf } from '../../cache/store.ts';
import type { Context } from '../../support/context.ts';
import { listIfExists, readIfExists } from '../../support/files.ts';
import { agentFolder, DEFAULT_AGENTS } from '../agents.ts';
import type { Worktree } from '../repository.ts';
import type { Project } from './project.ts';

const TEST_FILE = /\.(test|spec)\.[cm]?[jt]sx?$/;
const CONFIG_FILE = /^(vite(st)?\.config\.[cm]?[jt]s|package\.json)$/;

export function warnOfVitest(context: Context, { root }: Worktree, { agents, pins }: Project): void {
  const config = listIfExists(root)
    .filter((name) => CONFIG_FILE.test(name))
    .map((name) => readIfExists(join(root, name)))
    .join('\n');
  const folders = [...new Set((agents ?? DEFAULT_AGENTS).map(agentFolder))].filter((one) => !config.includes(one));
  if (!config.includes('vitest') || folders.length === 0) return;
  const store = storeOf(context.home);
  const tested = pins.filter(({ digest }) => readSkillIndex(store, digest)?.some(({ path }) => TEST_FILE.test(path)));
  if (tested.length === 0) return;
  context.warn(
    `by default, vitest runs the tests inside ${tested.map(({ name }) => name).join(', ')}; in its configuration, set ` +
      `test.exclude to [...configDefaults.exclude, ${folders.map((folder) => `'${folder}/**'`).join(', ')}]`,
  );
}
