// The benchmark itself. main.ts starts it, with the plan as its one argument.
import { openCorpus } from './corpus.ts';
import { IS_OLD_NODE } from './lab.ts';
import { type Row, runRace } from './measure.ts';
import { type Plan, SECTIONS } from './options.ts';
import { describeRun, writeChart, writePage } from './page.ts';
import { figureTables, targetTable } from './report.ts';
import { add } from './sections/add.ts';
import { commands } from './sections/commands.ts';
import { library } from './sections/library.ts';
import { mounts } from './sections/mounts.ts';
import { place } from './sections/place.ts';
import { share } from './sections/share.ts';
import { stalls } from './sections/stalls.ts';
import { transfer } from './sections/transfer.ts';
import { worktrees } from './sections/worktrees.ts';

const RUNNERS = { place, add, commands, library, stalls, worktrees, share, mounts, transfer };

// An exit stops the servers.
process.on('SIGINT', () => process.exit(130));
const plan: Plan = JSON.parse(process.argv[2] ?? '');
const corpus = await openCorpus(plan);
const setting = show(describeRun(plan, corpus));

const rows: Row[] = [];
const figures: string[] = [];
for (const name of SECTIONS.filter((each) => plan.only?.includes(each) ?? true)) {
  const first = rows.length;
  console.error(`[${Math.round(process.uptime())} s] ${name}`);
  await RUNNERS[name]({ plan, corpus, race: async (race) => void rows.push(await runRace(plan, race)) });
  figures.push(show(`### \`${name}\`\n\n${figureTables(rows.slice(first))}`));
}
const targets = show(targetTable(rows));

if (plan.write && IS_OLD_NODE) {
  const judged = targetTable(rows, ({ outcome }) => outcome !== 'skipped');
  writePage({ 'node-20-targets': `${setting.split('\n')[0]}\n\n${judged}`, 'node-20-figures': figures.join('\n\n') });
} else if (plan.write) {
  writePage({ setting, targets, figures: figures.join('\n\n') });
  writeChart(rows);
}
const hasFailed = rows.some((row) => Object.values(row.figures).some((figure) => 'failed' in figure));
process.stdout.write('', () => process.exit(hasFailed ? 1 : 0));

function show(text: string): string {
  console.log(`${text}\n`);
  return text;
}
