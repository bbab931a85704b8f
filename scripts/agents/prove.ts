// The part that main.ts starts inside the namespaces: runs every check, prints the tables, and exits 1 on a failure.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmdirSync, rmSync } from 'node:fs';
import { networkInterfaces, tmpdir } from 'node:os';
import { join } from 'node:path';
import { AGENTS, type Agent, type Winner } from './agents.ts';
import { CHECKS } from './checks.ts';
import { PLUGIN_CHECKS } from './plugins.ts';
import { followedProject, STARTS } from './starts.ts';
import {
  createWorld,
  description,
  execute,
  LAYOUTS,
  type Place,
  type Placed,
  placeProject,
  skillFiles,
  withSudo,
  write,
} from './world.ts';

const ATTACHMENTS = ['unmounted', 'bind', 'davfs2'];

const [installed = '', only = ''] = process.argv.slice(2);
const isChosen = (label: string) => new RegExp(only).test(label);
assert.ok(process.pid === 1 && Object.keys(networkInterfaces()).length === 0, 'start this with: npm run agents');
const folder = realpathSync(mkdtempSync(join(tmpdir(), 'skillmount-agents-')));
// The world lies on a file system of this namespace's own, so all of it goes when that is unmounted.
execFileSync('mount', ['-t', 'tmpfs', '-o', 'mode=755', 'tmpfs', folder]);
const world = await createWorld(folder, installed);
const root = { ...world, asRoot: true };
try {
  await execute(root, 'ip', ['link', 'set', 'lo', 'up']);
  // davfs2 never removes the folder that it makes here for each mount.
  await execute(root, 'mount', ['-t', 'tmpfs', '-o', 'X-mount.mkdir', 'tmpfs', '/var/cache/davfs2']);
  const scripted = Object.values(AGENTS).flatMap((agent) => (agent.needsScript ? [agent.package] : []));
  const rebuild = ['rebuild', '--offline', '--prefix', installed, ...scripted];
  await execute(root, 'npm', rebuild, { env: { HOME: join(folder, 'root'), TMPDIR: folder } });
  const results = await runChecks();
  const starts = await runStarts();
  const plugins = await runPlugins();
  const clashes = await runClashes();
  printTable(['Agent', 'Check', ...ATTACHMENTS], results);
  printTable(['Agent', 'After one `place` in the main checkout', 'Result'], starts);
  printTable(['Agent', 'With a plugin pinned', 'Result'], plugins);
  printTable(['Agent', 'Global folder', 'Skill that it loads'], clashes);
} finally {
  await withSudo(world, ['unmount']);
  execFileSync('umount', ['--lazy', folder]);
  rmdirSync(folder);
}

/** Every project is placed once, before anything is mounted: a mount must need no change to a worktree. */
async function runChecks(): Promise<string[][]> {
  const rows = [];
  for (const check of CHECKS.filter(({ id, claim }) => isChosen(`${id} ${claim}`))) {
    const projects: Placed[] = [];
    for (const layout of LAYOUTS) projects.push(await placeProject(world, check.id, layout, check));
    const { title, version } = AGENTS[check.id];
    rows.push({ check, projects, cells: [`${title} ${version}`, check.claim] });
  }
  for (const attachment of ATTACHMENTS) {
    if (attachment !== 'unmounted') await withSudo(world, ['mount', '--method', attachment]);
    for (const { check, projects, cells } of rows) {
      const passed = [];
      for (const placed of projects) {
        const label = `${check.id} ${check.claim} (${attachment}, ${placed.layout})`;
        passed.push(await attempt(label, () => check.run(placed)));
      }
      cells.push(passed.every(Boolean) ? 'pass' : 'FAIL');
    }
  }
  await withSudo(world, ['unmount']);
  return rows.map(({ cells }) => cells);
}

async function runStarts(): Promise<string[][]> {
  const rows = [];
  for (const { id, claim, run } of STARTS.filter(({ id, claim }) => isChosen(`${id} ${claim}`))) {
    const passed = await attempt(`${id} ${claim}`, async () => run(await followedProject(world, id)));
    rows.push([AGENTS[id].title, claim, passed ? 'pass' : 'FAIL']);
  }
  return rows;
}

async function runPlugins(): Promise<string[][]> {
  const rows = [];
  for (const { id, claim, run } of PLUGIN_CHECKS.filter(({ id, claim }) => isChosen(`${id} ${claim}`))) {
    const passed = await attempt(`${id} ${claim}`, () => run(world));
    rows.push([AGENTS[id].title, claim, passed ? 'pass' : 'FAIL']);
  }
  return rows;
}

async function runClashes(): Promise<string[][]> {
  const rows = [];
  for (const [id, agent] of Object.entries(AGENTS).filter(([id]) => isChosen(`${id} clash`))) {
    const placed = await placeProject(world, id, 'folder link');
    for (const [global, expected] of Object.entries(agent.globals)) {
      const passed = await attempt(`${id} loads ${expected} in a clash with ~/${global}`, async () => {
        const winner = await findWinner(agent, placed, global);
        assert.ok(expected === 'either' ? winner !== 'both' : winner === expected, `it loaded: ${winner}`);
      });
      rows.push([agent.title, `\`~/${global}\``, passed ? expected : 'FAIL']);
    }
  }
  return rows;
}

async function findWinner(agent: Agent, place: Place, global: string): Promise<Winner> {
  write(place.env.HOME, skillFiles(global, 'global', ['pdf', 'mine']));
  const listed = await agent.list(place).finally(() => rmSync(join(place.env.HOME, global), { recursive: true }));
  // Otherwise the project would also win where the agent never looks.
  assert.ok(listed.includes(description('global', 'mine')), `~/${global} is not read`);
  const loaded = (['project', 'global'] as const).filter((owner) => listed.includes(description(owner, 'pdf')));
  assert.ok(loaded[0], 'neither skill is listed');
  return loaded.length === 2 ? 'both' : loaded[0];
}

async function attempt(label: string, check: () => Promise<void>): Promise<boolean> {
  try {
    await check();
    console.error(`pass  ${label}`);
    return true;
  } catch (error) {
    console.error(`FAIL  ${label}\n${error}`);
    process.exitCode = 1;
    return false;
  }
}

function printTable(head: string[], rows: string[][]): void {
  console.log(`\n${[head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n')}`);
}
