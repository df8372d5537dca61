import { Notifier } from '../../base/notifier.ts';
import { define } from '../../component/define.ts';
import { noSettings } from '../../component/fields.ts';
import type { Emit } from '../../component/transaction.ts';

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
