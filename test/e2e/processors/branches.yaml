config:
  processor_resources:
    - label: shared
      branch:
        {
          request_map: root = this.a,
          processors: [&double { mapping: root = this * 2 }],
          result_map: root.shared = this,
        }
cases:
  - name: branch maps the result onto the original
    given: ['{"n":1}', '{"n":2}']
    processors:
      - mutation: meta kept = "old"
      - branch:
          request_map: root = this.n
          processors: [*double, { mutation: 'meta = {"kept": "new", "extra": batch_size()}' }]
          result_map: |
            root.twice = this
            root.seen = [@kept, metadata("kept"), metadata("extra"), content().string()]
    gives:
      [
        [
          { content: '{"n":1,"seen":["old","new",2,"2"],"twice":2}', metadata: { kept: old } },
          { content: '{"n":2,"seen":["old","new",2,"4"],"twice":4}', metadata: { kept: old } },
        ],
      ]
  - name: branch with no maps leaves the message
    given: ['1']
    processors: [{ branch: { processors: [*double] } }]
    gives: [['1']]
  - name: a branch's request has the metadata
    given: ['{}']
    processors:
      - mutation: meta a = 1
      - branch: { request_map: "meta b = 2\nroot = 0", processors: [{ noop: {} }], result_map: root.seen = metadata() }
    gives: [[{ content: '{"seen":{"a":1,"b":2}}', metadata: { a: 1 } }]]
  - name: a result_map that only sets metadata keeps the bytes
    given: [not json, '{"b": 1, "a": 2}']
    processors: [{ branch: { processors: [{ mapping: root = "x" }], result_map: meta result = content().string() } }]
    differs: Bento writes a JSON payload anew
    gives: [[{ content: not json, metadata: { result: x } }, { content: '{"b": 1, "a": 2}', metadata: { result: x } }]]
  - name: a result_map that sets a field of text
    given: [not json]
    processors: [{ branch: { processors: [{ noop: {} }], result_map: root.a = 1 } }]
    gives: [['{"a":1}']]
  - name: branch skips a deleted request
    given: ['{"n":1}', '{}']
    processors:
      [{ branch: { request_map: root = this.n | deleted(), processors: [*double], result_map: root.twice = this } }]
    gives: [['{"n":1,"twice":2}', '{}']]
  - name: branch flags each kind of failure
    given: ['{"n":1}', '{"n":2}', '{"n":3}', '{"n":4}']
    processors:
      - branch:
          request_map: 'root = if this.n == 1 { throw("request") } else { this.n }'
          processors: [{ mapping: 'root = if this == 2 { throw("child") }' }]
          result_map: 'root.result = if this == 3 { throw("result") } else { this }'
    gives:
      [
        [
          { content: '{"n":1}', error: 'request mapping failed: failed assignment (line 1): request' },
          { content: '{"n":2}', error: 'processors failed: failed assignment (line 1): child' },
          { content: '{"n":3}', error: 'result mapping failed: failed assignment (line 1): result' },
          '{"n":4,"result":4}',
        ],
      ]
  - name: branch on a message that has already failed
    given: ['{"n":1}']
    processors:
      [{ mapping: root = throw("earlier") }, { branch: { processors: [{ noop: {} }], result_map: root.ran = true } }]
    gives: [[{ content: '{"n":1,"ran":true}', error: 'failed assignment (line 1): earlier' }]]
  - name: a branch's children do not see an earlier failure
    given: ['{}']
    processors:
      - mapping: root = throw("earlier")
      - branch:
          {
            request_map: root.request = errored(),
            processors: [{ mutation: root.child = errored() }],
            result_map: root = this,
          }
    gives: [[{ content: '{"child":false,"request":true}', error: 'failed assignment (line 1): earlier' }]]
  - name: branch whose children drop a message
    given: ['{"n":1}', '{"n":2}']
    processors:
      [{ branch: { processors: [{ mapping: 'root = if this.n == 1 { deleted() }' }], result_map: root.ran = true } }]
    differs: the error's wording
    gives:
      [
        [
          {
            content: '{"n":1}',
            error: "the branch's processors must give one result for each request, but gave 1 for 2",
          },
          {
            content: '{"n":2}',
            error: "the branch's processors must give one result for each request, but gave 1 for 2",
          },
        ],
      ]
  - name: branch whose children drop everything
    given: ['{"n":1}']
    processors: [{ branch: { processors: [{ mapping: root = deleted() }], result_map: root.ran = true } }]
    differs: the error's wording
    gives:
      [
        [
          {
            content: '{"n":1}',
            error: "the branch's processors must give one result for each request, but gave 0 for 1",
          },
        ],
      ]
  - name: branch whose children add a message
    given: ['[1,2]']
    processors: [{ branch: { processors: [{ unarchive: { format: json_array } }], result_map: root = this } }]
    differs: the error's wording
    gives:
      [[{ content: '[1,2]', error: "the branch's processors must give one result for each request, but gave 2 for 1" }]]
  - name: branch whose children archive and unarchive
    given: ['{"n":1}', '{"n":2}']
    processors:
      - branch:
          processors: [{ archive: { format: json_array } }, { unarchive: { format: json_array } }, { split: {} }]
          result_map: root.m = this.n
    gives: [['{"m":1,"n":1}', '{"m":2,"n":2}']]
  - name: branch whose children change the order
    given: ['{"n":1}', '{"n":2}']
    processors: [{ branch: { processors: [{ select_parts: { parts: [1, 0] } }], result_map: root.m = this.n } }]
    differs: Bento gives each message the other's result
    gives: [['{"m":1,"n":1}', '{"m":2,"n":2}']]
  - name: branch whose result_map deletes
    given: ['{"n":1}']
    processors: [{ branch: { processors: [{ noop: {} }], result_map: root = deleted() } }]
    gives: [['{"n":1}']]
  - name: workflow orders branches by what they read and write
    given: ['{"n":1}']
    processors:
      - workflow:
          branch_resources: [shared]
          branches:
            last: { request_map: root = this.b.value + @m, processors: [*double], result_map: root.c = this }
            first: &first { request_map: root = this.n, processors: [*double], result_map: root.a = this }
            second: { request_map: root = this.a, processors: [*double], result_map: 'root.b = {"value": this}

                  meta m = 1' }
    gives:
      [
        [
          {
            content: '{"a":2,"b":{"value":4},"c":10,"meta":{"workflow":{"succeeded":["first","last","second","shared"]}},"n":1,"shared":4}',
            metadata: { m: 1 },
          },
        ],
      ]
  - name: workflow records what was skipped and what failed
    given: ['{"n":1}', '{"n":"x"}']
    processors:
      - workflow:
          meta_path: done
          order: [[first, never], [shared, broken]]
          branches:
            first: *first
            never: { request_map: root = deleted(), processors: [{ noop: {} }] }
            broken: &broken { processors: [{ mapping: root = throw("no") }] }
      - mutation: root.done.failed = this.done.failed.keys().sort()
    gives:
      [
        [
          '{"a":2,"done":{"failed":["broken"],"skipped":["never"],"succeeded":["first","shared"]},"n":1,"shared":4}',
          '{"done":{"failed":["broken","first","shared"],"skipped":["never"]},"n":"x"}',
        ],
      ]
  - name: workflow says why a branch failed
    given: ['{}']
    processors:
      - workflow:
          branches:
            child: *broken
            request: { request_map: root = throw("no"), processors: [{ noop: {} }] }
            result: { processors: [{ noop: {} }], result_map: root.x = throw("no") }
    gives:
      [
        [
          '{"meta":{"workflow":{"failed":{"child":"processors failed: failed assignment (line 1): no","request":"request mapping failed: failed assignment (line 1): no","result":"result mapping failed: failed assignment (line 1): no"}}}}',
        ],
      ]
  - name: workflow does not repeat what its record says is done
    given:
      - '{"n":1,"meta":{"workflow":{"succeeded":["first"],"failed":{"other":"x"}}}}'
      - '{"n":1,"meta":{"workflow":{"skipped":["other"]}}}'
      - '{"n":1,"meta":{"workflow":{"apply":["other"]}}}'
      - '{"n":1,"meta":{"workflow":5}}'
    processors:
      [
        {
          workflow:
            { branches: { first: *first, other: { processors: [{ noop: {} }], result_map: root.other = true } } },
        },
      ]
    gives:
      [
        [
          '{"meta":{"workflow":{"previous":{"failed":{"other":"x"},"succeeded":["first"]},"skipped":["first"],"succeeded":["other"]}},"n":1,"other":true}',
          '{"a":2,"meta":{"workflow":{"previous":{"skipped":["other"]},"skipped":["other"],"succeeded":["first"]}},"n":1}',
          '{"meta":{"workflow":{"previous":{"apply":["other"]},"skipped":["first"],"succeeded":["other"]}},"n":1,"other":true}',
          '{"a":2,"meta":{"workflow":{"previous":5,"succeeded":["first","other"]}},"n":1,"other":true}',
        ],
      ]
  - name: workflow with no meta_path flags a failure
    given: ['{"n":1}']
    processors: [{ workflow: { meta_path: '', branches: { first: *first, broken: *broken } } }]
    gives: [[{ content: '{"a":2,"n":1}', error: 'workflow branches failed: [broken]' }]]
  - name: workflow on a message that has nowhere for its record
    given: [text, '[1]', '{"meta":5}']
    processors: [{ workflow: { branches: { only: { processors: [{ noop: {} }] } } } }]
    gives: [[{ content: text, error: invalid character 'e' in literal true (expecting 'r') }, '[1]', '{"meta":5}']]
