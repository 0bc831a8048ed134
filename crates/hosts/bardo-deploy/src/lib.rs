//! Deploying a Golem, and managing one that has been deployed.
//!
//! A [`DeploySpec`] says what is to run. It can be bought from Bardo Compute, put on the owner's own server, Docker,
//! Fly or Railway, or set up in a folder for the owner to run. Each way can be tried again after a failure, and none
//! pays twice or replaces what it did not make.

mod console;
mod deployment;
mod error;
mod folder;
mod hosted;
mod hosted_end;
mod manage;
mod own_services;
mod packing;
mod place;
mod program;
mod service;
mod ship;
mod spec;
mod target;

pub use console::write_ssh_config;
pub use deployment::Deployment;
pub use error::DeployError;
pub use folder::PreparedFolder;
pub use hosted::{BoughtGolem, HostingPlan};
pub use hosted_end::{DestroyedGolem, HostedGolem};
pub use manage::{DeployedReply, DeployedStatus, ProcessState};
pub use own_services::OwnSettings;
pub use place::{PlaceOptions, SelfHosting};
pub use program::embedded_golem;
pub use service::{InstalledService, Service, ServiceManager, ServiceState};
pub use ship::{deliver_credentials, grant_and_deliver};
pub use spec::DeploySpec;
pub use target::TargetDeployment;
