//! A review for a terminal.

use std::io::{self, Write};

use super::{Setting, blocked_title, conclusion, effect, notes, overridden_title, title};
use crate::cli::diff;
use crate::cli::listing::{one_line, write_table};
use crate::cli::terminal::{BOLD, GREEN, RED, count, some_of};
use operate::review::{Fate, Group, Review, ValueRow, placeholder};

const MOST_IDS: usize = 3;
const MOST_ROWS: usize = 6;
/// In characters. A longer command is only in the JSON.
const LONGEST_COMMAND: usize = 400;

pub fn write(out: &mut dyn Write, review: &Review, setting: &Setting) -> io::Result<()> {
    for group in &review.groups {
        write!(out, "{BOLD}{}:{BOLD:#} ", effect(group))?;
        write_group(out, group)?;
        match &group.approve {
            Some(command) if command.len() <= LONGEST_COMMAND => writeln!(out, "To approve: {command}")?,
            Some(_) => writeln!(out, "To approve: this review with `-o json` has the command")?,
            None => {}
        }
        writeln!(out)?;
    }
    for blocked in &review.blocked {
        writeln!(
            out,
            "{BOLD}{}:{BOLD:#} {}",
            blocked_title(blocked),
            some_of(&blocked.deployments, MOST_IDS)
        )?;
        writeln!(out, "  {}\n", one_line(&blocked.reason))?;
    }
    for overridden in &review.overridden {
        writeln!(
            out,
            "{BOLD}{}:{BOLD:#} {}",
            overridden_title(overridden),
            some_of(&overridden.deployments, MOST_IDS)
        )?;
        writeln!(out, "  {}\n", one_line(&overridden.field))?;
    }
    writeln!(out, "{}", conclusion(&review.groups))?;
    notes(review, setting).iter().try_for_each(|note| writeln!(out, "{note}"))
}

pub fn write_group(out: &mut dyn Write, group: &Group) -> io::Result<()> {
    writeln!(out, "{BOLD}{}:{BOLD:#} {}", title(group), some_of(&group.deployments, MOST_IDS))?;
    for object in &group.objects {
        let style = match object.fate {
            Fate::Added if object.lines.is_empty() => GREEN,
            Fate::Removed if object.lines.is_empty() => RED,
            _ => BOLD,
        };
        writeln!(out, "{style}{}{style:#}", object.heading())?;
        diff::write_lines(out, &object.lines)?;
    }
    write_values(out, &group.values)
}

fn write_values(out: &mut dyn Write, rows: &[ValueRow]) -> io::Result<()> {
    let Some(first) = rows.first() else { return Ok(()) };
    let header = (0..first.values.len()).map(placeholder).chain(["DEPLOYMENTS".into()]).collect();
    let cells = |row: &ValueRow| {
        row.values.iter().map(|value| one_line(value)).chain([some_of(&row.deployments, 1)]).collect()
    };
    writeln!(out)?;
    write_table(out, "  ", header, rows.iter().take(MOST_ROWS).map(cells).collect())?;
    if rows.len() > MOST_ROWS {
        writeln!(
            out,
            "  and {}; `kweave review -o json` has all",
            count(rows.len() - MOST_ROWS, "more row")
        )?;
    }
    Ok(())
}
