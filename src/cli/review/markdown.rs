//! A review as a comment on a pull request. Whatever a user wrote is inside a code span or block.

use std::io::{self, Write};

use super::{Setting, blocked_title, conclusion, effect, notes, overridden_title, title};
use crate::cli::listing::one_line;
use crate::cli::terminal::{count, some_of};
use operate::review::{Group, Review, ValueRow, diff_text, placeholder};

const MOST_IDS: usize = 10;
const MOST_ROWS: usize = 10;
/// In bytes. GitHub refuses a comment of more than 65,536 characters.
const ROOM: usize = 60_000;
const LONGEST_DIFF: usize = 15_000;
const LONGEST_COMMAND: usize = 1000;

pub fn write(out: &mut dyn Write, review: &Review, setting: &Setting) -> io::Result<()> {
    let mut text = format!("**{}**\n", conclusion(&review.groups));
    let setting = Setting { write: setting.write.replace('`', "'"), since: &span(setting.since) };
    text.extend(notes(review, &setting).iter().map(|note| format!("\n{}\n", one_line(note))));
    let blocked = review.blocked.iter().map(|blocked| {
        let (title, ids) = (blocked_title(blocked), ids(&blocked.deployments, MOST_IDS));
        format!("\n### {title}\n\n{ids}\n\n{}", block("", &blocked.reason))
    });
    let overridden = review.overridden.iter().map(|overridden| {
        let (title, ids) = (overridden_title(overridden), ids(&overridden.deployments, MOST_IDS));
        format!("\n### {title}\n\n{ids}\n\n{}", block("", &overridden.field))
    });
    let mut sections = blocked.chain(overridden).chain(review.groups.iter().map(section)).peekable();
    while let Some(section) = sections.next_if(|section| text.len() + section.len() <= ROOM) {
        text += &section;
    }
    match sections.count() {
        0 => write!(out, "{text}"),
        rest => writeln!(
            out,
            "{text}\n**{} would not fit here.** `kweave review` shows all.",
            count(rest, "more group")
        ),
    }
}

fn section(group: &Group) -> String {
    let mut text =
        format!("\n### {}: {}\n\n{}\n", effect(group), title(group), ids(&group.deployments, MOST_IDS));
    let diff = diff_text(&group.objects);
    if diff.len() > LONGEST_DIFF {
        let start = &diff[..diff.floor_char_boundary(LONGEST_DIFF)];
        text +=
            &format!("\n{}\n**The diff goes on.** `kweave review` shows all of it.\n", block("diff", start));
    } else if !diff.is_empty() {
        text += &format!("\n{}", block("diff", &diff));
    }
    text += &table(&group.values);
    if let Some(command) = group.approve.as_ref().filter(|command| command.len() <= LONGEST_COMMAND) {
        text += &format!("\nTo approve:\n\n{}", block("sh", command));
    }
    text
}

fn table(rows: &[ValueRow]) -> String {
    let Some(first) = rows.first() else { return String::new() };
    let line = |cells: Vec<String>| {
        let escaped: Vec<_> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
        format!("| {} |\n", escaped.join(" | "))
    };
    let mut text = String::from("\n");
    text += &line((0..first.values.len()).map(placeholder).chain(["Deployments".into()]).collect());
    text += &line(vec!["---".into(); first.values.len() + 1]);
    for row in rows.iter().take(MOST_ROWS) {
        text += &line(row.values.iter().map(|value| span(value)).chain([ids(&row.deployments, 1)]).collect());
    }
    if rows.len() > MOST_ROWS {
        text += &format!("\nAnd {}.\n", count(rows.len() - MOST_ROWS, "more row"));
    }
    text
}

fn ids(ids: &[String], most: usize) -> String {
    some_of(&Vec::from_iter(ids.iter().map(|id| span(id))), most)
}

/// More backticks than `text` has in a row, and at least `least`.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn span(text: &str) -> String {
    let (fence, padding) = (fence(text, 1), if text.contains('`') || text.is_empty() { " " } else { "" });
    format!("{fence}{padding}{}{padding}{fence}", one_line(text))
}

fn block(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end_matches('\n'))
}
