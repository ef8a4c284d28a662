//! What each binary sets for its whole process. The libraries set nothing.

use std::panic;
use std::process::ExitCode;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub fn run(program: fn() -> ExitCode) -> ExitCode {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !sdk::select::is_expecting_panic() {
            report(panic);
        }
    }));
    program()
}
