import { isDelimiter, parseCsv } from '../../../formats/csv/parser.ts';
import { formatMsgpack, parseMsgpack } from '../../../formats/msgpack.ts';
import { parseXml } from '../../../formats/xml.ts';
import { Failure, prefixing } from '../failure.ts';
import { formatXml } from '../formats/xml-write.ts';
import { MAX_ALIASED_VALUES, yamlReader } from '../formats/yaml-read.ts';
import { formatYaml } from '../formats/yaml-write.ts';
import { kind } from '../kinds.ts';
import { defineMethod, param, type MethodFamily } from '../table.ts';

const MAX_SCALE = 16_383;

function bigDecimal(bytes: Buffer, scale: number): string | Failure {
  if (bytes.length === 0) return new Failure('cannot parse empty bytes as big decimal');
  const unscaled = BigInt.asIntN(bytes.length * 8, BigInt(`0x${bytes.toString('hex')}`));
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  const decimal = scale === 0 ? digits : `${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
  return unscaled < 0n ? `-${decimal}` : decimal;
}

export const documentMethods: MethodFamily = {
  title: 'CSV, YAML, XML and MessagePack',
  entries: [
    defineMethod({
      name: 'parse_csv',
      summary: 'Reads CSV into an array of rows. Every cell is a string.',
      target: kind.stringOrBytes,
      params: [
        param.bool(
          'parse_header_row',
          'The first row names the columns, and each other becomes an object. Otherwise each is an array.',
          true,
        ),
        param.string('delimiter', 'The character between cells.', ','),
        param.bool('lazy_quotes', 'Allow a quote in an unquoted cell, and an undoubled one in a quoted cell.', false),
      ],
      examples: [
        ['root = this.table.parse_csv(delimiter: ";")', '{"table":"id;ok\\n4;yes"}', '[{"id":"4","ok":"yes"}]'],
      ],
      run(data, header, delimiter, lazyQuotes) {
        if (!isDelimiter(delimiter))
          return new Failure('delimiter value must be exactly one character, and no quote or line end');
        const text = data.toString();
        return /[^\r\n]/.test(text)
          ? parseCsv(text, { delimiter, header, lazyQuotes })
          : new Failure('zero records were parsed');
      },
    }),
    defineMethod({
      name: 'parse_yaml',
      summary: `Reads the first YAML document of a string. It fails if aliases would add more than ${MAX_ALIASED_VALUES} values.`,
      target: kind.stringOrBytes,
      unbounded: true,
      examples: [['root = content().parse_yaml()', 'pumps: [4, five]', '{"pumps":[4,"five"]}']],
      prepare() {
        const read = yamlReader();
        return prefixing('failed to parse value as YAML', (text: string | Buffer) => read(text.toString()));
      },
    }),
    defineMethod({
      name: 'format_yaml',
      summary: 'A value as YAML, in bytes.',
      target: kind.any,
      examples: [
        ['root.text = this.format_yaml().string()', '{"id":4,"ok":"yes"}', '{"text":"id: 4\\nok: \\"yes\\"\\n"}'],
      ],
      run: (value) => Buffer.from(formatYaml(value)),
    }),
    defineMethod({
      name: 'parse_xml',
      summary:
        'Reads an XML document. An element becomes a key, repeated elements an array, an attribute `-name`, and text beside attributes or children `#text`. Namespace prefixes are dropped.',
      target: kind.stringOrBytes,
      bareErrors: true,
      params: [param.bool('cast', 'Make numbers and booleans of text that spells them.', false)],
      examples: [
        [
          'root = content().parse_xml(cast: true)',
          '<t unit="C"><v>4.5</v><v>5</v></t>',
          '{"t":{"-unit":"C","v":[4.5,5]}}',
        ],
      ],
      run: prefixing('failed to parse value as XML', parseXml),
    }),
    defineMethod({
      name: 'format_xml',
      summary:
        'An object of the shape that `parse_xml` gives, as XML in bytes. One that is not a single element is wrapped in `<doc>`.',
      target: kind.object,
      bareErrors: true,
      params: [
        param.string('indent', 'What to indent each level by.', '    '),
        param.bool('no_indent', 'Write it all on one line.', false),
      ],
      examples: [
        [
          'root = this.format_xml(no_indent: true)',
          '{"t":{"-unit":"C","v":[4.5,"<5"]}}',
          '<t unit="C"><v>4.5</v><v>&lt;5</v></t>',
        ],
      ],
      run: (document, indent, flat) => Buffer.from(formatXml(document, flat ? undefined : indent)),
    }),
    defineMethod({
      name: 'parse_msgpack',
      summary: 'Reads one MessagePack value from bytes.',
      target: kind.bytes,
      bareErrors: true,
      unbounded: true,
      examples: [['root = content().decode("hex").parse_msgpack()', '81a2696404', '{"id":4}']],
      run: parseMsgpack,
    }),
    defineMethod({
      name: 'format_msgpack',
      summary: 'A value as MessagePack, in bytes.',
      target: kind.any,
      bareErrors: true,
      examples: [['root = this.format_msgpack().encode("hex")', '{"id":4}', '81a2696404']],
      run: formatMsgpack,
    }),
    defineMethod({
      name: 'parse_big_decimal',
      summary:
        "Reads a decimal as Kafka Connect and Debezium send it, a big-endian two's complement integer, into a string.",
      target: kind.bytes,
      bareErrors: true,
      params: [param.integer('scale', `Digits after the point, from 0 to ${MAX_SCALE}.`)],
      examples: [
        ['root.price = this.price.decode("hex").parse_big_decimal(2)', '{"price":"fb1e"}', '{"price":"-12.50"}'],
      ],
      prepare(scale) {
        if (scale < 0 || scale > MAX_SCALE) throw new Failure(`scale must be between 0 and ${MAX_SCALE}, got ${scale}`);
        return (bytes) => bigDecimal(bytes, scale);
      },
    }),
  ],
};
