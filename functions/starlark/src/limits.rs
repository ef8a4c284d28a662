//! What a script may use.

use yaml::limits::Limit;

pub static STEPS: Limit = Limit::new(20_000_000, "calls and turns of loops", "KWEAVE_MAX_STARLARK_STEPS");
pub static CALL_DEPTH: Limit = Limit::new(1000, "calls inside each other", "KWEAVE_MAX_STARLARK_CALL_DEPTH");
pub static SECONDS: Limit = Limit::new(5, "seconds of processor time", "KWEAVE_MAX_STARLARK_SECONDS");
pub static MEMORY: Limit = Limit::new(512, "MiB of memory", "KWEAVE_MAX_STARLARK_MEMORY_MIB");
pub static ADDED_BYTES: Limit =
    Limit::new(16 << 20, "bytes printed or added to the resources", "KWEAVE_MAX_STARLARK_ADDED_BYTES");
