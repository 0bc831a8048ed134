//! What an operator can set, apart from the models.

use std::path::Path;

use bardo_serve::setting::{self, address, units, whole};
use bardo_serve::{BearerClaims, CommonSettings, Error};
use golem_core::{Secret, Timestamp};
use golem_evm::{Address, B256, LocalKey, usdc, write_private};

/// Each tier of Compute, and its usual tokens a day.
pub(crate) const TIERS: [(&str, u64); 4] =
    [("micro", 50_000), ("small", 100_000), ("medium", 200_000), ("large", 400_000)];
const KEYS: &str =
    "secret pay_to credit allowance.micro allowance.small allowance.medium allowance.large limits.max_tokens";

/// A gateway's settings, which are given as the text of `gateway.toml`.
#[derive(Clone)]
pub struct GatewaySettings {
    pub(crate) common: CommonSettings,
    secret: Option<Secret>,
    pub(crate) pay_to: Option<Address>,
    /// In millionths of a dollar.
    pub(crate) credit: u64,
    allowances: [u64; 4],
    pub(crate) max_tokens: u64,
}

impl Default for GatewaySettings {
    fn default() -> Self {
        let (common, allowances) =
            (CommonSettings::new(8_404, "bardo-gateway"), TIERS.map(|(_, tokens)| tokens));
        Self { common, secret: None, pay_to: None, credit: 50_000, allowances, max_tokens: 4_096 }
    }
}

pub(crate) fn check_account(account: &str) -> Result<(), Error> {
    let is_name = (1..=64).contains(&account.len())
        && account.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    is_name.then_some(()).ok_or_else(|| {
        Error::Input("an account's name has 1 to 64 letters, digits, hyphens and underscores".into())
    })
}

impl GatewaySettings {
    /// Sets one key, such as `allowance.small`. A path is taken from `folder`.
    pub fn set(&mut self, key: &str, value: &str, folder: &Path) -> Result<(), Error> {
        let value = value.trim();
        setting::set(&[CommonSettings::KEYS, KEYS], key, || {
            match (key, TIERS.iter().position(|(tier, _)| key.strip_prefix("allowance.") == Some(tier))) {
                _ if self.common.apply(key, value, folder)? => {}
                (_, Some(tier)) => self.allowances[tier] = whole(value, 0, 1 << 40)?,
                ("secret", _) => self.secret = Some(setting::secret(value)?),
                ("pay_to", _) => self.pay_to = Some(address(value)?),
                ("credit", _) => self.credit = units(value, usdc(1_000_000_000), 1)?,
                _ => self.max_tokens = whole(value, 1, 200_000)?,
            }
            Ok(())
        })
    }

    /// A tier that it does not know has none.
    pub(crate) fn allowance(&self, tier: &str) -> u64 {
        TIERS
            .iter()
            .zip(self.allowances)
            .find(|((known, _), _)| *known == tier)
            .map_or(0, |(_, tokens)| tokens)
    }

    /// What its tokens are signed with. If none is set, one is made in its folder.
    pub(crate) fn secret(&self) -> Result<Secret, Error> {
        let path = self.common.dir.join("gateway.secret");
        self.secret.clone().map_or_else(
            || {
                CommonSettings::ensure(&path, || write_private(&path, &B256::random().to_string(), false))?;
                Ok(LocalKey::read_secret(&path)?)
            },
            Ok,
        )
    }

    /// An API key for an account, with the allowance of a tier, or of `none`.
    pub fn token(&self, account: &str, tier: &str, until: Timestamp) -> Result<String, Error> {
        check_account(account)?;
        if tier != "none" && TIERS.iter().all(|(known, _)| *known != tier) {
            return Err(Error::Input("the tier must be micro, small, medium, large or none".into()));
        }
        BearerClaims::sign(&self.secret()?, account, tier, until)
    }
}
