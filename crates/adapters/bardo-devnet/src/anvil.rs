//! The anvil process.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use golem_evm::Address;
use serde::Serialize;

use crate::DevnetError;

/// Anvil ends when this shell's standard input closes, which it does however the parent dies.
const WATCHDOG: &str = r#"trap '' INT TERM; exec 3<&0; "$@" & anvil=$!; (read -r _ <&3; kill -9 $anvil) >/dev/null 2>&1 & wait $anvil 2>/dev/null"#;
const FLAGS: &str = "--host 127.0.0.1 --port 0 --chain-id 84532 --hardfork prague --accounts 5 --base-fee 5000000 \
                     --prune-history 600 --transaction-block-keeper 200000 --no-cors --color never";

/// One of anvil's accounts. Everyone knows these keys, so they must never hold real money.
#[derive(Clone, Debug, Serialize)]
pub struct TestAccount {
    /// Its address.
    pub address: Address,
    /// Its key, in hexadecimal.
    pub private_key: String,
}

pub(crate) struct Anvil {
    process: Child,
    pub(crate) url: String,
    pub(crate) accounts: Vec<TestAccount>,
}

impl Anvil {
    pub(crate) fn start(program: &Path) -> Result<Self, DevnetError> {
        let mut command = Command::new("sh");
        command.args(["-c", WATCHDOG, "sh"]).arg(program).args(FLAGS.split_whitespace());
        // Its own group, so that Ctrl-C reaches only the parent, which stops it in good order.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| DevnetError::Anvil(error.to_string()))?;
        let mut lines =
            BufReader::new(process.stdout.take().expect("it is piped")).lines().map_while(Result::ok);
        let mut anvil = Self { process, url: String::new(), accounts: Vec::new() };
        while let Some(line) = lines.next() {
            if let Some(address) = line.strip_prefix("Listening on ") {
                anvil.url = format!("http://{}", address.trim());
                // It logs every request, and would block on a full pipe.
                std::thread::spawn(move || lines.for_each(drop));
                return Ok(anvil);
            }
            let private_key = line.split_whitespace().nth(1).unwrap_or_default().to_owned();
            if let Some(key) = golem_evm::LocalKey::parse(&private_key.clone().into()) {
                anvil.accounts.push(TestAccount { address: key.address(), private_key });
            }
        }
        Err(DevnetError::Anvil(format!("{} ended before it was listening", program.display())))
    }
}

impl Drop for Anvil {
    fn drop(&mut self) {
        // Waiting closes its standard input first.
        let _ = self.process.wait();
    }
}
