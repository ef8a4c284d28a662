//! The exact messages for likely mistakes. In `mistakes.txt`, each paragraph is a command that runs
//! in a new fleet, and then its standard error.

use super::fleet;

#[test]
fn each_mistake_has_its_message() {
    let transcript = include_str!("../../../testdata/command/mistakes.txt");
    for paragraph in transcript.split("\n\n") {
        let (command, expected) = paragraph.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
        let outcome = fleet().run(command).failure(&[]);
        assert_eq!(outcome.stderr.trim_end(), expected.trim_end(), "{command}");
    }
}
