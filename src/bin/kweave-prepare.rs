mod allocator;

fn main() -> std::process::ExitCode {
    kweave::prepare()
}
