//! `golem`, the lean agent.

fn main() -> std::process::ExitCode {
    golem::main()
}
