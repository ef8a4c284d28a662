//! Respells a script for the `starlark` crate. Scripts are written for starlark-go, which has
//! `while` loops and other names for two methods of strings.

use starlark::codemap::CodeMap;
use starlark::syntax::Dialect;
use starlark_syntax::lexer::{Lexer, Token};

pub const DIALECT: Dialect =
    Dialect { enable_top_level_stmt: true, enable_keyword_only_arguments: true, ..Dialect::Standard };

/// The global that a `while` loop runs over. It is longer than any limit on steps.
pub const TURNS: &str = "_kweave_turns";
/// The lexer stops at `while`, so it is given this word of the same length instead.
const MASKED_WHILE: &str = "whil_";

pub struct Translation {
    pub source: String,
    /// The lines of `source` that the script does not have, counted from 0 and in order.
    added_lines: Vec<usize>,
}

struct Lexeme<'s> {
    token: Token,
    start: usize,
    text: &'s str,
}

impl Lexeme<'_> {
    fn end(&self) -> usize {
        self.start + self.text.len()
    }

    fn is_layout(&self) -> bool {
        matches!(self.token, Token::Newline | Token::Indent | Token::Dedent | Token::Comment(_))
    }
}

impl Translation {
    /// What is not valid is left as it is, for the parser to refuse.
    pub fn of(script: &str) -> Result<Self, String> {
        // starlark-go reads each kind of line break as a line feed, in strings too.
        let script = &script.replace("\r\n", "\n").replace('\r', "\n");
        let lexemes = lex(script);
        let (mut source, mut added_at, mut copied) = (String::new(), Vec::new(), 0);
        // The colon of the `while` whose condition is being copied, and what follows the guard.
        let mut open_loop: Option<(usize, Option<String>)> = None;
        for (place, lexeme) in lexemes.iter().enumerate() {
            let before =
                |distance: usize| place.checked_sub(distance).map_or("", |place| lexemes[place].text);
            source.push_str(&script[copied..lexeme.start]);
            copied = lexeme.end();
            match (before(1), lexeme.text) {
                (".", "codepoints") => source.push_str("elems"),
                (".", "codepoint_ords") => source.push_str("codepoints"),
                (".", "elem_ords") => return Err(lacks(script, lexeme, "the method elem_ords")),
                (".", "open_api") if before(2) == "ctx" => return Err(lacks(script, lexeme, "ctx.open_api")),
                (_, "while") if let Some((colon, body)) = loop_header(&lexemes, place) => {
                    let is_inline = body == colon + 1;
                    let indent = match is_inline {
                        true => format!("{} ", start_of_line(script, lexeme.start)),
                        false => start_of_line(script, lexemes[body].start).into(),
                    };
                    source.push_str(&format!("for _kweave_turn in {TURNS}:\n"));
                    added_at.push(source.len());
                    source.push_str(&format!("{indent}if not ("));
                    open_loop = Some((colon, is_inline.then_some(indent)));
                }
                _ if let Some((_, inline_indent)) = open_loop.take_if(|(colon, _)| *colon == place) => {
                    source.push_str("): break");
                    if let Some(indent) = inline_indent {
                        source.push('\n');
                        added_at.push(source.len());
                        source.push_str(&indent);
                        copied = lexemes[place + 1].start;
                    }
                }
                _ => source.push_str(lexeme.text),
            }
        }
        source.push_str(&script[copied..]);
        let line_breaks: Vec<_> = source.match_indices('\n').map(|(offset, _)| offset).collect();
        let line_at = |offset| line_breaks.partition_point(|&line_break| line_break < offset);
        Ok(Self { added_lines: added_at.into_iter().map(line_at).collect(), source })
    }

    /// The script's own number for a line of `source`. Both count from 0.
    pub fn original_line(&self, line: usize) -> usize {
        line - self.added_lines.partition_point(|&added| added <= line)
    }
}

/// The tokens up to the first that is not valid. Those of layout are empty, as they may overlap.
fn lex(script: &str) -> Vec<Lexeme<'_>> {
    let masked = script.replace("while", MASKED_WHILE);
    let (mut lexemes, mut position) = (Vec::new(), 0);
    let lexer = Lexer::new(&masked, &DIALECT, CodeMap::new(String::new(), masked.clone()));
    for (start, token, end) in lexer.map_while(Result::ok) {
        let mut lexeme = Lexeme { token, start: position, text: "" };
        if !lexeme.is_layout() && start >= position {
            (lexeme.start, lexeme.text) = (start, script.get(start..end).unwrap_or_default());
        }
        position = lexeme.end();
        lexemes.push(lexeme);
    }
    lexemes
}

/// If a loop begins at `start`: the places of its colon, and of the first token of its body.
fn loop_header(lexemes: &[Lexeme], start: usize) -> Option<(usize, usize)> {
    if start > 0 && !lexemes[start - 1].is_layout() {
        return None;
    }
    let mut depth = 0;
    for (place, lexeme) in lexemes.iter().enumerate().skip(start + 1) {
        match lexeme.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            ":" if depth == 0 && place > start + 1 => {
                let layout = lexemes[place + 1..].iter().take_while(|lexeme| lexeme.is_layout());
                let has_block = layout.clone().any(|lexeme| lexeme.token == Token::Indent);
                let body = place + 1 + layout.count();
                return (body < lexemes.len() && (has_block || body == place + 1)).then_some((place, body));
            }
            "while" => return None,
            _ if lexeme.token == Token::Newline => return None,
            _ => {}
        }
    }
    None
}

fn start_of_line(script: &str, offset: usize) -> &str {
    script[..offset].rsplit('\n').next().unwrap_or_default()
}

fn lacks(script: &str, lexeme: &Lexeme, construct: &str) -> String {
    let line = script[..lexeme.start].matches('\n').count() + 1;
    format!("line {line} of the script: kweave-starlark does not have {construct}")
}
