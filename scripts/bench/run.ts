// The benchmark itself. main.ts starts it, with the plan as its one argument.
import { openCorpus } from './corpus.ts';
import { type Bench, type Row, runRace } from './measure.ts';
import { type Plan, SECTIONS, type SectionName } from './options.ts';
import { figureTables, targetTable } from './report.ts';
import { add } from './sections/add.ts';
import { commands } from './sections/commands.ts';
import { library } from './sections/library.ts';
import { place } from './sections/place.ts';

const RUNNERS: Partial<Record<SectionName, (bench: Bench) => Promise<void>>> = { place, add, commands, library };

// An exit stops the servers.
process.on('SIGINT', () => process.exit(130));
const plan: Plan = JSON.parse(process.argv[2] ?? '');
const corpus = await openCorpus(plan);
const rows: Row[] = [];
for (const name of SECTIONS.filter((each) => plan.only?.includes(each) ?? true)) {
  const section: Row[] = [];
  await RUNNERS[name]?.({ plan, corpus, race: async (race) => void section.push(await runRace(plan, race)) });
  console.log(`### ${name}\n\n${figureTables(section)}\n`);
  rows.push(...section);
}
console.log(targetTable(rows));
process.exit(rows.some(({ figures }) => Object.values(figures).some((figure) => 'failed' in figure)) ? 1 : 0);
