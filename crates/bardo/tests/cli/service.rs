//! `bardo service`. The files are checked by systemd's and Python's own parsers, and the command in one is run.
//! `systemctl`, `loginctl` and `launchctl` are stand-ins that note what they were asked.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use bardo_testing::provided;
use golem_evm::LocalKey;
use serde_json::Value;

use crate::process::{Running, eventually};
use crate::stack::{CONFIG, Stack};
use crate::{Desk, text};

/// Each character means something to a shell, to systemd or to XML.
const FOLDER: &str = "my \"golem\" 100% $HOME's <a&b>\\n";
const PASSPHRASE: &str = "it's \"$(false)\" \\ `x`";
/// It fails if there is a file `refuses-` and its name, and `launchctl` knows a job from `bootstrap` to `bootout`.
const STAND_IN: &str = r#"#!/bin/sh
name=$(basename "$0")
echo "$name $*" >> "$HOME/asked"
[ ! -e "$HOME/refuses-$name" ] || { echo "not today" >&2; exit 1; }
case "$1" in
    enable-linger) echo yes > "$HOME/linger" ;;
    show-user) cat "$HOME/linger" ;;
    bootstrap) echo "state = running" > "$HOME/job" ;;
    bootout) rm "$HOME/job" ;;
    print) cat "$HOME/job" ;;
esac
"#;

impl Desk {
    fn service(&self, arguments: &str) -> (i32, String, Value) {
        let mut command = self.command(env!("CARGO_BIN_EXE_bardo"), &format!("service {arguments} --json"));
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        command.arg(FOLDER).env("HOME", self.0.path()).env_remove("XDG_CONFIG_HOME").env("PATH", path);
        let output = command.output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        (output.status.code().unwrap(), stderr, serde_json::from_slice(&output.stdout).unwrap_or_default())
    }
}

#[test]
fn a_service_starts_a_live_golem_with_its_endpoint_and_passphrase_and_is_removed_whole() {
    let (Some(systemd), Some(python)) = (provided("BARDO_TEST_SYSTEMD"), provided("BARDO_TEST_PYTHON"))
    else {
        return;
    };
    let mut desk = Desk::new();
    let stack = Stack::with(&desk, " --set pool.size=0");
    std::fs::create_dir(desk.path("bin")).unwrap();
    for program in ["bin/systemctl", "bin/loginctl", "bin/launchctl"] {
        desk.write(program, STAND_IN);
        std::fs::set_permissions(desk.path(program), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let key = LocalKey::read(&desk.path("dev/golem.key"), || unreachable!()).unwrap();
    std::fs::remove_file(desk.path("dev/golem.key")).unwrap();
    key.write(&desk.path("dev/golem.key"), Some(&PASSPHRASE.to_owned().into())).unwrap();
    let url = text(&stack.about["rpc_url"]);
    desk.write("dev/golem.toml", &desk.read("dev/golem.toml").replace(&url, "$MY_RPC"));
    let install = format!("install {CONFIG} --manager systemd");
    let fails = |desk: &Desk, arguments: &str, expected: i32, words: &str| {
        let (code, stderr, _) = desk.service(arguments);
        assert!(code == expected && stderr.contains(words), "{arguments}: exit {code}: {stderr}");
        assert_eq!(desk.service("status --manager systemd").2["installed"], false);
    };
    fails(&desk, "install", 2, "name its settings with --config");
    fails(&desk, &install, 2, "`MY_RPC`, which is not set");
    desk.1.push(("MY_RPC", url.clone().leak()));
    fails(&desk, &install, 2, "needs its passphrase");
    desk.1.push(("BARDO_PASSPHRASE", PASSPHRASE));
    fails(&desk, &install, 2, "add --yes");
    desk.write("refuses-systemctl", "");
    fails(&desk, &format!("{install} --yes"), 1, "not today");
    std::fs::remove_file(desk.path("refuses-systemctl")).unwrap();

    let (code, stderr, unit) = desk.service(&format!("{install} --yes"));
    assert!(code == 0 && unit["starts_at_boot"] == true && unit["active"] == true, "{stderr} {unit}");
    let (name, file) = (text(&unit["name"]), text(&unit["file"]));
    assert!(desk.read("asked").contains(&format!("--user enable {name}\nsystemctl --user restart {name}\n")));
    let verified =
        Command::new(systemd).args(["verify", &file]).env("SYSTEMD_LOG_LEVEL", "debug").output().unwrap();
    let dump = String::from_utf8_lossy(&verified.stdout);
    // The dump quotes as a shell does. systemd makes one `$` of two only when it runs the command.
    let folder = r#"/my \"golem\" 100% \$\$HOME's <a&b>\\n""#;
    assert!(
        verified.status.success() && dump.contains(folder) && dump.contains("Restart: on-failure"),
        "{dump}"
    );
    assert!(!dump.contains(&url) && !dump.contains("(false)"));
    assert_eq!(desk.service("uninstall --manager systemd").0, 0);
    assert!(desk.read("asked").contains(&format!("disable --now {name}")));
    assert_eq!(std::fs::read_dir(desk.path("state/bardo/services")).unwrap().count(), 0);

    let (_, stderr, agent) = desk.service(&format!("install {CONFIG} --manager launchd --yes"));
    assert!(agent["active"] == true && stderr.contains("nobody would hear"), "{stderr}");
    let read = "import json, plistlib, sys; json.dump(plistlib.load(open(sys.argv[1], 'rb')), sys.stdout)";
    let parsed = Command::new(python).args(["-c", read, &text(&agent["file"])]).output().unwrap();
    let plist: Value = serde_json::from_slice(&parsed.stdout).unwrap();
    assert!(plist["RunAtLoad"] == true && plist["KeepAlive"]["SuccessfulExit"] == false, "{plist}");
    let arguments = Vec::from_iter(plist["ProgramArguments"].as_array().unwrap().iter().map(text));
    assert_eq!(std::fs::metadata(&arguments[3]).unwrap().permissions().mode() & 0o777, 0o600);
    let mut command = Command::new(&arguments[0]);
    let log = std::fs::File::create(desk.path("log")).unwrap();
    command.args(&arguments[1..]).env_clear().current_dir("/").stdout(log.try_clone().unwrap()).stderr(log);
    let mut running = Running(command.spawn().unwrap());
    let is_live =
        || golem_runtime::Status::read(&desk.path(FOLDER)).ok().filter(|status| status.summary.bars > 0);
    assert!(eventually("its first tick", is_live).live.is_some());
    assert_eq!(running.signal("TERM"), Some(0));
    assert_eq!(desk.service("uninstall --manager launchd").0, 0);
    assert!(!desk.path("job").exists() && desk.service("status --manager launchd").2["installed"] == false);
}
