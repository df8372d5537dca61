import { after } from '../../core/base/awaitable.ts';
import { define } from '../../core/component/define.ts';
import { Branch, branchSettings, labelledBranches } from '../shared/branch.ts';

export default define({
  kind: 'processor',
  name: 'branch',
  summary: 'Runs processors on a request made from each message, and maps the result back onto the message.',
  details: `In \`result_map\`, \`metadata()\` reads the result's metadata and \`@\` the message's. Only what the mapping assigns is copied.

If \`request_map\`, a processor or \`result_map\` fails, the message is flagged and otherwise unchanged.`,
  stateless: true,
  config: branchSettings,
  create(settings, context) {
    const branch = new Branch(settings, context);
    if (context.label !== '') labelledBranches(context).set(context.label, branch);
    return {
      process: (batch, signal, receipt) =>
        after(branch.ask(batch, signal, receipt), (answers) => [
          batch.map((message, index) => {
            try {
              return branch.apply(answers, message, index) ?? message;
            } catch (error) {
              return context.flag(message, error);
            }
          }),
        ]),
    };
  },
});
