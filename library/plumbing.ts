// What the command needs besides the operations. The package does not export it.

export { AGENT_FOLDERS } from '../resolver/agents.ts';
export { expandTilde } from '../support/env.ts';
export { hasCode, ignoring } from '../support/error.ts';
export { statusOf } from '../support/owner.ts';
export { count, formatBytes, shellCommand } from '../support/text.ts';
