import { autocompleteMultiselect, isCancel } from '@clack/prompts';
import type { OfferedSkill } from '../resolver/add.ts';
import { Interrupted } from './action.ts';
import { clearProgress, printable, summary } from './output.ts';

/** Asks which skills to add. Typing narrows the list, by name and by description. */
export async function pickSkills(offered: OfferedSkill[]): Promise<string[]> {
  clearProgress();
  const text = new Map(offered.map(({ name, description }) => [name, `${name} ${description}`.toLowerCase()]));
  const picked = await autocompleteMultiselect({
    message: `Which of these ${offered.length} skills?`,
    options: offered.map(({ name, description }) => ({
      value: name,
      label: name,
      hint: printable(summary(description, 60)),
    })),
    filter: (search, { value }) => text.get(value)?.includes(search.toLowerCase()) ?? false,
    maxItems: 12,
    required: true,
    output: process.stderr,
  });
  if (isCancel(picked)) throw new Interrupted('SIGINT');
  return picked;
}
