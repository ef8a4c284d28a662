fn main() -> std::process::ExitCode {
    kweave::schedule()
}
