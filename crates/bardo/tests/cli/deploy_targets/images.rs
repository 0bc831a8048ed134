//! The release's images, pushed through a stand-in for `docker` that refuses what a registry refuses.

use std::os::unix::fs::PermissionsExt;

use crate::Desk;

const DOCKER: &str = r#"#!/bin/sh
set -eu
case $1 in
build) echo "$7" >>"$STORE/built" ;;
push) ! echo "$2" | grep -q '[A-Z]' && grep -qx "$2" "$STORE/built" && echo "$2" >>"$STORE/pushed" ;;
buildx) grep -qx "$6" "$STORE/pushed" && grep -qx "$7" "$STORE/pushed" && echo "$5" >>"$STORE/pushed" ;;
*) exit 1 ;;
esac
"#;

#[test]
fn the_release_pushes_each_image_for_both_processors_under_one_name() {
    let (desk, root) = (Desk::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    desk.write("docker", DOCKER);
    std::fs::set_permissions(desk.path("docker"), PermissionsExt::from_mode(0o755)).unwrap();
    let images = |last: &str| {
        let mut command = desk.command("bash", &format!("{root}/scripts/images 127.0.0.1:9/Acme v1 {last}"));
        command.env("PATH", format!("{}:{}", desk.path("").display(), std::env::var("PATH").unwrap()));
        command.env("STORE", desk.path("")).status().unwrap().success()
    };
    assert_eq!(["amd64", "--join", "arm64", "--join"].map(images), [true, false, true, true]);
    assert!(desk.read("pushed").ends_with("127.0.0.1:9/acme/golem:v1\n127.0.0.1:9/acme/bardo:v1\n"));
    let workflow = desk.read(&format!("{root}/.github/workflows/release.yml"));
    assert!(workflow.matches("scripts/images").count() == 2 && workflow.contains("BARDO_RELEASE_IMAGE"));
}
