//! The limits on expressions. `docs/limits.md` lists them all.

use yaml::limits::Limit;

pub static EXPRESSION_STEPS: Limit =
    Limit::new(100_000, "steps of one expression", "KWEAVE_MAX_EXPRESSION_STEPS");
pub static EXPRESSION_BYTES: Limit =
    Limit::new(1 << 20, "bytes from one expression", "KWEAVE_MAX_EXPRESSION_BYTES");
