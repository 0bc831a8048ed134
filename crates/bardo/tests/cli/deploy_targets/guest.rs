//! What a stand-in runs in place of a container: the real `golem`, with a folder as `/data`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::process::Running;

pub(crate) struct Guest {
    disk: PathBuf,
    process: Running,
}

fn command<W: AsRef<str>>(disk: &Path, words: impl IntoIterator<Item = W>) -> Command {
    let (mut words, mut golem) = (words.into_iter(), Command::new(crate::process::golem_program()));
    assert_eq!(words.next().unwrap().as_ref(), "golem");
    golem.env_clear().args(words.map(|word| word.as_ref().replacen("/data", disk.to_str().unwrap(), 1)));
    golem
}

impl Guest {
    pub(crate) fn start<W: AsRef<str>>(
        disk: &Path,
        words: impl IntoIterator<Item = W>,
        variables: Vec<(String, String)>,
    ) -> Self {
        std::fs::create_dir_all(disk).unwrap();
        let log = File::create(disk.with_extension("log")).unwrap();
        Self {
            disk: disk.into(),
            process: Running(
                command(disk, words)
                    .envs(variables)
                    .stderr(log)
                    .stdout(std::process::Stdio::null())
                    .spawn()
                    .unwrap(),
            ),
        }
    }

    pub(crate) fn is_running(&mut self) -> bool {
        self.process.0.try_wait().unwrap().is_none()
    }

    pub(crate) fn stop(&mut self) {
        self.is_running().then(|| self.process.signal("TERM"));
    }

    pub(crate) fn log(&self) -> String {
        std::fs::read_to_string(self.disk.with_extension("log")).unwrap()
    }

    pub(crate) fn exec<W: AsRef<str>>(&self, words: impl IntoIterator<Item = W>) -> Output {
        command(&self.disk, words).output().unwrap()
    }
}

pub(crate) fn words(list: &serde_json::Value) -> Vec<String> {
    list.as_array().unwrap().iter().map(crate::text).collect()
}

pub(crate) fn pairs(object: &serde_json::Value) -> Vec<(String, String)> {
    object.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), crate::text(value))).collect()
}

/// Serves until it is dropped, and then drops what `answer` holds.
pub(crate) struct StandIn(std::sync::Arc<tiny_http::Server>, Option<std::thread::JoinHandle<()>>);

impl StandIn {
    pub(crate) fn start(
        mut answer: impl FnMut(tiny_http::Request, serde_json::Value) + Send + 'static,
    ) -> Self {
        let server = std::sync::Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let own = server.clone();
        let serve = move || {
            for mut request in own.incoming_requests() {
                let length = request.body_length().unwrap_or(0) as u64;
                let body = serde_json::from_reader(std::io::Read::take(request.as_reader(), length))
                    .unwrap_or_default();
                answer(request, body);
            }
        };
        Self(server, Some(std::thread::spawn(serve)))
    }

    pub(crate) fn address(&self) -> String {
        self.0.server_addr().to_string()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.0.unblock();
        let _ = self.1.take().unwrap().join();
    }
}
