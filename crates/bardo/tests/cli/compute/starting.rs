//! What a service finds out at its start, before anyone has paid it.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use bardo_http::Method;
use bardo_testing::provided;
use serde_json::{Value, json};

use super::endpoint::{LimitedEndpoint, Limits};
use super::fly::{Fly, ORG, TOKEN};
use super::{BUY, Operator, order, text};
use crate::process::{Running, eventually};
use crate::stack::Stack;
use crate::{Desk, S3_SECRET, new_bucket, new_postgres, script};

const SERVE: &str = "compute serve --config compute.toml --listen 127.0.0.1:0";
const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy");

/// A stand-in for a new bucket on Tigris, which is reached only with its name in the host. It returns its port, and
/// the paths that have been written.
fn tigris(is_down: Arc<AtomicBool>) -> (u16, Arc<Mutex<Vec<String>>>) {
    let (server, written) =
        (tiny_http::Server::http("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (port, paths, mut objects) =
        (server.server_addr().to_ip().unwrap().port(), written.clone(), BTreeMap::new());
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let host =
                request.headers().iter().find(|header| header.field.equiv("host")).unwrap().value.to_string();
            let (path, mut body) = (request.url().split('?').next().unwrap().to_owned(), Vec::new());
            request.as_reader().read_to_end(&mut body).unwrap();
            let (status, answer) = match request.method().as_str() {
                _ if is_down.load(SeqCst) => (503, Vec::new()),
                _ if !host.starts_with("kept.") => {
                    (403, b"<Error><Code>AccessDenied</Code></Error>".to_vec())
                }
                "PUT" => {
                    paths.lock().unwrap().push(path.clone());
                    objects.insert(path, body);
                    (200, Vec::new())
                }
                _ => objects.remove(&path).map_or((404, Vec::new()), |object| (200, object)),
            };
            let _ = request.respond(tiny_http::Response::from_data(answer).with_status_code(status));
        }
    });
    (port, written)
}

#[test]
fn a_service_does_not_start_on_an_endpoint_an_issuer_or_a_bucket_that_will_not_do() {
    let operator = Operator::new("pool.size = 0");
    let (stack, desk) = (&operator.stack, &operator.desk);
    let chain = text(&stack.about["rpc_url"]);
    let endpoint = LimitedEndpoint::start(stack, Limits::default());
    let (url, refusing) = (endpoint.url(), |refused_methods| Limits { refused_methods, ..Limits::default() });
    let models = "--set inference.base_url=http://127.0.0.1:9/v1 --set inference.model=m --set inference.input_price=1 --set inference.output_price=1";
    let styx = format!("styx serve --listen 127.0.0.1:0 --rpc {chain}");
    // No block of a chain this young has so many confirmations.
    desk.serve(&format!("{SERVE} --set dir=young --set chain.confirmations=50"));
    for (limits, command, words) in [
        (
            refusing(&["eth_getTransactionReceipt"]),
            format!("{SERVE} --set golems.rpc={url}"),
            "golems.rpc will not do: it gives no receipts",
        ),
        (
            refusing(&["eth_sendRawTransaction"]),
            format!("{SERVE} --rpc {url}"),
            "chain.rpc will not do: it takes no transactions",
        ),
        (
            refusing(&["eth_getTransactionReceipt", "eth_getLogs"]),
            format!("gateway serve --listen 127.0.0.1:0 --rpc {url} {models}"),
            "no receipts",
        ),
        (
            Limits::default(),
            format!("{SERVE} --set addresses.usdc={}", stack.key(3).address()),
            "has no USDC",
        ),
        // Only a local chain says that it is anvil.
        (
            refusing(&["web3_clientVersion"]),
            format!("{SERVE} --rpc {url} --set dev.unisolated=true"),
            "so it needs a local chain",
        ),
        (
            Limits { chain_id: Some(8_453), ..Limits::default() },
            format!("styx serve --listen 127.0.0.1:0 --set chain.rpc={chain},{url}"),
            "endpoint 2 of chain.rpc is on chain 8453",
        ),
    ] {
        *endpoint.limits() = limits;
        desk.fails(&command, 2, words);
    }

    if let Some(cloud) = Fly::start(desk) {
        let fly = format!(
            "{SERVE} --set provider=fly --set fly.api={0}/v1 --set fly.oidc={0} --set fly.image=golem:1",
            cloud.url()
        );
        for (org, token, words) in [
            ("personal", TOKEN, "own slug"),
            ("other", TOKEN, "no machine can sign in"),
            (ORG, "old", "Check fly.token"),
        ] {
            desk.fails(&format!("{fly} --set fly.org={org} --set fly.token={token}"), 2, words);
        }
        let privy = format!("--set privy.app_id=none --set privy.url={} --set admin.allow=boss", cloud.url());
        desk.fails(&format!("{SERVE} {privy}"), 2, "no admin can sign in");
    }

    let bucket = |url: &str, secret: &str| {
        format!("--set snapshots.bucket={url} --set snapshots.key_id=bardo --set snapshots.secret={secret}")
    };
    if let Some(real) = new_bucket() {
        desk.fails(&format!("{SERVE} {}", bucket(&real, "wrong")), 2, "403, SignatureDoesNotMatch");
    }
    let (port, written) = tigris(Arc::default());
    desk.fails(
        &format!("{styx} {}", bucket(&format!("http://localhost:{port}/other"), S3_SECRET)),
        2,
        "AccessDenied",
    );
    for url in [format!("http://localhost:{port}/kept"), format!("http://kept.localhost:{port}")] {
        desk.serve(&format!("{styx} {}", bucket(&url, S3_SECRET)));
        assert!(written.lock().unwrap().pop().unwrap().starts_with("/probe-"));
    }
}

#[test]
fn an_outage_of_the_bucket_stops_only_a_service_with_no_golems() {
    let operator = Operator::new("pool.size = 0");
    let (desk, key) = (&operator.desk, operator.stack.key(3));
    let is_down = Arc::new(AtomicBool::new(true));
    let (without, (port, written)) = (desk.read("compute.toml"), tigris(is_down.clone()));
    let with_bucket = format!(
        "{without}snapshots = {{ bucket = 'http://localhost:{port}/kept', key_id = 'bardo', secret = 'any', every = '1s' }}"
    );
    desk.write("bucket.toml", &with_bucket);
    desk.fails("compute serve --config bucket.toml --listen 127.0.0.1:0", 2, "HTTP status 503");
    let (mut service, shop) = operator.serve(0);
    let name = shop.buy(&key, &order(1));
    service.signal("TERM");

    desk.write("compute.toml", &with_bucket);
    let _service = operator.serve(0);
    assert!(desk.read("service.log").contains("although snapshots cannot be kept"));
    is_down.store(false, SeqCst);
    eventually("a snapshot", || written.lock().unwrap().contains(&format!("/{name}.tar.gz")).then_some(()));
}

#[test]
fn a_treasury_that_runs_out_of_gas_says_so_and_sells_nothing_until_it_is_funded() {
    let operator = Operator::new("pool.size = 0");
    let (_service, shop) = operator.serve(0);
    let treasury = shop.treasury();
    for (wei, level, status) in
        [("0xde0b6b3a7640000", "enough", 402), ("0x1", "empty", 503), ("0xde0b6b3a7640000", "enough", 402)]
    {
        operator.stack.ask("anvil_setBalance", json!([treasury, wei]));
        let ready = eventually(level, || Some(shop.get("/ready", "")).filter(|ready| ready["gas"] == level));
        assert_eq!(ready["warning"].to_string().contains(&treasury.to_string()), level == "empty");
        eventually("the quote", || {
            (shop.call(Method::POST, BUY, "", &order(1)).status == status).then_some(())
        });
    }
    assert_eq!(operator.desk.read("service.log").matches("the treasury has no ether").count(), 2);
}

#[test]
fn compute_runs_no_golem_without_isolation_and_the_compose_files_profile_allows_that() {
    let mut desk = Desk::new();
    std::fs::create_dir(desk.path("bin")).unwrap();
    desk.write(
        "bin/bwrap",
        "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2; exit 1\n",
    );
    std::fs::set_permissions(desk.path("bin/bwrap"), PermissionsExt::from_mode(0o755)).unwrap();
    desk.1
        .push(("PATH", format!("{}:{}", desk.path("bin").display(), std::env::var("PATH").unwrap()).leak()));
    let stack = Stack::with(&desk, " --set pool.size=0");
    stack.shop().buy(&stack.key(3), &order(1));
    let serve = format!(
        "compute serve --listen 127.0.0.1:0 --rpc {} --set pool.size=0 --set dev.tethered=true --set chain.confirmations=1 --json",
        text(&stack.about["rpc_url"])
    );
    desk.fails(&serve, 2, "No permissions to create a new namespace");

    let Some(python) = provided("BARDO_TEST_BWRAP").and(provided("BARDO_TEST_PYTHON")) else { return };
    let confined = |profile: &str| {
        let mut command = script(&python, "confine.py");
        command
            .args([profile, env!("CARGO_BIN_EXE_bardo")])
            .args(serve.split(' '))
            .current_dir(desk.path(""));
        command
    };
    let (ours, compose) = (format!("{DEPLOY}/seccomp.json"), desk.read(&format!("{DEPLOY}/compose.yaml")));
    assert!(compose.contains("seccomp=./seccomp.json") && compose.contains("apparmor="));
    // Docker's default profile also denies these, and a `clone` that makes a namespace.
    let mut default: Value = serde_json::from_str(&desk.read(&ours)).unwrap();
    let denied =
        json!({ "action": "SCMP_ACT_ERRNO", "names": ["mount", "umount2", "pivot_root", "unshare"] });
    default["syscalls"].as_array_mut().unwrap().push(denied);
    desk.write("default.json", &default.to_string());
    let refused = confined("default.json").output().unwrap();
    assert!(
        refused.status.code() == Some(2)
            && String::from_utf8_lossy(&refused.stderr).contains("deploy/compose.yaml"),
        "{refused:?}"
    );

    let mut service = Running(confined(&ours).stdout(Stdio::piped()).spawn().unwrap());
    let about: Value = serde_json::Deserializer::from_reader(service.0.stdout.as_mut().unwrap())
        .into_iter()
        .next()
        .unwrap()
        .unwrap();
    stack.ask("anvil_setBalance", json!([about["treasury"], "0xde0b6b3a7640000"]));
    super::Shop(bardo_http::ApiClient::new(&text(&about["url"])).unwrap()).buy(&stack.key(4), &order(1));
}

#[test]
fn postgres_takes_libpqs_tls_parameters_and_valkey_takes_tls() {
    let Some((database, certificates)) = new_postgres().zip(provided("BARDO_TEST_CERTIFICATES")) else {
        return;
    };
    // The server's certificate is for `localhost`, and is signed by `ca.crt`.
    let (named, ours, other) = (
        database.replace("127.0.0.1", "localhost"),
        format!("sslrootcert={certificates}/ca.crt"),
        format!("sslrootcert={certificates}/other.crt"),
    );
    let (plain, encrypted) = (Ok(0), Ok(1));
    for (url, query, expected) in [
        (&database, "sslmode=disable".into(), plain),
        (&database, "application_name=bardo".into(), encrypted),
        (&database, format!("sslmode=prefer&{other}"), encrypted),
        (&database, "sslmode=require".into(), encrypted),
        (&database, format!("sslmode=require&{other}"), Err("UnknownIssuer")),
        (&database, format!("sslmode=verify-ca&{ours}"), encrypted),
        (&database, format!("sslmode=verify-ca&sslrootcert={certificates}/server.crt"), encrypted),
        (&database, "sslmode=verify-ca".into(), Err("needs `sslrootcert")),
        (&database, format!("sslmode=verify-full&{ours}"), Err("not valid for name")),
        (&named, format!("{}&sslmode=verify-full&connect_timeout=5", ours.replace('/', "%2F")), encrypted),
        (&named, format!("sslmode=verify-full&{other}"), Err("UnknownIssuer")),
        (&named, "sslrootcert=system".into(), Err("certificate")),
        (&named, "sslmode=verify-full&sslrootcert=missing.crt".into(), Err("`sslrootcert` cannot be used")),
        (&named, "sslmode=strict".into(), Err("must be disable")),
    ] {
        let is_encrypted = "SELECT COUNT(*) FROM pg_stat_ssl WHERE ssl AND pid = pg_backend_pid()";
        let found = bardo_sql::Db::open(&format!("{url}?{query}").into(), &[])
            .and_then(|db| db.read(|sql| sql.count(is_encrypted, &[])));
        match expected {
            Ok(count) => assert_eq!(found.unwrap(), count, "{query}"),
            Err(words) => assert!(
                found.as_ref().is_err_and(|error| error.to_string().contains(words)),
                "{query}: {found:?}"
            ),
        }
    }

    let (Some(valkey), desk) = (provided("BARDO_TEST_VALKEY_TLS"), Desk::new()) else { return };
    let stack = Stack::with(&desk, " --set pool.size=0");
    let styx = format!(
        "styx serve --listen 127.0.0.1:0 --rpc {} --set database={named}?sslmode=verify-full&{ours} --set valkey={valkey}",
        text(&stack.about["rpc_url"])
    );
    desk.fails(&styx, 1, "UnknownIssuer");
    desk.serve(&format!("{styx} --set valkey_ca={certificates}/ca.crt"));
}
