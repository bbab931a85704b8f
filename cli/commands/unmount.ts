import { unmount } from '../../library/index.ts';
import type { Command } from '../command.ts';

export function defineUnmount(program: Command): void {
  program
    .command('unmount')
    .description('Undo the mount; links then read the cache directly')
    .examples('skillmount unmount')
    .runs({
      run: unmount,
      describe: ({ method, mountPoint }) => [
        method === 'none' ? `Nothing is mounted at ${mountPoint}` : `Unmounted ${mountPoint} (${method})`,
      ],
    });
}
