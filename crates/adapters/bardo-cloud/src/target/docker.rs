//! A container, on whichever engine the `docker` command reaches.

use std::process::Command;

use super::{Bundle, DeployTarget, LOG_LINES, Occupant, Release, run};
use crate::CloudError;

const LABEL: &str = "bardo.mark";

pub(super) struct Container {
    pub(super) name: String,
    pub(super) image: String,
    pub(super) options: Vec<String>,
}

fn docker(arguments: &[&str]) -> Result<[String; 2], CloudError> {
    run(Command::new("docker").args(arguments), &[])
}

/// `None` where the engine says that there is no such thing.
fn if_any(outcome: Result<[String; 2], CloudError>) -> Result<Option<[String; 2]>, CloudError> {
    match outcome {
        Err(error)
            if ["no such container", "no such volume"]
                .iter()
                .any(|words| error.to_string().to_lowercase().contains(words)) =>
        {
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

impl Container {
    fn remove(&self) -> Result<(), CloudError> {
        if_any(docker(&["stop", &self.name])).and_then(|_| if_any(docker(&["rm", &self.name]))).map(drop)
    }
}

impl DeployTarget for Container {
    fn inspect(&self) -> Result<Option<Occupant>, CloudError> {
        let Some([answer, _]) = if_any(docker(&["container", "inspect", &self.name]))? else {
            return Ok(None);
        };
        let found: serde_json::Value = serde_json::from_str(&answer)
            .map_err(|_| CloudError::Failed("docker's answer is not JSON".into()))?;
        let label = found[0]["Config"]["Labels"][LABEL].as_str().unwrap_or("").into();
        Ok(Some(Occupant { is_running: found[0]["State"]["Status"] == "running", label }))
    }

    fn is_vacant(&self) -> Result<bool, CloudError> {
        Ok(self.inspect()?.is_none() && if_any(docker(&["volume", "inspect", &self.name]))?.is_none())
    }

    fn deploy(&self, release: &Release) -> Result<(), CloudError> {
        // An image that was built here cannot be pulled. One that is nowhere must not cost the Golem its container.
        docker(&["pull", "--quiet", &self.image])
            .or_else(|error| docker(&["image", "inspect", &self.image]).map_err(|_| error))?;
        self.remove()?;
        let (mut command, name) = (Command::new("docker"), &self.name);
        let fixed = "run --detach --restart unless-stopped --stop-timeout 90 --read-only --cap-drop ALL --security-opt no-new-privileges \
            --log-opt max-size=10m --env BARDO_LINGER=true";
        command.args(fixed.split_whitespace()).args([
            "--name",
            name,
            "--volume",
            &format!("{name}:/data"),
            "--label",
            &format!("{LABEL}={}", release.label),
        ]);
        // Values go by the environment, since anyone on this machine can read a command line.
        for (name, value) in release
            .secrets
            .iter()
            .map(|(name, value)| (name.as_str(), value.expose()))
            .chain([(Bundle::VARIABLE, release.bundle.as_str())])
        {
            command.args(["--env", name]).env(name, value);
        }
        run(
            command
                .args(self.options.iter().map(|option| format!("--{option}")))
                .arg(&self.image)
                .args(release.command()),
            &[],
        )
        .map(drop)
    }

    fn logs(&self) -> Result<Vec<String>, CloudError> {
        let [_, log] =
            if_any(docker(&["logs", "--tail", &LOG_LINES.to_string(), &self.name]))?.unwrap_or_default();
        Ok(log.lines().map(String::from).collect())
    }

    fn ask(&self, words: &[&str]) -> Result<String, CloudError> {
        docker(&[&["exec", &self.name, "golem", "--data-dir", "/data/golem", "--ask"], words].concat())
            .map(|[answer, _]| answer)
    }

    fn destroy(&self) -> Result<(), CloudError> {
        self.remove().and_then(|()| if_any(docker(&["volume", "rm", &self.name]))).map(drop)
    }
}
