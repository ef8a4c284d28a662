fn main() -> std::process::ExitCode {
    kweave::prepare()
}
