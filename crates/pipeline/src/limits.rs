//! The limits on other programs. `docs/limits.md` lists them all.

use yaml::limits::Limit;

pub static PROGRAM_SECONDS: Limit = Limit::new(60, "seconds for one program", "KWEAVE_MAX_PROGRAM_SECONDS");
