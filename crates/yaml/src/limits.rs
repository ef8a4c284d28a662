//! Limits past which input is refused, and the variables that raise them.

use std::ffi::OsStr;
use std::sync::OnceLock;

/// One bound on work or memory. `docs/limits.md` lists them all.
pub struct Limit {
    unit: &'static str,
    variable: &'static str,
    default: usize,
    value: OnceLock<usize>,
}

pub static INPUT_BYTES: Limit = Limit::new(1 << 30, "bytes of input", "KWEAVE_MAX_INPUT_BYTES");
pub static NESTING: Limit = Limit::new(256, "levels of nesting", "KWEAVE_MAX_NESTING");
pub static ALIAS_RATIO: Limit =
    Limit::new(100, "times the document's own nodes, plus 10,000", "KWEAVE_MAX_ALIAS_RATIO");

impl Limit {
    /// `variable` begins with `KWEAVE_MAX_`.
    pub const fn new(default: usize, unit: &'static str, variable: &'static str) -> Self {
        Self { unit, variable, default, value: OnceLock::new() }
    }

    #[inline]
    pub fn get(&self) -> usize {
        *self.value.get_or_init(|| {
            std::env::var_os(self.variable).as_deref().and_then(number).unwrap_or(self.default)
        })
    }

    /// The end of an error message: which limit this is, and how to raise it.
    pub fn exceeded(&self) -> String {
        format!("the limit is {} {}; set {} to raise it", self.get(), self.unit, self.variable)
    }
}

fn number(text: &OsStr) -> Option<usize> {
    Some(text.to_str()?.trim().parse::<u32>().ok()? as usize)
}

/// Refuses a limit's variable that is set to something other than a number.
pub fn check_environment() -> Result<(), String> {
    for (name, text) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"KWEAVE_MAX_") && number(&text).is_none() {
            return Err(format!(
                "{} is {text:?}; set it to a whole number up to {}",
                name.display(),
                u32::MAX
            ));
        }
    }
    Ok(())
}
