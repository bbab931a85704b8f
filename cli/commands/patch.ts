import { Option } from 'commander';
import { discardCopy, dropPatch, type EditableCopy, patch, type SavedPatch, savePatch } from '../../library/index.ts';
import type { Command } from '../command.ts';
import { noPlaceOption, placingTrial } from '../placing.ts';

const MODES = {
  save: 'store the edits of the copy as the patch, and pin the result',
  merge: 'make a copy with the patch merged into the newest upstream, to resolve a conflict',
  drop: 'remove the patch, and pin the skill as its source has it',
  discard: 'delete the copy and its unsaved edits',
};

type Flags = Partial<Record<keyof typeof MODES, boolean>>;

export function definePatch(program: Command): void {
  const command = program
    .command('patch')
    .description('Edit a pinned skill, and keep the edit through updates')
    .argument('<name>', 'the skill to patch');
  for (const [mode, text] of Object.entries(MODES))
    command.addOption(new Option(`--${mode}`, text).conflicts(Object.keys(MODES).filter((other) => other !== mode)));
  command
    .option('--minimum-age <duration>', "with --merge, in place of the manifest's minimum_age")
    .option('--allow-invisible', 'accept text with invisible control characters')
    .option('--from <url>', 'the share, registry or folder to copy missing skills from (default: $SKILLMOUNT_FROM)')
    .addOption(noPlaceOption())
    .examples('skillmount patch pdf', 'skillmount patch pdf --save')
    .runs(
      placingTrial<Flags, EditableCopy | SavedPatch>({
        run: (options, [name = '']) => {
          const operation = options.save ? savePatch : options.drop ? dropPatch : options.discard ? discardCopy : patch;
          return operation({ ...options, name });
        },
        describe,
      }),
    );
}

function describe(result: EditableCopy | SavedPatch, { discard }: Flags, [name]: string[]): string[] {
  if (discard) return [`Deleted ${result.path}`];
  if (!('skill' in result)) return [`Edit the files in ${result.path}`, `Then run: skillmount patch ${name} --save`];
  return result.path
    ? [`Saved ${result.path}; commit it together with the lock.`]
    : [`${name} is as its source has it, and has no patch.`];
}
