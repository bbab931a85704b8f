// Puts a run's results in the manual.
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, type } from 'node:os';
import { join } from 'node:path';
import { drawChart } from './chart.ts';
import type { Corpus, Source } from './corpus.ts';
import { needsNewerNode, PEERS, whySkipped } from './installers.ts';
import { ROOT } from './lab.ts';
import type { Row } from './measure.ts';
import type { Plan, SectionName } from './options.ts';
import { figureTables } from './report.ts';

const PAGE = join(ROOT, 'docs/benchmarks.md');
const CHART = join(ROOT, 'docs/benchmarks.svg');
const MACHINE = `Node ${process.versions.node} on ${type()}, ${availableParallelism()} cores of ${cpus()[0]?.model.trim()}`;

/** The page's tables, and the sections whose rows each of them holds. */
const TABLES: Record<string, SectionName[]> = {
  installers: ['place', 'add', 'real'],
  commands: ['commands', 'sources'],
  worktrees: ['worktrees'],
  share: ['share', 'mounts'],
  transfer: ['transfer', 'team'],
  stalls: ['stalls'],
};

/** The machine, the versions and the inputs. */
export function describeRun(plan: Plan, { small, large, bulky, real }: Corpus): string {
  const tools = [versionOf('git', '--version'), versionOf('nginx', '-v'), versionOf('rclone', 'version')];
  const peers = PEERS.filter((peer) => !whySkipped(peer, plan)).map((peer) =>
    needsNewerNode(peer) ? `${peer.package} on ${versionOf(String(plan.newerNode), '-v', 'Node')}` : peer.package,
  );
  const summaries = (sources: Source[]) => sources.map(({ summary }) => summary).join(', ');
  return [
    `- The run used ${MACHINE}${plan.rounds ? `, with \`--rounds ${plan.rounds}\`` : ''}.`,
    `- The other programs were ${[...peers, ...tools.flat()].join(', ')}.`,
    `- The sources from seed ${plan.seed} were ${summaries([small, large, bulky])}.`,
    ...(real.length > 0 ? [`- The real repositories were ${summaries(real)}.`] : []),
  ].join('\n');
}

/** Draws the chart, and replaces what stands between each of the page's `<!-- name -->` and `<!-- /name -->`. */
export function writePage(setting: string, results: Map<SectionName, Row[]>): void {
  const tables = Object.entries(TABLES).map(([name, sections]) => {
    // The page is about this build alone.
    const rows = sections
      .flatMap((section) => results.get(section) ?? [])
      .map(({ figures: { baseline, ...figures }, ...row }) => ({ ...row, figures }));
    return [name, figureTables(rows).replace(/ {2,}/g, ' ').replace(/-{4,}/g, '---')];
  });
  let page = readFileSync(PAGE, 'utf8');
  for (const [name, text] of [['setting', setting], ...tables]) {
    const marked = new RegExp(`<!-- ${name} -->.*<!-- /${name} -->`, 's');
    if (!marked.test(page)) throw new Error(`${PAGE} has lost its <!-- ${name} --> markers`);
    page = page.replace(marked, () => `<!-- ${name} -->\n${text}\n<!-- /${name} -->`);
  }
  writeFileSync(PAGE, page);
  writeFileSync(CHART, drawChart([...results.values()].flat(), `Medians. ${MACHINE}.`));
}

function versionOf(program: string, flag: string, name = program): string[] {
  const { stdout, stderr } = spawnSync(program, [flag], { encoding: 'utf8' });
  const version = /\d+\.\d+\.\d+/.exec(stdout + stderr);
  return version ? [`${name} ${version[0]}`] : [];
}
