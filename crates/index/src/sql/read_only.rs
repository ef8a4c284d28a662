//! A user's own query. The read-only transaction stops writes to tables; this stops the rest.

use anyhow::{Result, bail, ensure};

use super::Transaction;
use crate::connection::Dialect;
use crate::model::Answer;

/// The functions named in `$1` that may have effects. Some, such as `lo_export`, work even in a
/// read-only transaction.
const FUNCTIONS_WITH_EFFECTS: &str = "
    SELECT CAST(proname AS TEXT) FROM pg_proc
    WHERE provolatile = 'v' AND CAST(proname AS TEXT) = ANY (string_to_array($1, ' '))
      AND prorettype <> ALL (CAST('{trigger, tsm_handler, internal}' AS regtype[]))
      AND proname NOT IN ('random', 'clock_timestamp', 'gen_random_uuid')";

impl Transaction<'_> {
    pub fn answer(&mut self, sql: &str) -> Result<Answer> {
        let lowered = sql.to_lowercase();
        ensure!(
            matches!(first_word(&lowered), "select" | "with" | "values"),
            "it does not start with SELECT, WITH or VALUES"
        );
        if self.connection.dialect() == Dialect::Postgres {
            ensure!(!lowered.contains("u&\""), "it spells a name with Unicode escapes");
            let words: Vec<_> = lowered.split(|c| !is_of_word(c)).collect();
            if let Some(name) = self.column(FUNCTIONS_WITH_EFFECTS, &[Some(&words.join(" "))])?.pop() {
                bail!("it names the function {name}, which can have effects");
            }
        }
        self.connection.answer(sql)
    }
}

fn is_of_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// After any comments and parentheses. Empty after a nested comment, which the databases end in
/// different places.
fn first_word(mut sql: &str) -> &str {
    loop {
        sql = sql.trim_start_matches(|c: char| c.is_whitespace() || c == '(');
        sql = match (sql.strip_prefix("--"), sql.strip_prefix("/*")) {
            (Some(comment), _) => match comment.split_once('\n') {
                Some((line, rest)) if !line.trim_end().contains('\r') => rest,
                _ => "",
            },
            (_, Some(comment)) => match comment.find("*/") {
                Some(end) if !comment[..=end].contains("/*") => &comment[end + 2..],
                _ => "",
            },
            _ => return sql.split(|c| !is_of_word(c)).next().unwrap_or_default(),
        };
    }
}
