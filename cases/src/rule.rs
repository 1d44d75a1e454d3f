//! What a rule is.

use hubspec_reports::Level;

/// One requirement of a contract. `list`, `explain`, the rule pages and the reports all read these.
#[derive(Debug)]
pub struct Rule {
    /// `FAMILY.NAME`, such as `catalog.no-store`.
    pub id: &'static str,
    /// Whether breaking the rule fails or warns.
    pub level: Level,
    /// The contract that the rule belongs to.
    pub profile: Profile,
    /// The kind of its source.
    pub basis: Basis,
    /// Where the requirement is written: a document and its section, or an upstream file.
    pub source: &'static str,
    /// What holds of a conforming target, in a sentence or two.
    pub meaning: &'static str,
    /// What goes wrong for people when the rule is broken.
    pub why: &'static str,
    /// What to change when the rule fails. A verdict may give a more exact one.
    pub fix: &'static str,
    /// The names, from [`crate::assumptions`], that every case of the rule relies on.
    pub assumptions: &'static [&'static str],
}

/// The contract that a rule belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Profile {
    /// Catalogs and tool calls, between a hub and a provider.
    Bailing,
    /// A hub's public API, callbacks, approvals and tickets.
    BailingServer,
    /// A hub's server, under crashes, concurrency and revocation.
    BailingReliability,
    /// A client of the Hub API.
    BailingClient,
    /// Read-only connectors.
    KanymanV2,
}

/// Where a rule comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The contract's published document says so.
    Stated,
    /// BailingHub's HTTP contract or code, or the Agent Capability Contract, says so.
    Upstream,
    /// Our reading of a gap.
    Assumed,
}

impl Rule {
    /// The part of the id before its dot, such as `catalog`.
    pub fn family(&self) -> &'static str {
        self.id.split('.').next().unwrap_or(self.id)
    }

    /// `must` or `should`.
    pub fn level_name(&self) -> &'static str {
        match self.level {
            Level::Must => "must",
            Level::Should => "should",
        }
    }
}

impl Profile {
    /// The version of the contract that the rules follow: BailingHub's release, or Kanyman's HMAC version.
    pub fn version(self) -> &'static str {
        match self {
            Self::KanymanV2 => "2",
            _ => hubspec_contract::bailing::upstream_hub::RELEASE,
        }
    }

    /// The profile's name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bailing => "bailing",
            Self::BailingServer => "bailing-server",
            Self::BailingReliability => "bailing-reliability",
            Self::BailingClient => "bailing-client",
            Self::KanymanV2 => "kanyman-v2",
        }
    }
}

impl Basis {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stated => "stated",
            Self::Upstream => "upstream",
            Self::Assumed => "assumed",
        }
    }
}
