/** The built-ins that are written in jq, by name and number of arguments. Each is parsed when a query first uses it. */
const DEFINITIONS = `
error(reason): reason | error;
env: {};
isfinite: isinfinite or isnan | not;
isnormal: type == "number" and isfinite and abs >= 2.2250738585072014e-308;
fabs: abs;
exp2: pow(2; .);
exp10: pow(10; .);
values: select(. != null);
nulls: select(. == null);
booleans: select(type == "boolean");
numbers: select(type == "number");
finites: numbers | select(isfinite);
normals: select(isnormal);
strings: select(type == "string");
arrays: select(type == "array");
objects: select(type == "object");
iterables: arrays, objects;
scalars: select(type != "array" and type != "object");

range($to): [0, $to, 1] | _range;
range($from; $to): [$from, $to, 1] | _range;
range($from; $to; $step): [$from, $to, $step] | _range;
recurse: recurse(.[]?);
recurse(step; keep): recurse(step | select(keep));
repeat(step): range(infinite) as $round | step;
while(holds; step): select(holds) | recurse(step; holds);
until(done; step): recurse(select(done | not) | step) | select(done);
first: .[0];
last: .[-1];
nth($place): .[$place];
first(all): limit(1; all);
last(all): reduce all as $item (null; $item);
nth($place; all): if $place < 0 then error("nth doesn't support negative indices") else first(foreach all as $item (-1; . + 1; select(. >= $place) | $item)) end;
isempty(all): first((all | false), true);
any: any(.);
all: all(.);
any(holds): any(.[]; holds);
all(holds): all(.[]; holds);
any(items; holds): isempty(items | select(holds)) | not;
all(items; holds): isempty(items | select(holds | not));
IN(items): . as $wanted | any(items; . == $wanted);
IN(wanted; items): any(wanted; IN(items));
INDEX(key): INDEX(.[]; key);
INDEX(rows; key): [rows | {key: (key | tostring), value: .}] | from_entries;
JOIN($table; key): [JOIN($table; .[]; key)];
JOIN($table; rows; key): rows | [., $table[key]];
JOIN($table; rows; key; merge): JOIN($table; rows; key) | merge;

in(container): . as $key | container | has($key);
inside(whole): . as $part | whole | contains($part);
index($part): indices($part) | first;
rindex($part): indices($part) | last;
map_values(change): .[] |= change;
with_entries(change): to_entries | map(change) | from_entries;
walk(change): (if type == "array" then map(walk(change)) elif type == "object" then map_values(walk(change)) end) | change;
group_by(key): _groups(map([key]));
sort_by(key): [group_by(key)[][]];
unique_by(key): group_by(key) | map(first);
unique: _groups(.) | map(first);
min: _least(.);
max: _greatest(.);
min_by(key): _least(map([key]));
max_by(key): _greatest(map([key]));
transpose: [range(map(length) | max // 0) as $column | map(.[$column])];
combinations: if . == [] then [] else first[] as $head | [$head] + (.[1:] | combinations) end;
combinations($count): [range($count) as $copy | .] | combinations;

del(parts): delpaths([path(parts)]);
paths: path(.[]? | ..);
paths(holds): path(.[]? | .. | select(holds));
pick(parts): . as $whole | reduce path(parts) as $path (null; setpath($path; $whole | getpath($path)));
tostream: def events($path): if isempty(.[]?) then [$path, .] else (keys[] as $key | .[$key] | events($path + [$key])), [$path + [keys | last]] end; events([]);
fromstream(events): foreach events as $event ({}; (if .done then {} end) | if $event | length == 2 then .value |= setpath($event[0]; $event[1]) | .done = ($event[0] == []) else .done = ($event[0] | length == 1) end; select(.done).value);
truncate_stream(events): . as $depth | null | events | select(first | length > $depth) | first |= .[$depth:];

test($pattern): test($pattern; null);
match($pattern): match($pattern; null);
match($pattern; $flags): _matches($pattern; $flags)[];
capture($pattern): capture($pattern; null);
capture($pattern; $flags): _found($pattern; $flags)[].named;
scan($pattern): scan($pattern; null);
scan($pattern; $flags): _found($pattern; $flags + "g")[].text;
splits($pattern): splits($pattern; null);
splits($pattern; $flags): split($pattern; $flags)[];
sub($pattern; with): sub($pattern; with; null);
sub($pattern; with; $flags): _between($pattern; $flags) as $kept | [_found($pattern; $flags)[].named | [with]] as $new | range($new | map(length) | max // 1) as $choice | [range($kept | length) as $at | $kept[$at], $new[$at][$choice]] | add;
gsub($pattern; with): sub($pattern; with; "g");
gsub($pattern; with; $flags): sub($pattern; with; $flags + "g");

todate: strftime("%Y-%m-%dT%H:%M:%SZ");
todateiso8601: todate;
fromdate: strptime("%Y-%m-%dT%H:%M:%S%z") | mktime;
fromdateiso8601: fromdate;
`;

export const PRELUDE: ReadonlyMap<string, string> = new Map(
  DEFINITIONS.split('\n')
    .filter((line) => line !== '')
    .map((line) => {
      const [name, parameters] = line.slice(0, line.indexOf(':')).split('(');
      return [`${name}/${parameters?.split(';').length ?? 0}`, line];
    }),
);
