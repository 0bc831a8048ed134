//! `golem`, the lean agent.

fn main() -> std::process::ExitCode {
    bardo::golem()
}
