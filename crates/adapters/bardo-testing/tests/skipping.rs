//! A test that lacks something is skipped aloud on a user's machine, and fails in CI.

use std::process::Command;

const NEEDS: [(&str, &str); 2] = [
    ("needs_a_file", "../shared/no-such-file is not here"),
    ("needs_a_service", "BARDO_TEST_NO_SUCH_SERVICE is not set"),
];

#[test]
#[ignore = "the other tests run it in a process of its own"]
fn needs_a_file() {
    assert_eq!(bardo_testing::shared_file("no-such-file"), None);
}

#[test]
#[ignore = "the other tests run it in a process of its own"]
fn needs_a_service() {
    assert_eq!(bardo_testing::provided("BARDO_TEST_NO_SUCH_SERVICE"), None);
}

fn command_for(test: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--ignored", "--exact", test]);
    command
}

#[test]
fn on_a_users_machine_it_passes_and_says_what_was_missing() {
    for (test, reason) in NEEDS {
        let output = command_for(test).env_remove("CI").output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && said.contains(&format!("skipped {test}: {reason}")), "{said}");
    }
}

#[test]
fn in_ci_it_fails_and_says_what_was_missing() {
    for (test, reason) in NEEDS {
        let output = command_for(test).env("CI", "true").output().unwrap();
        let said = [output.stdout, output.stderr].concat();
        let said = String::from_utf8_lossy(&said);
        assert!(!output.status.success() && said.contains(&format!("in CI, and {reason}")), "{said}");
    }
}
