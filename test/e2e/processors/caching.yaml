config:
  cache_resources:
    - { label: plain, memory: { init_values: { preset: value } } }
    - { label: seen, memory: {} }
    - { label: results, memory: {} }
    - { label: tiny, lru: { cap: 2 } }
    - { label: near, memory: {} }
    - { label: far, memory: { init_values: { deep: found } } }
    - { label: levels, multilevel: [near, far] }
    - { label: nothing, noop: {} }
    - { label: files, file: { directory: . } }
    - { label: brief, memory: { default_ttl: 10ms, init_values: { preset: value } } }
    - { label: lasting, memory: { default_ttl: 10ms, compaction_interval: '' } }
    - { label: timed, ttlru: { default_ttl: 10ms } }
cases:
  - name: keys expire, but not init_values, nor without compaction
    given: [a]
    processors:
      - cache: { resource: brief, operator: set, key: a }
      - cache: { resource: lasting, operator: set, key: a }
      - cache: { resource: timed, operator: set, key: a, ttl: 1h }
      - sleep: { duration: 200ms }
      - mapping: root = {}
      - branch:
          { processors: [{ cache: { resource: brief, operator: exists, key: a } }], result_map: root.brief = this }
      - branch:
          {
            processors: [{ cache: { resource: brief, operator: exists, key: preset } }],
            result_map: root.preset = this,
          }
      - branch:
          { processors: [{ cache: { resource: lasting, operator: exists, key: a } }], result_map: root.lasting = this }
      - branch:
          { processors: [{ cache: { resource: timed, operator: exists, key: a } }], result_map: root.timed = this }
    gives: [['{"brief":false,"lasting":true,"preset":true,"timed":false}']]
  - name: cache get
    given: [preset, missing]
    processors: [{ cache: { resource: plain, operator: get, key: &content '${! content() }' } }]
    gives: [[value, { content: missing, error: "operator failed for key 'missing': key does not exist" }]]
  - name: cache add
    given: [a, a]
    processors: [{ cache: { resource: plain, operator: add, key: *content, value: x } }]
    gives: [[a, { content: a, error: 'key already exists: a' }]]
  - name: cache set, delete and exists
    given: [b, c]
    processors:
      - cache: { resource: plain, operator: set, key: *content, value: x, ttl: 1h }
      - cache: { resource: plain, operator: delete, key: b }
      - cache: { resource: plain, operator: exists, key: *content }
    gives: [['false', 'true']]
  - name: cache set with no value
    given: [d]
    processors:
      [{ cache: { resource: plain, operator: set, key: d } }, { cache: { resource: plain, operator: get, key: d } }]
    gives: [['']]
  - name: cache with a ttl that is not a duration
    given: [e]
    processors:
      [
        { cache: { resource: plain, operator: set, key: e, ttl: *content } },
        &failed { mapping: root = errored() },
        { catch: [] },
      ]
    gives: [['true']]
  - name: lru forgets the least recently used
    given: [a, b, a, c]
    processors:
      - cache: { resource: tiny, operator: set, key: *content, value: x }
      - cache: { resource: tiny, operator: exists, key: *content }
    gives: [['true', 'false', 'true', 'true']]
  - name: multilevel fills the nearer levels on a read
    given: [deep]
    processors:
      [
        { cache: { resource: levels, operator: get, key: deep } },
        { cache: { resource: near, operator: get, key: deep } },
      ]
    gives: [[found]]
  - name: noop never has a key
    given: [a, a]
    processors:
      [
        { cache: { resource: nothing, operator: add, key: a } },
        { cache: { resource: nothing, operator: exists, key: a } },
      ]
    gives: [['false', 'false']]
  - name: dedupe keeps the first
    given: [a1, b1, a2]
    processors: [{ dedupe: { cache: seen, key: '${! content().slice(0, 1) }' } }]
    gives: [[a1, b1]]
  - name: dedupe with LIFO keeps the last
    given: [c1, d1, c2, e1, d2]
    processors: [{ dedupe: { cache: seen, key: '${! content().slice(0, 1) }', strategy: LIFO } }]
    gives: [[c2, e1, d2]]
  - name: dedupe with LIFO across batches
    given: [f1, f2]
    processors: [{ split: {} }, { dedupe: { cache: seen, key: '${! content().slice(0, 1) }', strategy: LIFO } }]
    gives: [[f1]]
  - name: dedupe whose key fails
    given: [a]
    processors: [{ dedupe: { cache: seen, key: '${! throw("no") }' } }]
    differs: Bento drops the message
    gives: [[{ content: a, error: 'key interpolation error: no' }]]
  - name: cached reuses contents, but not metadata
    given: [a, b, a]
    processors:
      - cached:
          cache: results
          key: *content
          processors: [{ mapping: 'root = [content().string(), count("calls")]

                  meta fresh = true' }, { unarchive: { format: json_array } }, { split: {} }]
    gives:
      [
        [
          { content: '"a"', metadata: { fresh: true } },
          { content: '1', metadata: { fresh: true } },
          { content: '"b"', metadata: { fresh: true } },
          { content: '2', metadata: { fresh: true } },
          '"a"',
          '1',
        ],
      ]
  - name: cached with skip_on
    given: [c, c]
    processors:
      [
        {
          cached:
            { cache: results, key: *content, skip_on: this == 1, processors: [{ mapping: root = count("skips") }] },
        },
      ]
    gives: [['1', '2']]
  - name: cached with children that drop
    given: [d, d]
    processors:
      [
        {
          cached:
            { cache: results, key: *content, processors: [{ mapping: 'root = if count("drops") == 1 { deleted() }' }] },
        },
      ]
    gives: []
  - name: cached with children that fail
    given: [e1, e2]
    processors: [{ cached: { cache: results, key: e, processors: [{ mapping: root = throw("no") }] } }]
    differs: Bento caches the failed message, and gives its payload to the next one
    gives:
      [
        [
          { content: e1, error: 'failed assignment (line 1): no' },
          { content: e2, error: 'failed assignment (line 1): no' },
        ],
      ]
  - name: what cached stores
    given: [f]
    processors:
      - cached: { cache: files, key: f, processors: [{ insert_part: { content: gh } }] }
      - cache: { resource: files, operator: get, key: f }
      - mapping: root = content().encode("hex")
    gives: [['00000001000000020000000166000000026768', '00000001000000020000000166000000026768']]
  - name: cached with a key that holds something else
    given: [g]
    processors: [{ cached: { cache: plain, key: preset, processors: [] } }, *failed, { catch: [] }]
    gives: [['true']]
