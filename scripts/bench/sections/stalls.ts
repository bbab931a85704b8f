// How long each operation of the built library holds its caller's event loop, on inputs up to the limits.
import { chmodSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkInstalled, type Source } from '../corpus.ts';
import { type Files, folder, KB, MB, type Random, skill, times } from '../generate.ts';
import { OURS } from '../installers.ts';
import { exec, git, lacking, newFolder, newUser, ROOT, script } from '../lab.ts';
import { type Bench, lazy } from '../measure.ts';

const small = (random: Random, at: number, files: number): Files =>
  skill(random, at, files, KB).map(([path, content]) => [path, content.subarray(0, KB)]);

const SHAPES: Record<string, (random: Random) => Files> = {
  '4,000 files': (random) => times(40, (at) => small(random, at, 100)).flat(),
  'a skill of 20,000 files': (random) => [
    ...small(random, 0, 1),
    ...folder('skills/skill-0/data', 19_999, '.md', () => random.text(100)),
  ],
  'a file of 100 MB': (random) => [
    ...small(random, 0, 1),
    ['skills/skill-0/data.txt', Buffer.alloc(100 * MB, random.text(MB))],
  ],
  '800 skills': (random) => times(800, (at) => small(random, at, 4)).flat(),
  '10,000 skills': (random) => times(10_000, (at) => small(random, at, 1)).flat(),
};

const STEPS = ['add', 'first place', 'warm place', 'status', 'verify', 'repair', 'export', 'gc', 'cold place'] as const;

export async function stalls({ corpus, race }: Bench): Promise<void> {
  for (const [index, [input, shape]] of Object.entries(SHAPES).entries()) {
    const measured = lazy(async () => measureSteps(await corpus.generate(`stalls-${index}`, shape)));
    const skip = lacking('/proc/thread-self/schedstat');
    const sides = STEPS.map((name) => ({ name, skip, sample: async () => (await measured())[name] }));
    await race({ work: input, sides, rounds: 1 });
  }
}

/** Each step leaves the project as the next one needs it. */
async function measureSteps(source: Source): Promise<Record<(typeof STEPS)[number], number>> {
  const user = newUser();
  await git(user, 'init');
  const hold = async (call: string, options = {}) => {
    const command = script('stall-call.ts', call, JSON.stringify({ cwd: user.cwd, ...options }));
    return Number((await exec({ ...user, cwd: ROOT }, command)).stdout);
  };
  const add = await hold('add', { source: source.url, all: true });
  await git(user, 'add', '--all');
  await git(user, 'commit', '--message=Pin skills');
  const placed = {
    'first place': await hold('place'),
    'warm place': await hold('place'),
    status: await hold('status'),
    verify: await hold('verify'),
  };
  const [first = ''] = readdirSync(join(user.cwd, OURS.placed));
  const edited = join(user.cwd, OURS.placed, first, 'SKILL.md');
  chmodSync(edited, 0o644);
  writeFileSync(edited, 'edited');
  const repair = await hold('verify', { repair: true });
  const exported = await hold('exportSet', { target: join(newFolder(), 'image'), format: 'oci' });
  await hold('unplace');
  const gc = await hold('gc', { olderThan: '0' });
  const cold = await hold('place');
  checkInstalled(join(user.cwd, OURS.placed), source.skills);
  return { add, ...placed, repair, export: exported, gc, 'cold place': cold };
}
