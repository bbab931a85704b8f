import type { Command } from 'commander';
import { unmount } from '../../library/index.ts';
import { action, examples } from '../action.ts';

export function defineUnmount(program: Command): void {
  program
    .command('unmount')
    .description('Undo the mount; links then read the cache directly')
    .addHelpText('after', examples('skillmount unmount'))
    .action(
      action({
        run: unmount,
        describe: ({ method, mountPoint }) => [
          method === 'none' ? `Nothing is mounted at ${mountPoint}` : `Unmounted ${mountPoint} (${method})`,
        ],
      }),
    );
}
