//! A real OpenSSH server on loopback.

use std::os::unix::fs::PermissionsExt;

use super::keeps_the_contract;
use crate::process::{Running, eventually};
use crate::{Desk, free_port, provided};

/// Ends the Golem of a test that has failed, since nothing else would.
struct Leftover<'a>(&'a Desk);

impl Drop for Leftover<'_> {
    fn drop(&mut self) {
        if let Ok(group) = std::fs::read_to_string(self.0.path("home/pid")) {
            let _ =
                std::process::Command::new("sh").args(["-c", &format!("kill -9 -{}", group.trim())]).status();
        }
    }
}

#[test]
fn a_server_keeps_the_contract() {
    let (Some(sshd), desk, port) = (provided("BARDO_TEST_SSHD"), Desk::new(), free_port()) else { return };
    for key in ["host", "id"] {
        assert!(
            desk.command("ssh-keygen", &format!("-q -t ed25519 -f {key} -N"))
                .arg("")
                .status()
                .unwrap()
                .success()
        );
    }
    // The user's own crontab is not the test's to change.
    let here = desk.path("").display().to_string();
    std::fs::create_dir(desk.path("bin")).unwrap();
    desk.write("bin/crontab", &format!("#!/bin/sh\nif [ \"$1\" = -l ]; then cat {here}cron; else new=$(cat); echo \"$new\" >{here}cron; fi\n"));
    std::fs::set_permissions(desk.path("bin/crontab"), PermissionsExt::from_mode(0o700)).unwrap();
    desk.write("cron", "@daily true\n");
    desk.write(
        "sshd_config",
        &format!("ListenAddress 127.0.0.1:{port}\nHostKey {here}host\nAuthorizedKeysFile {here}id.pub\nStrictModes no\nPidFile none\nPasswordAuthentication no\nUsePAM yes\nSetEnv PATH={here}bin:/usr/bin:/bin\n"),
    );
    desk.write("known", &format!("[127.0.0.1]:{port} {}", desk.read("host.pub")));
    let (_server, _leftover): (Running, _) = (desk.spawn(&sshd, "-D -e -f sshd_config"), Leftover(&desk));
    eventually("sshd", || std::net::TcpStream::connect(("127.0.0.1", port)).ok());

    let golem = crate::process::golem_program();
    // A program ignores what follows it, so this is another file that runs the same.
    std::fs::write(desk.path("newer"), [std::fs::read(golem).unwrap(), b"newer".into()].concat()).unwrap();
    let place = format!(
        "--provider ssh --host 127.0.0.1 --port {port} --identity id --option UserKnownHostsFile={here}known --remote-dir {here}home --program {golem}"
    );
    keeps_the_contract(&desk, &place, "home/data", "--program newer");
    assert_eq!((desk.read("cron").trim(), desk.path("home").exists()), ("@daily true", false));
}
