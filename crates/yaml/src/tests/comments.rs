use fastrand::Rng;

use super::properties::{for_seeds, independent_reading};
use super::{generate, parse};
use crate::laws;
use crate::{Comment, Commented, Node, Step};

const TEXT: &str = "\
# licence

# about a
a: 1   # one
list: # many
  # first
  - name: x # its name
  - [p, q] # flow
  - | # block
    # not a comment
flow: {
  b: 2, # two
  c: 3, d: 4
  }
# the end
";

fn child<'a>(node: Node<'a>, path: &[Step]) -> Commented<'a> {
    let (last, parent) = path.split_last().unwrap();
    node.follow(parent).unwrap().commented().find(|child| child.step == *last).unwrap()
}

fn lines<'a>(comment: Option<Comment<'a>>) -> Option<Vec<&'a str>> {
    comment.map(|comment| comment.lines().collect())
}

#[test]
fn each_comment_has_one_owner() {
    use Step::{Index, Key};
    let document = parse(TEXT);
    let check = |path: &[Step], above: Option<&[&str]>, beside: Option<&[&str]>| {
        let child = child(document.root(), path);
        assert_eq!(
            (lines(child.above).as_deref(), lines(child.beside).as_deref()),
            (above, beside),
            "{path:?}"
        );
    };
    check(&[Key("a")], Some(&["# licence", "", "# about a"]), Some(&["# one"]));
    check(&[Key("list")], Some(&[]), Some(&["# many"]));
    check(&[Key("list"), Index(0)], Some(&["# first"]), None);
    check(&[Key("list"), Index(0), Key("name")], None, Some(&["# its name"]));
    check(&[Key("list"), Index(1)], Some(&[]), Some(&["# flow"]));
    check(&[Key("list"), Index(2)], Some(&[]), Some(&["# block"]));
    check(&[Key("flow")], Some(&[]), Some(&[]));
    check(&[Key("flow"), Key("b")], Some(&[]), Some(&["# two"]));
    check(&[Key("flow"), Key("c")], Some(&[]), None);
    assert_eq!(lines(document.closing_comment()), Some(vec!["# the end"]));
}

#[test]
fn comments_are_changed_added_and_removed_in_place() {
    for newline in ["\n", "\r\n"] {
        let document = parse(&TEXT.replace('\n', newline));
        let at = |path: &[Step]| child(document.root(), path);
        let edited = document.with_comments([
            (at(&[Step::Key("a")]).beside.unwrap(), vec!["uno\nb: injected"]),
            (at(&[Step::Key("list")]).beside.unwrap(), vec![]),
            (at(&[Step::Key("list"), Step::Index(1)]).above.unwrap(), vec!["# second", "item"]),
        ]);
        let expected = TEXT
            .replace("# one", "# uno b: injected")
            .replace(" # many", "")
            .replace("  - [p", "  # second\n  # item\n  - [p");
        assert_eq!(edited.unwrap().text(), expected.replace('\n', newline));
    }
}

#[test]
fn writing_comments_never_changes_data_and_they_read_back() {
    for_seeds(|rng: &mut Rng| {
        let document = parse(&generate::document(rng));
        let Some(edited) = laws::comments_leave_data_alone(&document, rng) else { return };
        assert_eq!(independent_reading(edited.text()), document.root().to_json(), "{:?}", edited.text());
        // What one version gained, the other can take over.
        let adopted = document.with_comments_of(&edited).unwrap();
        assert_eq!(
            adopted.text().matches("# new").count(),
            edited.text().matches("# new").count(),
            "{:?}",
            edited.text()
        );
    });
}

#[test]
fn comments_that_a_formatter_only_moved_stay_where_they_were() {
    let ours = parse("a: 1 # one\nb: 2\n");
    assert!(ours.with_comments_of(&parse("# one\na: 1\nb: 2\n")).unwrap() == ours);
}

#[test]
fn a_comment_in_json_is_called_one() {
    let commented = [
        ("{\n  \"a\": 1, // one\n  \"b\": 2\n}", 2),
        ("{\n  \"a\": 1 // one\n}", 2),
        ("{\"a\": /* one */ \"b\"}", 1),
        ("{\n\n  /* one\n  two */ \"a\": [1]}", 3),
        ("// head\n{\"a\": 1}", 1),
        ("{\"a\": \"http://x\"}\n// tail\n", 2),
    ];
    for (text, line) in commented {
        let errors = crate::Stream::parse(text.into()).err().unwrap_or_else(|| panic!("{text} parses"));
        assert_eq!(errors[0].to_string(), format!("line {line}: JSON has no comments; remove this one"));
    }
    for text in
        ["{\"a\": \"// b\", \"c\": \"\\\" /* d\"}", "{\"a\": http://x/*}", "/*: [a]\n", "[/a/*, /b//c]"]
    {
        parse(text);
    }
}
