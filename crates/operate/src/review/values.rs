//! The parts of a group's lines that differ from site to site, as placeholders and a table.

use foldhash::{HashMap, HashSet};
use sdk::path;

use super::changes::{Change, Text};
use super::groups::partition;
use super::{ObjectDiff, ValueRow, context, placeholder};
use fleet::Fleet;

/// So few different pasts are more likely sites that lag behind than values of the sites.
const MOST_LAGGING: usize = 3;

/// One of the texts, where it is not the same in all changes.
struct Column<'c> {
    /// Among a change's texts.
    place: usize,
    first: Text<'c>,
    /// The bytes at its start and at its end that all have in common.
    margins: (usize, usize),
    /// What lies between, for each change.
    cells: Vec<&'c str>,
}

pub struct Values<'c> {
    changes: &'c [&'c Change<'c>],
    columns: Vec<Column<'c>>,
}

impl<'c> Values<'c> {
    /// The changes have one shape.
    pub fn of(changes: &'c [&'c Change<'c>]) -> Self {
        let texts: Vec<_> = changes.iter().map(|change| change.texts()).collect();
        let mut columns = Vec::new();
        for (place, &first) in texts[0].iter().enumerate() {
            let all = || texts.iter().map(|own| own[place]);
            if all().all(|other| other.text == first.text) {
                continue;
            }
            let (start, end) = common_margins(&Vec::from_iter(all().map(|other| other.text)));
            columns.push(Column {
                place,
                first,
                margins: (start, end),
                cells: all().map(|other| &other.text[start..other.text.len() - end]).collect(),
            });
        }
        Self { changes, columns }
    }

    /// Whether all go to the same, and come from a few pasts that their sites do not account for.
    pub fn shows_lag(&self, fleet: &Fleet) -> bool {
        let pasts: HashSet<Vec<_>> = (0..self.changes.len())
            .map(|row| self.columns.iter().map(|column| column.cells[row]).collect())
            .collect();
        self.columns.iter().all(|column| column.first.is_removed_line())
            && pasts.len() <= MOST_LAGGING
            && !self.columns.iter().all(|column| self.is_of_sites(column, fleet))
    }

    /// Whether each cell is part of its site's ID, or of its site's value for one key.
    fn is_of_sites(&self, column: &Column, fleet: &Fleet) -> bool {
        let rows = || self.changes.iter().map(|change| path::directory(change.id())).zip(&column.cells);
        let comes_from = |key: &str| {
            rows().all(|(site, cell)| {
                fleet
                    .sites
                    .get(site)
                    .and_then(|site| site.metadata.get(key))
                    .is_some_and(|value| value.contains(cell))
            })
        };
        rows().all(|(site, cell)| site.contains(cell)) || fleet.sites.keys().any(comes_from)
    }

    /// The first change's objects with placeholders, and the table that fills those.
    pub fn shown(self) -> (Vec<ObjectDiff>, Vec<ValueRow>) {
        // A value that is in several lines has one placeholder.
        let distinct = partition(&self.columns, |column| &column.cells);
        let mut replacements = HashMap::default();
        for (number, alike) in distinct.iter().enumerate() {
            for Column { place, first: Text { text, .. }, margins: (start, end), .. } in alike {
                replacements.insert(
                    *place,
                    [&text[..*start], &placeholder(number), &text[text.len() - end..]].concat(),
                );
            }
        }

        let (first, mut objects, mut place) = (self.changes[0], Vec::new(), 0);
        for (number, object) in first.effect.changes.iter().enumerate() {
            let name = replacements.remove(&place).unwrap_or_else(|| object.name.clone());
            place += 1;
            let all = self.changes.iter().map(|change| change.differences[number].lines.as_slice());
            let mut lines = context::common(all);
            for line in lines.iter_mut().filter(|line| line.is_change()) {
                if let Some(text) = replacements.remove(&place) {
                    line.text = text;
                }
                place += 1;
            }
            objects.push(ObjectDiff { name, fate: object.fate(), lines });
        }
        if distinct.is_empty() {
            return (objects, Vec::new());
        }

        let cells = |row: &usize| distinct.iter().map(|alike| alike[0].cells[*row]).collect::<Vec<_>>();
        let mut rows = partition(0..self.changes.len(), cells);
        // A column that differs for every site adds the same to each row's key, and so decides nothing.
        let counts: Vec<_> = distinct.iter().map(|alike| frequencies(&alike[0].cells)).collect();
        rows.sort_by_cached_key(|alike| {
            let mut own: Vec<_> =
                counts.iter().zip(cells(&alike[0])).map(|(counts, cell)| counts[cell]).collect();
            own.sort_unstable();
            (own, alike.len())
        });
        let rows = rows.iter().map(|alike| ValueRow {
            deployments: alike.iter().map(|&row| self.changes[row].id().into()).collect(),
            values: cells(&alike[0]).into_iter().map(Into::into).collect(),
        });
        (objects, rows.collect())
    }
}

fn frequencies<'c>(cells: &[&'c str]) -> HashMap<&'c str, usize> {
    let mut counts = HashMap::default();
    cells.iter().for_each(|cell| *counts.entry(*cell).or_default() += 1);
    counts
}

/// How many bytes at the start and at the end all the texts have in common, without cutting a word,
/// a version or an address in two.
fn common_margins(texts: &[&str]) -> (usize, usize) {
    let is_in_word = |character: char| character.is_alphanumeric() || character == '.';
    let mut start = texts[0];
    for text in texts {
        let common = start.chars().zip(text.chars()).take_while(|(own, other)| own == other);
        start = &start[..common.map(|(own, _)| own.len_utf8()).sum()];
    }
    let start = start.trim_end_matches(is_in_word).len();
    let mut end = &texts[0][start..];
    for text in texts {
        let common =
            end.chars().rev().zip(text[start..].chars().rev()).take_while(|(own, other)| own == other);
        end = &end[end.len() - common.map(|(own, _)| own.len_utf8()).sum::<usize>()..];
    }
    (start, end.trim_start_matches(is_in_word).len())
}

#[cfg(test)]
mod tests {
    use super::common_margins;

    #[test]
    fn a_cell_holds_whole_words() {
        for (texts, cells) in [
            (["  dns: 10.0.0.11", "  dns: 10.0.0.1"], ["10.0.0.11", "10.0.0.1"]),
            (["url: http://köln/a", "url: http://kåre/a"], ["köln", "kåre"]),
            (["a: b", "a: b b"], ["b", "b b"]),
            (["name: shop-", "name: shop-x"], ["", "x"]),
        ] {
            let (start, end) = common_margins(&texts);
            assert_eq!(texts.map(|text| &text[start..text.len() - end]), cells);
        }
    }
}
