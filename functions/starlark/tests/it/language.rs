//! The dialect and the modules. The wanted values are those of starlark-go and starlib.

use crate::support::{WEB, printed, run, run_as};

#[test]
fn the_catalogs_dialect_runs() {
    let script = r#"
total = 0
total += 1
if total:
  total = total + 1
def depth(n, *, step = 1):
  return 0 if n == 0 else step + depth(n - 1)
def first(items):
  for item in items:
    return item
items = [1]
items.append(first(items))
print(total, depth(900), set(["b", "a", "b"]), items, sep = "|")
print(list("ab".codepoints()), list("ab".codepoint_ords()), "while .codepoints")
"#;
    assert_eq!(
        printed(script),
        "2|900|set([\"b\", \"a\"])|[1, 1]\n[\"a\", \"b\"] [97, 98] while .codepoints\n"
    );
}

#[test]
fn every_kind_of_line_break_reads_alike() {
    let script = "# Counts.\nn = 1 + \\\n  1\nwhile n < 3:\n  n += 1\nprint(n, repr('''a\nb'''))\n";
    for line_break in ["\n", "\r\n", "\r"] {
        assert_eq!(printed(&script.replace('\n', line_break)), "3 \"a\\nb\"\n", "{line_break:?}");
    }
}

#[test]
fn while_loops_run_and_keep_the_line_numbers() {
    let script = r#"
n, seen, meanwhile = 0, [], {1: 3}
while n < meanwhile[1] and seen[0:0] == []:  # a comment: while

    # another
    n += 1
    if n == 2:
        continue
    m = 0
    while (m <
           9):
        m += 1
        if m == n: break
    seen.append(m)
def drain(items):
 while items: items.pop(); print(len(items))
drain(seen[:])
print(seen)
"#;
    assert_eq!(printed(script), "1\n0\n[1, 3]\n");
    assert_eq!(printed(&script.replace('\n', "\r\n")), "1\n0\n[1, 3]\n");
    run(&format!("{script}fail('no', 1)"), WEB).refusal(&["run.yaml", "line 19 of the script: fail: no 1"]);
    run(&format!("{script}while 1 // 0: pass"), WEB).refusal(&["line 19 of the script"]);
    run("x = 1\nwhile x\n  pass", WEB).refusal(&["line 2 of the script"]);
}

#[test]
fn modules_give_what_the_catalogs_give() {
    let loads = r#"
load("encoding/base64.star", "base64")
load("encoding/json.star", "json")
load("encoding/yaml.star", "yaml")
load("krmfn.star", "krmfn")
load("math.star", "math")
load("re.star", "re")
web = ctx.resource_list["items"][0]
"#;
    let cases = [
        (
            r#"base64.encode("a?>>"), base64.encode("a?>>", "url_raw"), base64.decode("YW\nI=")"#,
            "YT8+Pg== YT8-Pg ab",
        ),
        (
            r#"json.encode({"b": (1, 2.0, 1e6, None), "a": ["<", "<\n"]})"#,
            r#"{"a":["<","\u003c\n"],"b":[1,2.0,1e+06,null]}"#,
        ),
        (
            r#"json.decode('{"b": 1.0, "a": [12345678901234567890123]}'), json.decode("{", 7)"#,
            r#"{"b": 1.0, "a": [12345678901234567890123]} 7"#,
        ),
        (
            r#"repr(json.indent(' {"a": [1.50, {}], "b\\"{":[ ]}', indent = " "))"#,
            r#""{\n \"a\": [\n  1.50,\n  {}\n ],\n \"b\\\"{\": []\n}""#,
        ),
        (
            r#"yaml.loads("a: [yes, 010, 1.5]\n80: ~"), yaml.loads("")"#,
            r#"{"a": [True, 8, 1.5], 80: None} None"#,
        ),
        (
            r#"repr(yaml.dumps({"a10": [1e6, 2.0], "a9": {}, 3: "no"}))"#,
            r#""3: \"no\"\na9: {}\na10:\n- 1e+06\n- 2\n""#,
        ),
        (
            r#"krmfn.match_gvk(web, "v1", "Deployment"), krmfn.match_name(web, "web"), krmfn.match_namespace(web, "")"#,
            "False True True",
        ),
        (
            "math.ceil(-0.5), math.floor(-1.5), math.floor(1 << 70), math.round(2.5)",
            "0 -2 1180591620717411303424 3.0",
        ),
        (
            "math.mod(-7, 4), math.remainder(7, 4), math.log(8, 2), math.gamma(5), math.degrees(math.pi)",
            "-3.0 -1.0 3.0 24.0 180.0",
        ),
        (
            r#"re.search("b+", "abbc"), re.search("x", "a"), re.match("(a)(x)?", "aba")"#,
            r#"[1, 3] None [("a", "a", ""), ("a", "a", "")]"#,
        ),
        (
            r#"re.split(",", "a,b,c", 2), re.split("", "ab"), re.split(",", ",a,")"#,
            r#"("a", "b,c") ("a", "b") ("", "a", "")"#,
        ),
        (
            r#"re.sub(r"\${(\w+)}", "<$1>", "${a} ${é}"), re.compile(r"[\d[]{2}").findall("1[ 23 4")"#,
            r#"<a> ${é} ("1[", "23")"#,
        ),
        (r#"re.findall(r"\Q.*\E|{{|\p{Lu}|[]&&a]", ".* {{ E ] &")"#, r#"(".*", "{{", "E", "]", "&")"#),
    ];
    let script: String = cases.iter().map(|(arguments, _)| format!("print({arguments})\n")).collect();
    let output = printed(&format!("{loads}{script}"));
    assert_eq!(output.lines().count(), cases.len());
    for (line, (arguments, wanted)) in output.lines().zip(cases) {
        assert_eq!(line, wanted, "{arguments}");
    }
}

#[test]
fn what_is_missing_or_wrong_is_an_error_that_says_so() {
    for (script, phrase) in [
        ("load('http.star', 'http')", "does not have the module http.star"),
        ("load('time.star', 'time')", "does not have the module time.star"),
        ("load('run.yaml', 'x')", "does not have the module run.yaml"),
        ("ctx.open_api['definitions']", "does not have ctx.open_api"),
        ("'a'.elem_ords()", "does not have the method elem_ords"),
        ("'%c' % 97", "format"),
        ("'%(a)s' % {'a': 1}", "format"),
        ("open('run.yaml')", "`open` not found"),
        ("load('re.star', 're'); re.compile('(')", "unclosed group"),
        ("load('encoding/json.star', 'json'); json.decode('{')", "not JSON"),
        ("[ctx.resource_list['items'].append(r) for r in ctx.resource_list['items']]", "while iterating"),
    ] {
        run(&format!("\n{script}"), WEB).refusal(&["run.yaml", "line 2 of the script", phrase]);
    }
}

#[test]
fn flags_and_count_have_no_effect_and_one_warning() {
    for (call, result, warning) in [
        ("search('B', 'abb', 2)", "None", "ignores flags"),
        ("match('B', 'abb', flags = 2)", "[]", "ignores flags"),
        ("findall('B', 'abb', 2)", "()", "ignores flags"),
        ("split('B', 'abb', 0, 2)", "(\"abb\",)", "ignores flags"),
        ("compile('B', 2).findall('abb')", "()", "ignores flags"),
        ("sub('B', 'c', 'abb', flags = 2)", "abb", "ignores flags"),
        ("sub('b', 'c', 'abb', 1)", "acc", "ignores count"),
    ] {
        let said = printed(&format!("load('re.star', 're')\nre.{call}\nprint(re.{call})"));
        let [first, second] = said.lines().collect::<Vec<_>>()[..] else { panic!("{said}") };
        assert_eq!(first, result);
        assert!(second.starts_with("warning: run.yaml") && second.contains(warning), "{second}");
    }
    assert_eq!(printed("load('re.star', 're')\nprint(re.sub('(?i)B', 'c', 'abb', 0, 0))"), "acc\n");
}

#[test]
fn the_environment_is_empty() {
    assert_eq!(run_as("SECRET=1 kweave-starlark", "print(ctx.environment)", WEB).stderr, "{}\n");
}
