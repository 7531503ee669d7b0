#![allow(unused_crate_dependencies, reason = "the library uses them")]

/// musl's own allocator has one lock for all threads, and maps every large block afresh.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    unasked::main()
}
