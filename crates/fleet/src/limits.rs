//! The limits on fleets. `docs/limits.md` lists them all.

use yaml::limits::Limit;

pub static PLACEMENT_DEPTH: Limit =
    Limit::new(16, "levels of nested placements", "KWEAVE_MAX_PLACEMENT_DEPTH");
pub static DEPLOYMENTS: Limit = Limit::new(1_000_000, "deployments in one fleet", "KWEAVE_MAX_DEPLOYMENTS");
pub static PREPARATION_ROUNDS: Limit =
    Limit::new(16, "rounds of preparation", "KWEAVE_MAX_PREPARATION_ROUNDS");
