fn main() -> std::process::ExitCode {
    unasked::main()
}
