cases:
  - name: archive keeps the first message's metadata
    given: [a, b]
    processors: [&number { mutation: meta n = batch_index() }, { archive: { format: lines } }]
    gives: [[{ content: a

              b, metadata: { n: 0 } }]]
  - name: archive concatenate
    given: [a, '', b]
    processors: [{ archive: { format: concatenate } }]
    gives: [[ab]]
  - name: archive json_array rewrites its documents
    given: ['{"b": 1.10, "a": "<"}', '"text"', '12345678901234567890']
    processors: [{ archive: { format: json_array } }]
    gives: [['[{"a":"<","b":1.10},"text",12345678901234567890]']]
  - name: archive json_array flags a batch with a message that is not JSON
    given: ['1', nope]
    processors: [{ archive: { format: json_array } }]
    gives:
      [
        [
          {
            content: '1',
            error: "failed to parse message as JSON: invalid character 'o' in literal null (expecting 'u')",
          },
          {
            content: nope,
            error: "failed to parse message as JSON: invalid character 'o' in literal null (expecting 'u')",
          },
        ],
      ]
  - name: archive binary
    given: [ab, '']
    processors: [{ archive: { format: binary } }, &hex { mapping: root = content().encode("hex") }]
    gives: [['0000000200000002616200000000']]
  - name: an archive has the first message's error flag
    given: [bad, b]
    processors:
      [
        &fail { mapping: 'root = if content() == "bad" { throw("no") }' },
        { archive: { format: binary } },
        { unarchive: { format: binary } },
      ]
    gives:
      [
        [
          { content: bad, error: 'failed assignment (line 1): no' },
          { content: b, error: 'failed assignment (line 1): no' },
        ],
      ]
  - name: an archive has the error flag of any member
    given: [a, bad]
    processors: [*fail, { archive: { format: binary } }, { unarchive: { format: binary } }]
    differs: Bento keeps the first one's flag only
    gives: [[{ content: a, error: &no 'failed assignment (line 1): no' }, { content: bad, error: *no }]]
  - name: unarchived messages get the archive's metadata
    given: [a, b]
    processors:
      - *number
      - archive: { format: binary }
      - compress: { algorithm: snappy }
      - decompress: { algorithm: snappy }
      - unarchive: { format: binary }
    gives: [[{ content: a, metadata: { n: 0 } }, { content: b, metadata: { n: 0 } }]]
  - name: members come back as if read from their bytes
    given: [a]
    processors:
      - mapping: 'root = {"time": 0.ts_format(tz: "UTC").ts_parse("2006-01-02T15:04:05Z07:00"), "bytes": content(), "float": 2469135 / 2}'
      - archive: { format: binary }
      - unarchive: { format: binary }
      - mapping: root = [this.time.type(), this.bytes, this.float.string()]
    gives: [['["string","YQ==","1234567.5"]']]
  - name: a compressed archive is not a binary one
    given: [a]
    processors:
      [
        { archive: { format: binary } },
        { compress: { algorithm: gzip } },
        { unarchive: { format: binary } },
        { mapping: root = "" },
      ]
    gives: [[{ content: '', error: serialised message bytes were in unexpected format }]]
  - name: an archive compressed twice needs two decompressions
    given: [a, b]
    processors:
      - archive: { format: binary }
      - compress: { algorithm: gzip }
      - compress: { algorithm: lz4 }
      - decompress: { algorithm: lz4 }
      - decompress: { algorithm: pgzip }
      - unarchive: { format: binary }
    gives: [[a, b]]
  - name: an archive of archives
    given: [a, b]
    processors:
      [
        { archive: { format: binary } },
        { archive: { format: binary } },
        { unarchive: { format: binary } },
        { unarchive: { format: binary } },
      ]
    gives: [[a, b]]
  - name: tar names its entries
    given: [a, b]
    processors: [{ archive: { format: tar, path: 'é/${! content() }.txt' } }, { unarchive: { format: tar } }]
    gives:
      [
        [
          { content: a, metadata: { archive_filename: é/a.txt } },
          { content: b, metadata: { archive_filename: é/b.txt } },
        ],
      ]
  - name: zip names its entries
    given: [a, b]
    processors: [{ archive: { format: zip, path: 'é/${! content() }.txt' } }, { unarchive: { format: zip } }]
    gives:
      [
        [
          { content: a, metadata: { archive_filename: é/a.txt } },
          { content: b, metadata: { archive_filename: é/b.txt } },
        ],
      ]
  - name: zip entries may have no name
    given: [a, b]
    processors: [{ archive: { format: zip } }, { unarchive: { format: zip } }]
    gives: [[a, b]]
  - name: a path that fails flags the batch
    given: [a, b]
    processors: [{ archive: { format: tar, path: '${! throw("no") }' } }, { mapping: root = errored() }, { catch: [] }]
    differs: Bento gives the entries no name
    gives: [['true', 'true']]
  - name: unarchive lines keeps empty lines and carriage returns
    given: ["a\r\n\nb\n", '']
    processors: [{ unarchive: { format: lines } }]
    gives: [["a\r", '', b, '', '']]
  - name: unarchive json_array
    given: ['[1.10, "a", null, {"b": 1, "a": 2}]', '[]', '{}', nope]
    processors: [{ unarchive: { format: json_array } }]
    differs: the error's wording
    gives:
      [
        [
          '1.10',
          '"a"',
          'null',
          '{"a":2,"b":1}',
          { content: '{}', error: 'failed to parse message into JSON array: it is another kind of value' },
          {
            content: nope,
            error: "failed to parse message into JSON array: invalid character 'o' in literal null (expecting 'u')",
          },
        ],
      ]
  - name: unarchive json_map
    given: ['{"a": {"x": 1}}', '{"b": "text"}', '{}', '[]']
    processors: [{ unarchive: { format: json_map } }]
    differs: the error's wording
    gives:
      [
        [
          { content: '{"x":1}', metadata: { archive_key: a } },
          { content: '"text"', metadata: { archive_key: b } },
          { content: '[]', error: 'failed to parse message into JSON map: it is another kind of value' },
        ],
      ]
  - name: unarchive json_documents
    given: [
        '{"b": 1, "a": "}"}[2]

        "three" 4 true null',
        '',
        '{"a": 1} {"b"',
      ]
    processors: [{ unarchive: { format: json_documents } }]
    gives:
      [['{"a":"}","b":1}', '[2]', '"three"', '4', 'true', 'null', { content: '{"a": 1} {"b"', error: unexpected EOF }]]
  - name: unarchive csv
    given: ["a,b\r\n1,\"x,\"\"y\"\"\nz\"\n\n2,\n", "a,b\n", '']
    processors: [{ unarchive: { format: csv } }]
    gives: [['{"a":"1","b":"x,\"y\"\nz"}', '{"a":"2","b":""}']]
  - name: unarchive csv with a delimiter
    given: ["a\tb\n1,5\t2"]
    processors: [{ unarchive: { format: "csv:\t" } }]
    gives: [['{"a":"1,5","b":"2"}']]
  - name: unarchive csv flags a ragged file whole
    given: ["a,b\n1,2\n3", "a,b\n1,2,3", "a\n\"open"]
    processors: [{ unarchive: { format: csv } }, { mapping: root = errored() }, { catch: [] }]
    gives: [['true', 'true', 'true']]
  - name: unarchive xml_documents_to_json
    given: ["<a n=\"1\"><b>2</b></a>\n<c>true</c>"]
    processors: [{ unarchive: { format: xml_documents_to_json } }]
    gives: [['{"a":{"-n":"1","b":"2"}}', '{"c":"true"}']]
  - name: unarchive xml_documents_to_json:cast
    given: ["<a n=\"1\"><b>2</b></a>\n<c>true</c>"]
    processors: [{ unarchive: { format: 'xml_documents_to_json:cast' } }]
    gives: [['{"a":{"-n":1,"b":2}}', '{"c":true}']]
  - name: text is not a tar, zip or binary archive
    given: [text]
    processors:
      [
        { unarchive: { format: tar } },
        &note { catch: [{ mapping: root = content() + "!" }] },
        { unarchive: { format: zip } },
        *note,
        { unarchive: { format: binary } },
        *note,
      ]
    gives: [[text!!!]]
  - name: a message that does not decompress is flagged and kept
    given: [this is not compressed]
    processors: [{ decompress: { algorithm: gzip } }, *note, { decompress: { algorithm: zstd } }, *note]
    gives: [[this is not compressed!!]]
  - name: what Bento compressed decompresses
    given: [a]
    processors:
      - mapping: |
          root = {
            "gzip": "1f8b080000096e8800ff000500faff68656c6c6f030086a6103605000000",
            "pgzip": "1f8b080000096e8800ff000500faff68656c6c6f000000ffff030086a6103605000000",
            "zlib": "789c000500faff68656c6c6f0300062c0215",
            "flate": "000500faff68656c6c6f0300",
            "snappy": "051068656c6c6f",
            "lz4": "04224d186470b90500008068656c6c6f00000000f97700fb",
            "zstd": "28b52ffd040029000068656c6c6fa36d9f88",
          }.map_each(packed -> packed.value.decode("hex").decompress(packed.key).string())
    gives:
      [
        [
          '{"flate":"hello","gzip":"hello","lz4":"hello","pgzip":"hello","snappy":"hello","zlib":"hello","zstd":"hello"}',
        ],
      ]
