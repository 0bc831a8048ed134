//! The requests and responses of Bardo Compute's HTTP API, shared by the server and its clients.
//!
//! Money is in USDC, as a decimal string. Text that a client shows is [`Untrusted`](golem_core::Untrusted), since it
//! comes from someone else's server. `schema(as = ...)` keeps each type's name in the OpenAPI document stable.

mod access;
mod address;
mod control;
mod ending;
mod golem;
mod own;
mod payment;
mod purchase;
mod step;
mod warm_up;

pub use access::{
    ChallengeRequest, LoginChallenge, LoginRequest, LoginToken, SshCertificate, SshCertificateRequest,
    SshTicket,
};
pub use address::ChecksumAddress;
pub use control::{
    CommandReply, CommandRequest, EndpointRequest, GrantUpload, LogLine, MarkdownDocument, StrategyEdit,
};
pub use ending::{SETTLEMENT_TIME, describe_hosting_end, grant_length};
pub use golem::{
    CustodyMode, EndpointTool, GolemDetail, GolemPage, HostedStatus, HostedSummary, ListedGolem,
    PublicEndpoint, RevisedGolem, SceneReply, Standing, StyxAccess, parse_hosted_name,
};
pub use own::{ModelProvider, OwnAlerts, OwnModel};
pub use payment::{PayerRole, PaymentFate, PaymentPurpose, PaymentReceipt, PaymentState};
pub use purchase::{
    ArchetypeOffer, ExtensionReply, ExtensionRequest, Pricing, PurchaseReply, PurchaseRequest, TierOffer,
};
pub use step::ProvisionStep;
pub use warm_up::{MOST_HISTORY_BARS, fitting_tick, history_bars_for};
