//! Every page in `docs/guides` does what it says.
//!
//! A guide runs from an empty directory and in one shell, so `cd` and variables last. One that uses
//! `kweave live` gets a cluster as its current context.
//!
//! | Block | What happens |
//! |---|---|
//! | `sh` | It is run, and must succeed. |
//! | `console` | Each `$ ` line is run, and must print what follows it. It may fail only before `$ echo $?`. |
//! | `text` | Nothing |

mod recipes;
mod registries;

use self::registries::Registries;
use crate::hosts::{ApiServer, Controllers};
use crate::support::{Scratch, has_tools, project};

/// A guide that names one of these in a command needs it.
const TOOLS: &[&str] =
    &["git", "helm", "kpt", "kubectl", "kustomize", "python3", "sops", "age-keygen", "sqlite3"];

const PRELUDE: &str = "\
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_AUTHOR_NAME=Ada GIT_AUTHOR_EMAIL=ada@example.com GIT_COMMITTER_NAME=Ada GIT_COMMITTER_EMAIL=ada@example.com
";

struct Step<'g> {
    commands: &'g str,
    /// `None` for an `sh` block, whose output is not shown.
    printed: Option<String>,
}

/// The language and the text of each fenced block.
pub fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

fn steps(guide: &str) -> Vec<Step<'_>> {
    let mut steps = Vec::new();
    for (language, text) in blocks(guide) {
        match language {
            "sh" => steps.push(Step { commands: text, printed: None }),
            "console" => {
                for step in text.strip_prefix("$ ").expect("a transcript begins with `$ `").split("\n$ ") {
                    let (commands, printed) = step.split_once('\n').unwrap_or((step, ""));
                    steps.push(Step { commands, printed: Some(printed.trim_end().into()) });
                }
            }
            "text" => {}
            _ => panic!("nothing runs a block of {language:?}"),
        }
    }
    steps
}

/// Each step's output goes to a file of its number in `logs`. The script ends at the first that fails.
fn script(steps: &[Step], logs: &Scratch) -> String {
    let mut script = PRELUDE.to_owned();
    for (number, Step { commands, printed }) in steps.iter().enumerate() {
        let group = format!("{{ {commands}\n}} > '{}' 2>&1", logs.path(&number.to_string()).display());
        let may_fail = steps.get(number + 1).is_some_and(|next| next.commands == "echo $?");
        script += &match printed {
            None => format!("set -e\n{group}\nset +e\n"),
            Some(_) if may_fail => format!("{group}\n"),
            Some(_) => format!("{group} || exit\n"),
        };
    }
    script
}

/// Runs the page at this path from the project's root. Gives its directory, unless a tool is missing.
pub fn follow(page: &str) -> Option<Scratch> {
    let guide = std::fs::read_to_string(project().join(page)).unwrap();
    let steps = steps(&guide);
    assert!(!steps.is_empty(), "{page} has no commands");
    let words: Vec<_> = steps.iter().flat_map(|step| step.commands.split_whitespace()).collect();
    let tools: Vec<_> = TOOLS.iter().copied().filter(|tool| words.contains(tool)).collect();
    let needs_registries = ["pin", "copy"].iter().any(|word| words.contains(word));
    if !has_tools(&tools) || (needs_registries && !has_tools(crate::registry::real::TOOLS)) {
        return None;
    }
    let (scratch, logs) = (Scratch::new(), Scratch::new());
    let registries = needs_registries.then(Registries::start);
    let mut script = script(&steps, &logs);
    if let Some(registries) = &registries {
        script = registries.aimed_at(&script);
    }
    let outcome = if words.windows(2).any(|pair| pair == ["kweave", "live"]) {
        let cluster = ApiServer::start()?;
        let _controllers = Controllers::start(&cluster)?;
        cluster.run(&scratch, &script)
    } else {
        scratch.run(&script)
    };

    let reached = logs.files().len();
    assert!(reached > 0, "{page}: {}", outcome.stderr);
    for (number, Step { commands, printed }) in steps.iter().enumerate().take(reached) {
        let mut log = logs.read(&number.to_string());
        if let Some(registries) = &registries {
            log = registries.as_in_guides(&log);
        }
        let has_failed = number + 1 == reached && (outcome.code != Some(0) || reached < steps.len());
        assert!(!has_failed, "{page} stops at:\n{commands}\n{log}{}", outcome.stderr);
        if let Some(printed) = printed {
            assert!(log.trim_end() == printed, "{page}: `{commands}` prints\n{log}\nand not\n{printed}");
        }
    }
    Some(scratch)
}

#[test]
fn every_guide_does_what_it_says() {
    let entries = project().join("docs/guides").read_dir().unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let guides: Vec<_> = names.filter(|name| name.ends_with(".md")).collect();
    assert!(!guides.is_empty());
    std::thread::scope(|scope| {
        for name in &guides {
            scope.spawn(move || follow(&format!("docs/guides/{name}")));
        }
    });
}
