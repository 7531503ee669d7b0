fn main() -> std::process::ExitCode {
    unasked::cli::main()
}
