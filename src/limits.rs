//! The limits past which kweave refuses its input, and the variables that raise them.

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
pub static JSONPATH_NODES: Limit =
    Limit::new(10_000_000, "nodes visited by one JSONPath", "KWEAVE_MAX_JSONPATH_NODES");
pub static PLACEMENT_DEPTH: Limit =
    Limit::new(16, "levels of nested placements", "KWEAVE_MAX_PLACEMENT_DEPTH");
pub static DEPLOYMENTS: Limit = Limit::new(1_000_000, "deployments in one fleet", "KWEAVE_MAX_DEPLOYMENTS");
pub static EXPRESSION_STEPS: Limit =
    Limit::new(100_000, "steps of one expression", "KWEAVE_MAX_EXPRESSION_STEPS");
pub static EXPRESSION_BYTES: Limit =
    Limit::new(1 << 20, "bytes from one expression", "KWEAVE_MAX_EXPRESSION_BYTES");
pub static PREPARATION_ROUNDS: Limit =
    Limit::new(16, "rounds of preparation", "KWEAVE_MAX_PREPARATION_ROUNDS");
pub static PROGRAM_SECONDS: Limit = Limit::new(60, "seconds for one program", "KWEAVE_MAX_PROGRAM_SECONDS");

impl Limit {
    const fn new(default: usize, unit: &'static str, variable: &'static str) -> Self {
        Self { unit, variable, default, value: OnceLock::new() }
    }

    pub fn get(&self) -> usize {
        *self.value.get_or_init(|| self.chosen().ok().flatten().unwrap_or(self.default))
    }

    /// The end of an error message: which limit this is, and how to raise it.
    pub fn exceeded(&self) -> String {
        format!("the limit is {} {}; set {} to raise it", self.get(), self.unit, self.variable)
    }

    fn chosen(&self) -> Result<Option<usize>, String> {
        let Some(text) = std::env::var_os(self.variable) else { return Ok(None) };
        match text.to_str().and_then(|text| text.trim().parse::<u32>().ok()) {
            Some(value) => Ok(Some(value as usize)),
            None => {
                Err(format!("{} is {text:?}; set it to a whole number up to {}", self.variable, u32::MAX))
            }
        }
    }
}

/// Refuses a limit's variable that is set to something other than a number.
pub fn check_environment() -> Result<(), String> {
    [
        &INPUT_BYTES,
        &NESTING,
        &ALIAS_RATIO,
        &JSONPATH_NODES,
        &PLACEMENT_DEPTH,
        &DEPLOYMENTS,
        &EXPRESSION_STEPS,
        &EXPRESSION_BYTES,
        &PREPARATION_ROUNDS,
        &PROGRAM_SECONDS,
    ]
    .iter()
    .try_for_each(|limit| limit.chosen().map(drop))
}
