//! Reads a table of sites as spreadsheets save it: in any usual encoding and delimiter, under title
//! rows, and with empty rows and columns.

use anyhow::{Result, anyhow, bail};
use yaml::Encoding;

use super::add::NewSite;
use crate::cli::terminal;

const DELIMITERS: [u8; 4] = *b",;\t|";

/// What a spreadsheet calls the row that sums up the others.
const TOTALS: [&str; 5] = ["total", "totals", "subtotal", "grand total", "sum"];

struct Row {
    line: usize,
    cells: Vec<String>,
    /// Whether a quote was left open, so that its cell took in the rest of the file.
    is_open: bool,
}

fn is_id(cell: &str) -> bool {
    cell.eq_ignore_ascii_case("id")
}

pub fn read(file: &str, bytes: Vec<u8>) -> Result<Vec<NewSite>> {
    let text = decode(file, bytes)?.replace("\r\n", "\n").replace('\r', "\n");
    // The right delimiter is the one that finds the earliest header, and the most columns in it.
    let tables = DELIMITERS.iter().filter_map(|&delimiter| {
        let mut rows = rows(&text, delimiter).skip_while(|row| !row.cells.iter().any(|cell| is_id(cell)));
        Some((rows.next()?, rows))
    });
    let (header, rows) =
        tables.min_by_key(|(header, _)| (header.line, std::cmp::Reverse(header.cells.len()))).ok_or_else(
            || anyhow!("{file}: no row has a column named id; add a header such as id,Site.region"),
        )?;
    if header.cells.iter().filter(|cell| is_id(cell)).count() > 1 {
        bail!("{file}:{}: two columns are named id; keep one", header.line);
    }

    let mut sites = Vec::new();
    for Row { line, cells, is_open } in
        rows.filter(|row| row.cells != header.cells && row.cells.iter().any(|cell| !cell.is_empty()))
    {
        if is_open {
            bail!("{file}:{line}: a quote is not closed; close it, or write it twice within quotes");
        }
        if (cells[0].starts_with('#') || cells[0].starts_with("```")) && cells.len() < header.cells.len() {
            continue;
        }
        if cells.len() < header.cells.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1) {
            bail!("{file}:{line}: this row has fewer cells than the header; complete it, or remove it");
        }
        let unfilled =
            header.cells.iter().zip(&cells).filter(|(name, value)| !name.is_empty() && value.is_empty());
        let unset = unfilled.map(|(name, _)| name.clone()).collect();
        let mut site = NewSite { id: String::new(), metadata: Vec::new(), unset, line: Some(line) };
        for (column, value) in cells.into_iter().enumerate().filter(|(_, value)| !value.is_empty()) {
            if value.contains(|c: char| c.is_control() && !c.is_ascii_whitespace()) {
                bail!("{file}:{line}: {value:?} holds a control character; take it out");
            }
            match header.cells.get(column).filter(|name| !name.is_empty()) {
                Some(name) if is_id(name) => site.id = value,
                Some(name) => site.metadata.push((name.clone(), value)),
                None => bail!(
                    "{file}:{line}: {value:?} is in column {}, which has no name; name it, or quote the cell before it",
                    column + 1
                ),
            }
        }
        if site.id.is_empty() {
            bail!("{file}:{line}: this row has no id; give it one, or remove it");
        }
        if TOTALS.contains(&site.id.trim_end_matches(':').to_lowercase().as_str()) {
            bail!(
                "{file}:{line}: {:?} looks like a row of totals; remove it, or add that site with `kweave site add ID`",
                site.id
            );
        }
        sites.push(site);
    }
    if sites.is_empty() {
        bail!("{file}: there is no row under the header; add one for each site");
    }
    Ok(sites)
}

fn decode(file: &str, bytes: Vec<u8>) -> Result<String> {
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        bail!("{file} is a workbook; save it as CSV");
    }
    let is_eight_bit = !bytes.contains(&0) && !bytes.starts_with(b"\xef\xbb\xbf");
    match Encoding::decode(bytes.clone()) {
        Ok((text, _)) => Ok(text),
        Err(_) if is_eight_bit => {
            terminal::warning(format_args!(
                "{file} is not UTF-8, so it is read as Windows-1252; if letters look wrong, save it as CSV UTF-8"
            ));
            Ok(encoding_rs::WINDOWS_1252.decode_without_bom_handling(&bytes).0.into())
        }
        Err(error) => bail!("{file}: {error}"),
    }
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let reader = ::csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    reader.into_records().filter_map(Result::ok).map(|record| {
        // A record's position is where the one before it ended, which may be above empty lines.
        let (line, start) =
            record.position().map_or((1, 0), |position| (position.line() as usize, position.byte() as usize));
        let empty_lines = text[start..].bytes().take_while(|&byte| byte == b'\n').count();
        let rest = &text[start..];
        let is_open = record.iter().next_back().is_some_and(|last| {
            last.contains('\n')
                && rest.strip_suffix(&last.replace('"', "\"\"")).is_some_and(|it| it.ends_with('"'))
        });
        Row { line: line + empty_lines, cells: record.iter().map(cell).collect(), is_open }
    })
}

/// Without padding, and without the quotes of ` "text"` or of `="007"`, which keeps a spreadsheet
/// from making a number of it.
fn cell(raw: &str) -> String {
    let text = raw.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}');
    let quoted = text.strip_prefix("=\"").or(text.strip_prefix('"').filter(|_| raw.starts_with(' ')));
    quoted.and_then(|quoted| quoted.strip_suffix('"')).unwrap_or(text).into()
}
