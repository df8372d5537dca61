# Each query, and the array of its results, which are Bento's too. After `!` comes the text of a failure.
- query: .a, .b.c, .b."c", .["a"], .missing.deep, .list[0], .list[-1], .list[9], .list.[1], .b["c"]?
  gives: '[1,2,2,1,null,3,2,null,1,2]'
- query: .list[1:], .list[:-1], .list[5:], .text[1:3], .text[1], .list[1.7], null[1:2]
  gives: '[[1,2],[3,1],[],"é😀","é",1,null]'
- query: .a.b
  gives: '! expected an object but got: number (1)'
- query: .a[0]
  gives: '! expected an array but got: number (1)'
- query: .a[]
  gives: '! cannot iterate over: number (1)'
- query: .a[]?, .a.b?, (.a | .[0]?), (try .a.b catch .)
  gives: '["expected an object but got: number (1)"]'
- query: '[..] | length'
  gives: '[19]'
- query: '[.list[] | select(. > 1)], [.b[]], [.list[] * 2], [(1, 2) + (10, 20)]'
  gives: '[[3,2],[2],[6,2,4],[11,12,21,22]]'
- query: '{a, "text", b: .b.c, (.b | keys[0]): 1, "x\(.a)": 2}'
  gives: '[{"a":1,"b":2,"c":1,"text":"hé😀Z","x1":2}]'
- query: '{a: (1, 2), b: (3, 4)}'
  gives: '[{"a":1,"b":3},{"a":1,"b":4},{"a":2,"b":3},{"a":2,"b":4}]'
- query: '.a as $x | {$x, y: $x | . + 1, z: (-$x)}'
  gives: '[{"x":1,"y":2,"z":-1}]'
- query: '{(.a): 1}'
  gives: '! expected a string for object key but got: number (1)'
- query: '{if: 1, then: 2} | .if + .then'
  gives: '[3]'
- query: 1 + 2 * 3 - 4 / 8, 7 % 3, -7 % 3, 5.9 % 2, -(1, 2), 1 - 1 - 1, 0.1 + 0.2, 1e3, .5, 0 * -1
  gives: '[6.5,1,-1,1,-1,-2,-1,0.30000000000000004,1000,0.5,0]'
- query: 1 / 0
  gives: '! cannot divide number (1) by: number (0)'
- query: 1 % 0
  gives: '! cannot modulo number (1) by: number (0)'
- query: 'null + 1, "a" + "b", [1] + [2], {a: 1} + {b: 2}, [1, 2, 1] - [1], {a: {b: 1}} * {a: {c: 2}}, "ab" * 2, "a,b" / ","'
  gives: '[1,"ab",[1,2],{"a":1,"b":2},[2],{"a":{"b":1,"c":2}},"abab",["a","b"]]'
- query: '"ab" * 0, "ab" * 1.5, "ab" * -1, "" / ","'
  gives: '["","ab",null,[]]'
- query: '{} + 1'
  gives: '! cannot add: object ({}) and number (1)'
- query: 9007199254740993 + 1, 9007199254740992 * 1024, 4294967296 * 4294967296, 18446744073709551616 / 4, 9007199254740993 % 10, 9007199254740993 > 9007199254740992
  gives: '[9007199254740994,9223372036854775808,18446744073709551616,4611686018427387904,3,true]'
- query: '1 == 1.0, "a" < "b", [1] < [1, 0], {a: 1} == {a: 1}, null < false, 1 != "1", {a: 2} < {b: 1}, nan < 1, nan == nan'
  gives: '[true,true,true,true,true,true,true,true,false]'
- query: '[true, false, null] | map(. and true), map(. or false), map(not)'
  gives: '[[true,false,false],[true,false,false],[false,true,true]]'
- query: .missing // "default", ((false, 1, null, 2) // 3), (empty // 4)
  gives: '["default",1,2,4]'
- query: error("x") // 1
  gives: '! error: x'
- query: if .a == 1 then "one" elif .a == 2 then "two" else "many" end, (5 | if false then 0 end)
  gives: '["one",5]'
- query: 'try error({code: 1}) catch .code, (try error("x")), [(1, error("x"), 2)?], (try error(null) catch .)'
  gives: '[1,[1],null]'
- query: (try 1) | error("later")
  gives: '! error: later'
- query: try (1, 2 | if . == 2 then error("in") else . end) catch ("caught " + .)
  gives: '[1,"caught in"]'
- query: reduce .list[] as $n (0; . + $n), [foreach .list[] as $n (0; . + $n)], [foreach .list[] as $n (0; . + $n; [$n, .])]
  gives: '[6,[3,4,6],[[3,3],[1,4],[2,6]]]'
- query: reduce (1, 2) as $n (0; empty), reduce empty as $n (7; 0), reduce [[1, 2], [3, 4]][] as [$x, $y] (0; . + $x * $y)
  gives: '[0,7,14]'
- query: '. as {a: $x, b: {$c}, list: [$first], $text} | [$x, $c, $first, $text]'
  gives: '[[1,2,3,"hé😀Z"]]'
- query: '[[1], {a: 2}, 3][] as [$x] ?// {a: $y} ?// $z | [$x, $y, $z]'
  gives: '[[1,null,null],[null,2,null],[null,null,3]]'
- query: 'def double: . * 2; def apply(f): f | f; def plus($n): . + $n; .a | apply(double) | plus(1, 2)'
  gives: '[5,6]'
- query: 'def fact: if . <= 1 then 1 else . * (. - 1 | fact) end; 25 | fact'
  gives: '[15511210043330985984000000]'
- query: '1 as $x | def f: $x; 2 as $x | def g(h): 3 as $x | h; [f, g($x)]'
  gives: '[[1,2]]'
- query: '[label $out | .list[] | if . == 1 then break $out else . end]'
  gives: '[[3]]'
- query: .a = 5 | .a, (.x.y[2] = 1 | .x), (.list[] += 1 | .list), (.a |= . + 1 | .a), (.missing //= 3 | .missing), (.b.c *= .a | .b)
  gives: '[5,{"y":[null,null,1]},[4,2,3],6,3,{"c":10}]'
- query: (.list |= map(. * 2) | .list), (.list[1:] = ["x"] | .list), (.list[] |= select(. != 1) | .list), (.list[1:][] |= . * 10 | .list), ((.a, .b) = (1, 2) | [.a, .b])
  gives: '[[6,2,4],[3,"x"],[3,2],[3,10,20],[1,1],[2,2]]'
- query: .list[-9] = 1
  gives: '! array index should not be negative: -9'
- query: del(.list[0, 2], .b.c, .text, .rows, .missing.x), (.list | del(.[:2]), del(.[9]), del(.[])), del(.)
  gives: '[{"a":1,"b":{},"list":[1]},[2],[3,1,2],[],null]'
- query: '[paths] | length, first, last'
  gives: '[18,["a"],["text"]]'
- query: '[paths(type == "string")], path(.a, .list[0], .list[1:]), [path(.b | ..)]'
  gives: '[[["rows",0,"k"],["rows",1,"k"],["rows",2,"k"],["text"]],["a"],["list",0],["list",{"end":null,"start":1}],[["b"],["b","c"]]]'
- query: path(1)
  gives: '! invalid path against: number (1)'
- query: getpath(["b", "c"]), getpath(["x", "y"]), setpath(["b", "d"]; 1).b, delpaths([["b", "c"]]).b, pick(.a, .b.c), (getpath(["a"]) |= 9).a
  gives: '[2,null,{"c":2,"d":1},{},{"a":1,"b":{"c":2}},9]'
- query: (.list | first(.[] | select(. < 3)) |= 0), (.b | (.x // .c) = 0), (.list | last |= 0)
  gives: '[[3,0,2],{"c":0},[3,1,0]]'
- query: .text | length, utf8bytelength, explode, (explode | implode), ascii_upcase, ascii_downcase
  gives: '[4,8,[104,233,128512,90],"hé😀Z","Hé😀Z","hé😀z"]'
- query: '(.list, .b, null, -3 | length), (.b, .list | keys), has("a"), (.list | has(2), has(3)), ("a" | in({a: 1}))'
  gives: '[3,1,0,3,["c"],[0,1,2],true,true,false,true]'
- query: true | length
  gives: '! expected a number but got: boolean (true)'
- query: .list | add, any(. > 2), all(. > 2), any, all, min, max, sort, reverse, unique, first, last, nth(1), index(1), indices([1, 2])
  gives: '[6,true,false,true,true,1,3,[1,2,3],[2,1,3],[1,2,3],3,2,1,1,[1]]'
- query: '[] | add, any, all, min, max, first, flatten, transpose, last(empty)'
  gives: '[null,false,true,null,null,null,[],[],null]'
- query: '(["a", "b"], [[1], [2]], [{a: 1}, {b: 2}], {a: 1, b: null}) | add'
  gives: '["ab",[1,2],{"a":1,"b":2},1]'
- query: .rows | sort_by(.n), sort_by(.k, -.n), group_by(.k), unique_by(.k), min_by(.k), max_by(.k), INDEX(.n)
  gives: '[[{"k":"y","n":1},{"k":"y","n":2},{"k":"x","n":3}],[{"k":"x","n":3},{"k":"y","n":2},{"k":"y","n":1}],[[{"k":"x","n":3}],[{"k":"y","n":1},{"k":"y","n":2}]],[{"k":"x","n":3},{"k":"y","n":1}],{"k":"x","n":3},{"k":"y","n":2},{"1":{"k":"y","n":1},"2":{"k":"y","n":2},"3":{"k":"x","n":3}}]'
- query: '[3, "a", null, [], {}, true, false, -1] | sort, map(type), [.[] | scalars], [.[] | iterables], [.[] | values | numbers]'
  gives: '[[null,false,true,-1,3,"a",[],{}],["number","string","null","array","object","boolean","boolean","number"],[3,"a",null,true,false,-1],[[],{}],[3,-1]]'
- query: '[1, [2, [3]]] | flatten, flatten(1), tostring, tojson, (tojson | fromjson), walk(if type == "number" then . + 1 end)'
  gives: '[[1,2,3],[1,2,[3]],"[1,[2,[3]]]","[1,[2,[3]]]",[1,[2,[3]]],[2,[3,[4]]]]'
- query: .b | to_entries, with_entries(.value += 1 | .key |= ascii_upcase), map_values(empty), map(.)
  gives: '[[{"key":"c","value":2}],{"C":3},{},[2]]'
- query: '[{name: "a", value: false}, {Key: "b", Value: 2}, {key: "c"}] | from_entries'
  gives: '[{"a":false,"b":2,"c":null}]'
- query: '[{k: "a", v: 1}] | from_entries'
  gives: '! expected a string but got: null'
- query: '[{key: 1, value: 2}] | from_entries'
  gives: '! expected a string but got: number (1)'
- query: 'contains({b: {c: 2}}), ("foobar" | contains("bar"), inside("foobar!")), ([1, [2, 3]] | contains([[3]])), (2 | IN(1, 2))'
  gives: '[true,true,true,true,true]'
- query: '[range(3)], [range(1; 3)], [range(5; 0; -2)], [range(0, 1; 2, 3)], [limit(2; range(infinite))], [limit(0; 1)], nth(2; range(9)), isempty(empty), last(range(3))'
  gives: '[[0,1,2],[1,2],[5,3,1],[0,1,0,1,2,1,1,2],[0,1],[],2,true,2]'
- query: '[1 | while(. < 10; . * 2)], (1 | until(. > 100; . * 2)), [limit(3; 1 | repeat(. * 2))], [2 | recurse(. * .; . < 100)], (0 | until(. == 50000; . + 1))'
  gives: '[[1,2,4,8],128,[2,2,2],[2,4,16],50000]'
- query: '[[1, 2], [3]] | transpose, [combinations], [first | combinations(2)], (first | bsearch(2), bsearch(0))'
  gives: '[[[1,3],[2,null]],[[1,3],[2,3]],[[1,1],[1,2],[2,1],[2,2]],1,-1]'
- query: .b | [tostream], fromstream(tostream), [1 | truncate_stream([[0, 1], 2], [[0, 1]], [[0]])]
  gives: '[[[["c"],2],[["c"]]],{"c":2},[[[1],2],[[1]]]]'
- query: '"a, b,c" | split(","), split(", *"; null), [splits(",")], ltrimstr("a"), rtrimstr("c"), startswith("a"), endswith("x"), indices(","), rindex(",")'
  gives: '[["a"," b","c"],["a","b","c"],["a"," b","c"],", b,c","a, b,",true,false,[1,4],4]'
- query: 1 | ltrimstr("a")
  gives: '! expected a string but got: number (1)'
- query: ([1, null, "a", true] | join("-")), (" x " | trim, ltrim, rtrim), ("12", "1.50", 3 | tonumber), (1.5, null, "s" | tostring), ("" | split(","))
  gives: '["1--a-true","x","x "," x",12,1.5,3,"1.5","null","s",[""]]'
- query: '"12a" | tonumber'
  gives: '! expected a number but got: string ("12a")'
- query: '"é Test 42" | test("test"), test("test"; "i"), match("(?<n>\\d)(x)?"), [match("\\d"; "g").offset], capture("(?<word>[A-Z]\\w+) (?<n>\\d+)"), [scan("\\d")], [scan("(\\d)(\\d)")]'
  gives: '[false,true,{"captures":[{"length":1,"name":"n","offset":7,"string":"4"},{"length":0,"name":null,"offset":-1,"string":null}],"length":1,"offset":7,"string":"4"},[7,8],{"n":"42","word":"Test"},["4","2"],[["4","2"]]]'
- query: '"a-b-c" | sub("-"; "+"), gsub("-"; ""), gsub("(?<l>[a-c])"; .l + .l), sub("x"; "y"), gsub(""; "."), [sub("a"; "1", "2")], gsub("B"; "_"; "i")'
  gives: '["a+b-c","abc","aa-bb-cc","a-b-c",".a.-.b.-.c.",["1-b-c","2-b-c"],"a-_-c"]'
- query: '"x" | test("(")'
  gives: '! error parsing regexp: missing closing ): `(`'
- query: '["a\"b", 1, null, true, "t\tx"] | @csv, @tsv, @sh, @json, @text'
  gives: '["\"a\"\"b\",1,,true,\"t\tx\"","a\"b\t1\t\ttrue\tt\\tx","''a\"b'' 1 null true ''t\tx''","[\"a\\\"b\",1,null,true,\"t\\tx\"]","[\"a\\\"b\",1,null,true,\"t\\tx\"]"]'
- query: '"<é & ''x''>+/" | @html, @uri, (@uri | @urid), @base64, (@base64 | @base64d), @uri "q=\(.)&r=\(1, 2)", "\u00e9\n\(1 + 1) \([1, "a"])"'
  gives: '["&lt;é &amp; &apos;x&apos;&gt;+/","%3C%C3%A9+%26+%27x%27%3E%2B%2F","<é & ''x''>+/","PMOpICYgJ3gnPisv","<é & ''x''>+/","q=%3C%C3%A9+%26+%27x%27%3E%2B%2F&r=1","q=%3C%C3%A9+%26+%27x%27%3E%2B%2F&r=2","é\n2 [1,\"a\"]"]'
- query: (2.5, -2.5 | floor, ceil, round, fabs, abs, trunc), (16 | sqrt, log2), pow(2; 10), (nan | isnan), (infinite | isinfinite), ([nan, infinite] | tojson)
  gives: '[2,3,3,2.5,2.5,2,-3,-2,-3,2.5,2.5,-2,4,4,1024,true,true,"[null,1.7976931348623157e+308]"]'
- query: 1700000000 | todate, gmtime, (gmtime | mktime, todate), strftime("%A %d %B %Y %H:%M")
  gives: '["2023-11-14T22:13:20Z",[2023,10,14,22,13,20,2,317],1700000000,"2023-11-14T22:13:20Z","Tuesday 14 November 2023 22:13"]'
- query: ("2023-11-14T22:13:20Z", "2023-11-14T23:13:20+01:00" | fromdate), ("14/11/2023" | strptime("%d/%m/%Y") | ., mktime)
  gives: '[1700000000,1700000000,[2023,10,14,0,0,0,2,317],1699920000]'
- query: $ENV, env
  gives: '[{},{}]'
