import { Notifier } from '../../core/base/notifier.ts';
import { define } from '../../core/component/define.ts';
import { noSettings } from '../../core/component/fields.ts';
import type { Emit } from '../../core/component/transaction.ts';

export default define({
  kind: 'buffer',
  name: 'none',
  summary: 'Holds nothing, so a source is acknowledged only after delivery. This is the default.',
  config: noSettings,
  create() {
    const ended = new Notifier();
    let next: Emit;
    return {
      send: (transaction) => next(transaction),
      end: () => ended.notify(),
      run(emit) {
        next = emit;
        return ended.next();
      },
      async close() {},
    };
  },
});
