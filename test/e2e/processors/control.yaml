config:
  processor_resources:
    - { label: shout, mapping: root = content().uppercase() }
  rate_limit_resources:
    - { label: few, local: { count: 2, interval: 10ms } }
cases:
  - name: try stops at a message's first failure
    given: [a, bad, c]
    processors:
      - try:
          - &fail { mapping: 'root = if content() == "bad" { throw("no") }' }
          - &size { mapping: 'root = "%s/%d".format(content(), batch_size())' }
    gives: [[a/1, { content: bad, error: 'failed assignment (line 1): no' }, c/1]]
  - name: try skips a message that has already failed
    given: [bad, b]
    processors: [*fail, { try: [*size] }]
    gives: [[{ content: bad, error: 'failed assignment (line 1): no' }, b/1]]
  - name: try with a child that makes several
    given: ["a\nbad\nc", d]
    processors:
      [
        {
          try:
            [
              &lines { unarchive: { format: lines } },
              *size,
              { mapping: 'root = if content() == "bad/3" { throw("no") }' },
              *size,
            ],
        },
      ]
    differs: Bento looks only at the first message, so it goes on processing the failed one
    gives: [[a/3/1, { content: bad/3, error: 'failed assignment (line 1): no' }, c/3/1, d/1/1]]
  - name: try with a child that makes several, the first of them failed
    given: ["bad\nb"]
    processors: [{ try: [*lines, *fail, *size] }]
    differs: Bento skips the sound message too
    gives: [[{ content: bad, error: 'failed assignment (line 1): no' }, b/1]]
  - name: try joins what its children split
    given: ["a\nb", c]
    processors: [{ try: [*lines, { split: {} }] }]
    gives: [[a, b, c]]
  - name: catch runs on failed messages and clears every flag
    given: [a, bad, bad]
    processors:
      [
        *fail,
        {
          catch: [*size, { mapping: 'root = content().string() + " " + error()' }, { mapping: root = throw("again") }],
        },
      ]
    gives: [[a, 'bad/1 failed assignment (line 1): no', 'bad/1 failed assignment (line 1): no']]
  - name: catch can drop
    given: [bad, b]
    processors: [*fail, { catch: [&drop { mapping: root = deleted() }] }]
    gives: [[b]]
  - name: catch goes on after a child has cleared the flag
    given: [bad]
    processors: [*fail, { catch: [{ catch: [] }, *size] }]
    gives: [[bad/1]]
  - name: switch runs each case on a batch and restores the order
    given: [a, b, a, c]
    processors:
      - switch:
          - { check: content() == "a", processors: [*size] }
          - { check: content() == "b", processors: [{ resource: shout }] }
    gives: [[a/2, B, a/2, c]]
  - name: switch falls through without a check
    given: [a, b, c]
    processors:
      - switch:
          - { check: content() == "a", processors: [{ resource: shout }], fallthrough: true }
          - { check: content() == "b", processors: [*size] }
          - { processors: [*drop] }
    gives: [[A/2, b/2]]
  - name: switch falls through from its last case
    given: [a, b]
    processors: [{ switch: [{ check: content() == "a", processors: [*size], fallthrough: true }] }]
    differs: Bento loses the message
    gives: [[a/1, b]]
  - name: switch flags a message whose check fails
    given: [a, bad]
    processors:
      - switch:
          - { check: 'if content() == "bad" { throw("no") } else { false }', processors: [*size] }
          - { processors: [*size] }
    gives: [[a/1, { content: bad, error: 'failed assignment (line 1): no' }]]
  - name: switch keeps what a message became in its place
    given: [x, "a\nb", y]
    processors: [{ switch: [{ check: content().length() > 1, processors: [*lines, { split: {} }] }] }]
    gives: [[x, a, b, y]]
  - name: for_each
    given: [a, "b\nc"]
    processors: [{ for_each: [*size, *lines, { split: {} }] }]
    gives: [[a/1, b, c/1]]
  - name: processors keeps its children's batches
    given: [a, b]
    processors: [{ processors: [*size, { split: {} }, { noop: {} }] }]
    gives: [[a/2], [b/2]]
  - name: parallel keeps the order
    given: ['30', '1', '10']
    processors: [{ parallel: { cap: 2, processors: [{ sleep: { duration: '${! content() }ms' } }, *size] } }]
    gives: [[30/1, 1/1, 10/1]]
  - name: while checks the first message
    given: ['1', '10']
    processors: [{ while: { check: this < 4, processors: [&add { mapping: root = this + 1 }] } }]
    gives: [['4', '13']]
  - name: while with at_least_once
    given: ['1']
    processors: [{ while: { at_least_once: true, check: 'false', processors: [*add] } }]
    gives: [['2']]
  - name: while with max_loops
    given: ['0']
    processors: [{ while: { max_loops: 3, check: 'true', processors: [*add] } }]
    gives: [['3']]
  - name: while ends when nothing is left
    given: ['0']
    processors: [{ while: { check: 'true', processors: [*drop] } }]
    gives: []
  - name: while whose check fails
    given: [a, b]
    processors: [{ while: { check: throw("no"), processors: [*size] } }]
    differs: Bento only logs it
    gives:
      [
        [
          { content: a, error: 'failed assignment (line 1): no' },
          { content: b, error: 'failed assignment (line 1): no' },
        ],
      ]
  - name: retry starts from the original each time
    given: [a]
    processors:
      - retry:
          backoff: &quick { initial_interval: 1ms, max_interval: 1ms }
          processors: [*size, { mapping: 'root = if count("tries") < 3 { throw("no") }' }]
      - &waited { mutation: meta backoff_duration = !@backoff_duration.string().has_prefix("0") }
    gives: [[{ content: a/1, metadata: { backoff_duration: true, retry_count: 2 } }]]
  - name: retry gives up at max_retries
    given: [bad, b]
    processors:
      - retry: { backoff: *quick, max_retries: 2, processors: [{ mutation: meta try = count("limited") }, *fail] }
      - *waited
    gives:
      [
        [
          {
            content: bad,
            metadata: { backoff_duration: true, retry_count: 2, try: 2 },
            error: 'failed assignment (line 1): no',
          },
          { content: b, metadata: { backoff_duration: false, retry_count: 0, try: 3 } },
        ],
      ]
  - name: retry clears earlier errors that were handled
    given: [bad, b]
    processors: [*fail, { mutation: let seen = errored() }, { retry: { parallel: true, processors: [*size] } }, *waited]
    gives:
      [
        [
          { content: bad/1, metadata: { backoff_duration: false, retry_count: 0 } },
          { content: b/1, metadata: { backoff_duration: false, retry_count: 0 } },
        ],
      ]
  - name: group_by
    given: [c, b, a, b, bad]
    processors:
      - group_by:
          - { check: content() == "a" }
          - { check: content() == "z" }
          - { check: content() == "b", processors: [*size] }
    gives: [[a], [b/2, b/2], [c, bad]]
  - name: group_by whose check fails
    given: [a, bad]
    processors:
      [
        {
          group_by:
            [{ check: 'if content() == "bad" { throw("no") } else { true }' }, { check: 'true', processors: [*size] }],
        },
      ]
    gives: [[a], [bad/1]]
  - name: group_by_value keeps the order of first sight
    given: [b1, a1, b2]
    processors: [{ group_by_value: { value: '${! content().slice(0, 1) }' } }]
    gives: [[b1, b2], [a1]]
  - name: group_by_value whose value fails
    given: [a, bad, a]
    processors: [{ group_by_value: { value: '${! if content() == "bad" { throw("no") } else { "x" } }' } }]
    gives: [[a, a], [{ content: bad, error: 'group value interpolation error: no' }]]
  - name: select_parts
    given: [a, b, c]
    processors: [{ select_parts: { parts: [2, -3, 7, -9, 2] } }]
    gives: [[c, a, c]]
  - name: select_parts of none
    given: [a]
    processors: [{ select_parts: {} }]
    gives: []
  - name: insert_part
    given: [a, b]
    processors:
      - mutation: meta n = batch_index()
      - insert_part: { content: 'last after ${! content() }' }
      - insert_part: { index: -2, content: second last }
      - insert_part: { index: -99, content: first }
      - insert_part: { index: 99, content: end }
      - insert_part: { index: 2, content: third }
    gives:
      [
        [
          { content: first, metadata: { n: 0 } },
          { content: a, metadata: { n: 0 } },
          { content: third, metadata: { n: 0 } },
          { content: b, metadata: { n: 1 } },
          { content: second last, metadata: { n: 0 } },
          { content: last after a, metadata: { n: 0 } },
          { content: end, metadata: { n: 0 } },
        ],
      ]
  - name: insert_part after a failed message
    given: [bad]
    processors: [*fail, { insert_part: { content: new } }]
    gives:
      [
        [
          { content: bad, error: 'failed assignment (line 1): no' },
          { content: new, error: 'failed assignment (line 1): no' },
        ],
      ]
  - name: insert_part whose content fails
    given: [a]
    processors: [{ insert_part: { content: '${! throw("no") }' } }]
    differs: Bento only logs it
    gives: [[{ content: a, error: 'no' }]]
  - name: bounds_check drops the whole batch for one message
    given: [a, '']
    processors: [{ bounds_check: {} }]
    gives: []
  - name: bounds_check counts bytes
    given: [é, éa]
    processors: [{ split: {} }, { bounds_check: { max_part_size: 2 } }]
    gives: [[é]]
  - name: bounds_check counts messages
    given: [a, b, c]
    processors: [{ split: { size: 2 } }, { bounds_check: { min_parts: 2, max_parts: 2 } }]
    gives: [[a, b]]
  - name: sleep with a duration that is not one
    given: [soon, 1ms, -1s]
    processors: [{ sleep: { duration: '${! content() }' } }]
    gives: [[soon, 1ms, -1s]]
  - name: rate_limit, log and metric change nothing
    given: [a, b, c]
    processors:
      [{ rate_limit: { resource: few } }, { log: { message: hello } }, { metric: { type: counter, name: seen } }]
    gives: [[a, b, c]]
  - name: log whose message fails
    given: [a]
    processors:
      [
        { log: { message: '${! throw("no") }' } },
        { log: { fields_mapping: root = throw("no") } },
        { log: { fields_mapping: root = 5 } },
      ]
    gives: [[a]]
  - name: metric whose value is not a number
    given: [a, '-1', '1.5']
    processors: [{ metric: { type: counter_by, name: total, value: '${! content() }' } }]
    gives: [[a, '-1', '1.5']]
