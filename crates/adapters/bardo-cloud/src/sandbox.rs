//! bubblewrap: a view of the system's libraries and one folder, and nothing else.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use golem_core::Untrusted;

/// What a program needs to load, resolve names and check certificates.
const SHARED: [&str; 10] = [
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/share/ca-certificates",
    "/etc/ssl/certs",
    "/etc/pki/ca-trust",
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/nsswitch.conf",
];

/// The arguments that run `program` with `data` as `/data`. Its own arguments follow them.
pub(crate) fn around(program: &Path, data: &Path) -> Vec<OsString> {
    let fixed = "bwrap --unshare-all --share-net --die-with-parent --new-session --cap-drop ALL --dev /dev --tmpfs /tmp";
    let shared = SHARED.into_iter().flat_map(|path| ["--ro-bind-try", path, path]);
    let own = [
        "--ro-bind".as_ref(),
        program,
        "/golem".as_ref(),
        "--bind".as_ref(),
        data,
        "/data".as_ref(),
        "/golem".as_ref(),
    ];
    fixed.split(' ').chain(shared).map(OsString::from).chain(own.map(OsString::from)).collect()
}

/// Why it cannot run this program here, if it cannot.
pub(crate) fn fault(program: &Path, data: &Path) -> Option<String> {
    let words = around(program, data);
    match Command::new(&words[0]).args(&words[1..]).arg("--version").output() {
        Ok(run) if run.status.success() => None,
        Ok(run) => Some(format!(
            "bubblewrap cannot run here ({})",
            Untrusted::cut(String::from_utf8_lossy(&run.stderr).trim(), 300)
        )),
        Err(_) => Some("bubblewrap is not installed".into()),
    }
}
