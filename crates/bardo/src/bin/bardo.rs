//! `bardo`, the owner's program.

fn main() -> std::process::ExitCode {
    bardo::bardo()
}
