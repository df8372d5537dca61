cases:
  - name: jq gives one value, several as an array, or drops
    given: ['[{"b":1,"a":2}]', '[1,"x"]', '[]', '["text"]', '[null]']
    processors: [{ jq: { query: '.[]' } }]
    gives: [['{"a":2,"b":1}', '[1,"x"]', '"text"', 'null']]
  - name: jq reads metadata
    given: ['{}']
    processors: [{ mutation: 'meta = {"a": "x", "n": 5}' }, { jq: { query: $metadata } }]
    gives: [[{ content: '{"a":"x","n":5}', metadata: { a: x, n: 5 } }]]
  - name: jq with raw
    given: [not "json"]
    processors: [{ jq: { query: ascii_upcase, raw: true } }]
    gives: [['"NOT \"JSON\""']]
  - name: jq with output_raw
    given: ['["a"]', '["a","b",1,{"c":"<"}]', '[""]', '[null]']
    processors: [{ jq: { query: '.[]', output_raw: true } }]
    gives: [[a, 'ab1{"c":"\u003c"}', '', 'null']]
  - name: jq keeps large integers
    given: ['{"id":12345678901234567890,"n":9007199254740993,"x":1.10,"y":1e3}']
    processors: [{ jq: { query: . } }]
    gives: [['{"id":12345678901234567890,"n":9007199254740993,"x":1.1,"y":1000}']]
  - name: jq adds large integers
    given: ['9007199254740993']
    processors: [{ jq: { query: '[. + 1, . - 2]' } }]
    gives: [['[9007199254740994,9007199254740991]']]
  - name: jq computes
    given: ['{"a":3,"items":[{"n":2,"k":"x"},{"n":1,"k":"y"}]}']
    processors:
      [
        {
          jq:
            {
              query: '{half: (.a / 2), whole: (.a * 2.0), sum: (.items | map(.n) | add), by: (.items | sort_by(.n) | map(.k) | join("-")), text: "\(.a)!"}',
            },
        },
      ]
    gives: [['{"by":"y-x","half":1.5,"sum":3,"text":"3!","whole":6}']]
  - name: jq sees keys in order
    given: ['{"b":1,"a":2}']
    processors: [{ jq: { query: '[[.[]], (to_entries | map(.key)), tojson]' } }]
    gives: [['[[2,1],["a","b"],"{\"a\":2,\"b\":1}"]']]
  - name: jq flags a failure
    given: [nope, '"text"', '{"a":1}']
    processors: [{ jq: { query: .a } }, &failed { mapping: 'root = [content().string(), errored()]' }, { catch: [] }]
    gives: [['["nope",true]', '["\"text\"",true]', '["1",false]']]
  - name: jq reports the text of error()
    given: ['1']
    processors: [{ jq: { query: 'error("too small")' } }]
    gives: [[{ content: '1', error: 'error: too small' }]]
  - name: jq cannot read the environment
    given: ['1']
    processors: [{ jq: { query: '[env.PATH, $ENV.PATH]' } }]
    gives: [['[null,null]']]
  - name: jmespath
    given: ['{"people":[{"name":"b","age":30},{"name":"a","age":20},{"name":"c","age":40}]}', '{}']
    processors: [{ jmespath: { query: 'people[?age > `25`].name' } }]
    gives: [['["b","c"]', 'null']]
  - name: jmespath quotes a string
    given: ['{"a":"text"}', '{"a":1.10}', '{"a":{"z":1,"b":2}}']
    processors: [{ jmespath: { query: a } }]
    gives: [['"text"', '1.1', '{"b":2,"z":1}']]
  - name: jmespath compares numbers however they are spelled
    given: ['[1.10, 2.0, 1e3, 12345678.5]']
    processors: [{ jmespath: { query: '[sum(@), [?@ > `1.5`]]' } }]
    gives: [['[12346681.6,[2,1000,12345678.5]]']]
  - name: jmespath and large integers
    given: ['{"id":9007199254740993}']
    processors: [{ jmespath: { query: '{id: id, large: id > `5`}' } }]
    differs: Bento rounds the integer
    gives: [['{"id":9007199254740993,"large":true}']]
  - name: jmespath flags a failure
    given: [nope, '"text"']
    processors: [{ jmespath: { query: abs(@) } }, *failed, { catch: [] }]
    gives: [['["nope",true]', '["\"text\"",true]']]
  - name: command gets the payload and gives the new one
    given: [abc]
    processors: [{ command: { name: tr, args_mapping: '["a-z", "A-Z"]' } }]
    gives: [[ABC]]
  - name: a command's arguments stay text
    given: ['$(echo no); * "x"']
    processors: [{ command: { name: printf, args_mapping: '["%s|%s", content().string(), 5]' } }]
    gives: [[$(echo no); * "x"|5]]
  - name: command reports standard error
    given: ['echo out; echo note >&2', 'echo out; echo why >&2; exit 3', 'exit 4']
    processors: [{ command: { name: sh } }]
    gives: [[{ content: 'out

              ', metadata: { command_stderr: 'note

                  ' } }, { content: echo out; echo why >&2; exit 3, error: 'execution error: exit status 3: why

              ' }, { content: exit 4, error: 'execution error: exit status 4: ' }]]
  - name: command that cannot start
    given: [a]
    processors: [{ command: { name: no-such-command } }, *failed, { catch: [] }]
    gives: [['["a",true]']]
  - name: command whose arguments are not an array
    given: [a]
    processors: [{ command: { name: cat, args_mapping: root = "x" } }, *failed, { catch: [] }]
    gives: [['["a",true]']]
  - name: jmespath sorts numbers by size
    given: ['{"n":[10,9,100],"s":["b","B","a"]}']
    processors: [{ jmespath: { query: '[sort(n), sort(s), max(n), constructor]' } }]
    gives: [['[[9,10,100],["B","a","b"],100,null]']]
  - name: jmespath's functions
    given: ['{"a":[{"k":"x","n":10},{"k":"y","n":9}],"t":"héllo"}']
    processors:
      [
        {
          jmespath:
            {
              query: '[max_by(a, &n).k, length(t), join(`"-"`, a[].k), avg(a[].n), to_string(a[0]), merge(a[0], `{"z":1}`), reverse(t), contains(t, `"ll"`), a[::-1].n, not_null(no, t), to_number(`"1.5"`), map(&n, a), sort_by(a, &n)[].k]',
            },
        },
      ]
    gives:
      [
        [
          '["x",5,"x-y",9.5,"{\"k\":\"x\",\"n\":10}",{"k":"x","n":10,"z":1},"olléh",true,[9,10],"héllo",1.5,[10,9],["y","x"]]',
        ],
      ]
