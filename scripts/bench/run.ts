// The benchmark itself. main.ts starts it, with the plan as its one argument.
import { openCorpus } from './corpus.ts';
import { type Row, runRace } from './measure.ts';
import { type Plan, SECTIONS, type SectionName } from './options.ts';
import { describeRun, writePage } from './page.ts';
import { absences, figureTables, headlineTable, targetReport } from './report.ts';
import { add } from './sections/add.ts';
import { commands } from './sections/commands.ts';
import { mounts } from './sections/mounts.ts';
import { place } from './sections/place.ts';
import { real } from './sections/real.ts';
import { share } from './sections/share.ts';
import { sources } from './sections/sources.ts';
import { stalls } from './sections/stalls.ts';
import { team } from './sections/team.ts';
import { transfer } from './sections/transfer.ts';
import { worktrees } from './sections/worktrees.ts';

const RUNNERS = { place, add, real, commands, sources, worktrees, share, mounts, transfer, team, stalls };

// An exit stops the servers.
process.on('SIGINT', () => process.exit(130));
const plan: Plan = JSON.parse(process.argv[2] ?? '');
const corpus = await openCorpus(plan);
const setting = describeRun(plan, corpus);
show(setting);

const results = new Map<SectionName, Row[]>();
for (const name of SECTIONS.filter((each) => plan.only?.includes(each) ?? true)) {
  const rows: Row[] = [];
  results.set(name, rows);
  console.error(`[${Math.round(process.uptime())} s] ${name}`);
  // A section that cannot be set up must not cost the run the others.
  await RUNNERS[name]({ plan, corpus, race: async (race) => void rows.push(await runRace(plan, race)) }).catch(
    (error) =>
      rows.push({ work: `the rest of ${name}`, unit: 'ms', figures: { skillmount: { failed: String(error) } } }),
  );
  show(figureTables(rows), absences(rows));
}
const rows = [...results.values()].flat();
console.error(`[${Math.round(process.uptime())} s] done`);
show(headlineTable(rows), targetReport(rows));

if (plan.write) writePage(setting, results);
const hasFailed = rows.some((row) => Object.values(row.figures).some((figure) => 'failed' in figure));
process.stdout.write('', () => process.exit(hasFailed ? 1 : 0));

function show(...texts: string[]): void {
  for (const text of texts) if (text) console.log(`${text}\n`);
}
