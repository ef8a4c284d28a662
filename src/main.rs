fn main() -> std::process::ExitCode {
    kweave::command()
}
