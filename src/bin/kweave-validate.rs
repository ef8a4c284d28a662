mod process;

fn main() -> std::process::ExitCode {
    process::run(kweave::validate)
}
