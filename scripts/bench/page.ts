// Puts a run's results in the manual.
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, type } from 'node:os';
import { join } from 'node:path';
import { drawChart } from './chart.ts';
import type { Corpus } from './corpus.ts';
import { PEERS, whySkipped } from './installers.ts';
import { ROOT } from './lab.ts';
import type { Row } from './measure.ts';
import type { Plan } from './options.ts';

const PAGE = join(ROOT, 'docs/benchmarks.md');
const CHART = join(ROOT, 'docs/benchmarks.svg');
const MACHINE = `Node ${process.versions.node} on ${type()}, ${availableParallelism()} cores of ${cpus()[0]?.model.trim()}`;

/** The machine, the versions and the inputs. */
export function describeRun(plan: Plan, corpus: Corpus): string {
  const tools = [versionOf('git', '--version'), versionOf('nginx', '-v'), versionOf('rclone', 'version')];
  const peers = PEERS.flatMap((peer) => (whySkipped(peer, plan) ? [] : peer.package));
  return [
    `- ${MACHINE}`,
    `- ${[...peers, ...tools.flat()].join(', ')}`,
    `- ${plan.corpus ? 'Real repositories' : `Seed ${plan.seed}`}${plan.rounds ? `, --rounds ${plan.rounds}` : ''}`,
    ...(['small', 'large', 'bulky'] as const).map((role) => `- ${role} is ${corpus[role].summary}`),
  ].join('\n');
}

/** Each part replaces what stands between the page's `<!-- name -->` and `<!-- /name -->`. */
export function writePage(parts: Record<string, string>): void {
  let page = readFileSync(PAGE, 'utf8');
  for (const [name, text] of Object.entries(parts)) {
    const marked = new RegExp(`<!-- ${name} -->.*<!-- /${name} -->`, 's');
    if (!marked.test(page)) throw new Error(`${PAGE} has lost its <!-- ${name} --> markers`);
    page = page.replace(marked, () => `<!-- ${name} -->\n\n${text}\n\n<!-- /${name} -->`);
  }
  writeFileSync(PAGE, page);
}

export function writeChart(rows: Row[]): void {
  writeFileSync(CHART, drawChart(rows, `Medians. ${MACHINE}.`));
}

function versionOf(program: string, flag: string): string[] {
  const { stdout, stderr } = spawnSync(program, [flag], { encoding: 'utf8' });
  const version = /\d+\.\d+\.\d+/.exec(stdout + stderr);
  return version ? [`${program} ${version[0]}`] : [];
}
