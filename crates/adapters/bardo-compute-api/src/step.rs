//! The steps of provisioning a Golem.

use serde::{Deserialize, Serialize};

/// A step, in the order that they are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProvisionStep {
    /// Check the strategy and the settings.
    ValidateManifest,
    /// Find it a machine.
    ProvisionVm,
    /// Make its key.
    CreateWallet,
    /// Have the owner approve Permit2, for embedded custody.
    ApprovePermit2,
    /// Have the owner's grant, and gas.
    FundWallet,
    /// Give the machine its strategy.
    DeployGolem,
    /// See the first heartbeat.
    StartHeartbeat,
    /// See it registered with ERC-8004.
    RegisterIdentity,
}

impl ProvisionStep {
    /// How many there are.
    pub const COUNT: usize = 8;

    /// How many times it is tried again after a failure that may pass.
    pub fn retries(self) -> u32 {
        match self {
            Self::ValidateManifest => 1,
            Self::DeployGolem | Self::RegisterIdentity => 2,
            _ => 3,
        }
    }

    /// What to show while it is under way.
    pub fn words(self) -> &'static str {
        match self {
            Self::ValidateManifest => "Checking the strategy",
            Self::ProvisionVm => "Starting a machine",
            Self::CreateWallet => "Making its key",
            Self::ApprovePermit2 => "Checking the approval to Permit2",
            Self::FundWallet => "Waiting for the grant",
            Self::DeployGolem => "Deploying the Golem",
            Self::StartHeartbeat => "Listening for a heartbeat",
            Self::RegisterIdentity => "Registering its identity",
        }
    }

    /// The step after it.
    pub fn next(self) -> Option<Self> {
        use ProvisionStep::*;
        [ProvisionVm, CreateWallet, ApprovePermit2, FundWallet, DeployGolem, StartHeartbeat, RegisterIdentity]
            .into_iter()
            .find(|&step| step > self)
    }
}
