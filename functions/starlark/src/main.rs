fn main() -> std::process::ExitCode {
    kweave_starlark::main()
}
