import { define } from '../../core/component/define.ts';
import { noSettings } from '../../core/component/fields.ts';

export default define({
  kind: 'processor',
  name: 'noop',
  summary: 'Passes messages on unchanged.',
  stateless: true,
  config: noSettings,
  create: () => ({ process: (batch) => [batch] }),
});
