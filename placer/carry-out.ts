import { withClaim } from '../cache/claims.ts';
import type { Context } from '../support/context.ts';
import { applyPlan } from './apply.ts';
import type { Plan } from './plan.ts';
import type { PlacementRecord } from './records/format.ts';
import { showSet } from './show.ts';
import { updateView } from './view.ts';

/** Gets the plan's set, and then links the worktree to it. The claim keeps `gc` off the set until the record names it. */
export function carryOut(context: Context, plan: Plan): Promise<PlacementRecord> {
  const { worktree, wanted, next } = plan;
  const digests = next.set ? [next.set, ...wanted.entries.map(({ digest }) => digest)] : [];
  return withClaim(context, digests, async () => {
    if (next.set) {
      const trusting = { ...context, trustsStamps: true };
      await showSet(trusting, wanted);
      await updateView(trusting, worktree, wanted.entries);
    }
    context.signal?.throwIfAborted();
    return applyPlan(context, plan);
  });
}
