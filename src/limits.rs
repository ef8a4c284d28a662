//! The limits on fleets and on other programs. `docs/limits.md` lists them all.

use yaml::limits::Limit;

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
