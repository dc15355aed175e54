//! Goldens. A golden records how one scenario played on one rules version, as an insta snapshot.
//! They are compared here and not with insta's assertions, which an environment variable can force
//! to pass.

use std::fmt::{self, Display};
use std::str::FromStr;

use driftless::protocol::ENCODING;
use sha2::{Digest, Sha256};

use super::scenario::{self, Scenario};
use super::trajectory::Summary;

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
        let (summary, members) = match cases {
            [only] if !scenario.sweep.is_family() => (only.clone(), Vec::new()),
            _ => {
                let fingerprints = Vec::from_iter(cases.iter().map(|case| &*case.fingerprint));
                let summary = Summary {
                    fingerprint: hex::encode(Sha256::digest(fingerprints.concat())),
                    checkpoints: Vec::new(),
                };
                let start = |whole: &str| whole[..MEMBER_DIGITS].to_owned();
                (summary, fingerprints.into_iter().map(start).collect())
            }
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
            match line.split_once(':') {
                Some((found, value)) if found == key => Ok(value.trim().to_owned()),
                _ => Err(format!("expected `{key}:`, found `{line}`")),
            }
        };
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
            if is_sweep {
                let members = hashes.split_whitespace().map(str::to_owned);
                golden.members.extend(members);
            } else {
                let checkpoint = (at, hashes.trim().to_owned());
                golden.summary.checkpoints.push(checkpoint);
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

fn number<T: FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("`{text}` is no number"))
}

impl Display for Golden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "simulation: {}", self.simulation)?;
        writeln!(f, "rules: {}", self.rules)?;
        writeln!(f, "encoding: {}", self.encoding)?;
        writeln!(f, "scenario: {}", self.scenario)?;
        writeln!(f, "ticks: {}", self.ticks)?;
        writeln!(f, "fingerprint: {}", self.summary.fingerprint)?;
        match self.members.is_empty() {
            true => writeln!(f, "checkpoints:")?,
            false => writeln!(f, "members:")?,
        }
        for (tick, hash) in &self.summary.checkpoints {
            writeln!(f, "  {tick}: {hash}")?;
        }
        for (row, members) in self.members.chunks(MEMBERS_PER_LINE).enumerate() {
            writeln!(f, "  {}: {}", row * MEMBERS_PER_LINE, members.join(" "))?;
        }
        Ok(())
    }
}
