//! Commented strategies to start from.

macro_rules! templates {
    ($($variant:ident $name:literal $limits:literal $about:literal,)+) => {
        /// A strategy that `bardo init` can write.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Template {
            $(#[doc = $about] $variant,)+
        }

        impl Template {
            /// Every one.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// What it is asked for by.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }

            /// What it does, in a line.
            pub fn about(self) -> &'static str {
                match self { $(Self::$variant => $about,)+ }
            }

            /// The text of its `STRATEGY.md`.
            pub fn text(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!(
                        include_str!(concat!("../../templates/", $name, ".md")),
                        include_str!("../../templates/settings.md"),
                        include_str!(concat!("../../templates/", $limits, ".md")),
                        include_str!("../../templates/life.md")
                    ),)+
                }
            }
        }
    };
}

templates! {
    Trend "trend" "limits" "Hold while a short average is above a long one",
    Rebalance "rebalance" "limits" "Keep a fixed share of equity in the base token",
    WeeklyBuy "weekly-buy" "limits" "Buy a fixed amount every week",
    VolatilityTarget "volatility-target" "limits" "Hold less when more volatility is forecast",
    LpManager "lp-manager" "limits" "Provide liquidity in a range that follows the forecast",
    YieldOptimizer "yield-optimizer" "limits" "Lend when the market is wild, and provide liquidity when it is calm",
    RiskSentinel "risk-sentinel" "limits" "Step aside in a crash, and move cash to a refuge if it loses its peg",
    VaultManager "vault-manager" "limits" "Manage a vault, with cash kept back for those who leave",
    Sleepwalker "sleepwalker" "no-position" "Trade nothing, and keep the record of what rules would have done",
    LoanKeeper "loan-keeper" "limits" "Borrow against a holding while it rises, and repay when it turns",
    PortfolioManager "portfolio-manager" "limits" "Keep fixed shares of several markets",
}
