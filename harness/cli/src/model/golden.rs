//! Goldens. A golden records how one scenario played on one rules version, as an insta snapshot.
//! They are compared here and not with insta's assertions, which an environment variable can force
//! to pass.

use std::fmt::{self, Display};

use driftless::protocol::ENCODING;
use sha2::{Digest, Sha256};

use crate::model::scenario;
use crate::model::scenario::Scenario;
use crate::model::trajectory::Summary;

const MEMBERS_PER_LINE: usize = 16;
const MEMBER_DIGITS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Golden {
    pub simulation: String,
    pub rules: u32,
    pub encoding: u32,
    /// The hash of the parsed scenario.
    pub scenario: String,
    pub ticks: u64,
    /// For a sweep, a hash of its members' fingerprints, with no checkpoints.
    pub summary: Summary,
    /// The start of each member's fingerprint.
    pub members: Vec<String>,
}

impl Golden {
    /// From the summary of each of the scenario's cases.
    pub fn new(scenario: &Scenario, rules: u32, cases: &[Summary]) -> Self {
        let fingerprints = || cases.iter().map(|case| &case.fingerprint);
        let (summary, members) = match cases {
            [only] if !scenario.sweep.is_family() => (only.clone(), Vec::new()),
            _ => (
                Summary {
                    fingerprint: hex::encode(Sha256::digest(
                        fingerprints().cloned().collect::<String>(),
                    )),
                    checkpoints: Vec::new(),
                },
                fingerprints()
                    .map(|whole| whole[..MEMBER_DIGITS].to_owned())
                    .collect(),
            ),
        };
        Self {
            simulation: scenario.simulation().to_owned(),
            rules,
            encoding: ENCODING,
            scenario: scenario.hash(),
            ticks: scenario.script.ticks,
            summary,
            members,
        }
    }

    /// Whether both are of one scenario and encoding, so that a difference is one of behaviour.
    pub fn is_comparable(&self, other: &Self) -> bool {
        (&self.scenario, self.encoding) == (&other.scenario, other.encoding)
    }

    /// Whether both are of one scenario, and it played differently.
    pub fn contradicts(&self, other: &Self) -> bool {
        self.is_comparable(other) && self.summary.fingerprint != other.summary.fingerprint
    }

    /// Reads a snapshot, with or without insta's header.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        let body = text.rsplit("---").next().unwrap_or(text);
        let mut lines = body.lines().map(str::trim).filter(|line| !line.is_empty());
        let mut value = |key: &str| {
            let line = lines.next().unwrap_or_default();
            (line
                .strip_prefix(key)
                .and_then(|rest| rest.strip_prefix(':')))
            .map(|value| value.trim().to_owned())
            .ok_or_else(|| format!("expected `{key}:`, found `{line}`"))
        };
        fn number<T: std::str::FromStr>(text: &str) -> Result<T, String> {
            text.parse().map_err(|_| format!("`{text}` is no number"))
        }
        let mut golden = Self {
            simulation: value("simulation")?,
            rules: number(&value("rules")?)?,
            encoding: number(&value("encoding")?)?,
            scenario: value("scenario")?,
            ticks: number(&value("ticks")?)?,
            summary: Summary {
                fingerprint: value("fingerprint")?,
                checkpoints: Vec::new(),
            },
            members: Vec::new(),
        };
        let is_sweep = lines.next() == Some("members:");
        for line in lines {
            let (at, hashes) = line
                .split_once(": ")
                .ok_or(format!("cannot read `{line}`"))?;
            let at = number(at)?;
            match is_sweep {
                true => golden
                    .members
                    .extend(hashes.split_whitespace().map(str::to_owned)),
                false => golden
                    .summary
                    .checkpoints
                    .push((at, hashes.trim().to_owned())),
            }
        }
        Ok(golden)
    }

    /// The snapshot file of the scenario with this name.
    pub fn snapshot(&self, name: &str) -> String {
        let source = serde_json::Value::from(format!("{}/{name}.json", scenario::FOLDER));
        format!("---\nsource: {source}\n---\n{self}")
    }
}

impl Display for Golden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "simulation: {}", self.simulation)?;
        writeln!(f, "rules: {}", self.rules)?;
        writeln!(f, "encoding: {}", self.encoding)?;
        writeln!(f, "scenario: {}", self.scenario)?;
        writeln!(f, "ticks: {}", self.ticks)?;
        writeln!(f, "fingerprint: {}", self.summary.fingerprint)?;
        writeln!(
            f,
            "{}:",
            if self.members.is_empty() {
                "checkpoints"
            } else {
                "members"
            }
        )?;
        for (tick, hash) in &self.summary.checkpoints {
            writeln!(f, "  {tick}: {hash}")?;
        }
        for (row, members) in self.members.chunks(MEMBERS_PER_LINE).enumerate() {
            writeln!(f, "  {}: {}", row * MEMBERS_PER_LINE, members.join(" "))?;
        }
        Ok(())
    }
}
