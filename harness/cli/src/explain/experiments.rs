//! Gathering evidence with further runs. None of this happens unless there is drift.

use std::collections::BTreeSet;
use std::sync::Arc;

use driftless::protocol::Probe;

use super::clues::Clue;
use super::judge::Evidence;
use super::{Context, Fault, Kind, generator};
use crate::check::digests;
use crate::check::digests::Played;
use crate::error::{Error, Result};
use crate::model::mode::Mode;
use crate::run::{Adapter, ModeSpec, Side, Watch};

/// Later drift is judged by its fields alone, since each experiment is one more run up to it.
const MAX_TICK: u64 = 2_000_000;
/// The versions whose ranges over `usize` depend on the pointer width.
const OLD_RAND: [&str; 2] = ["0.7.", "0.8."];
pub(super) const TRIES: usize = 6;

pub(super) struct Experiments<'a> {
    pub(super) fault: &'a Fault,
    pub(super) played: &'a Played,
    pub(super) context: Context<'a>,
}

pub(super) fn gather<'a>(
    fault: &'a Fault,
    played: &'a Played,
    clues: &'a [Clue],
    context: Context<'a>,
) -> Result<Evidence<'a>> {
    let diverged_by_now = |side: &Side| {
        played
            .divergences()
            .any(|(other, divergence)| other.run() == side.run() && divergence.tick <= fault.tick)
    };
    let sides = || played.sides.iter().map(|(side, _)| side);
    let is_platform = |side: &&Side| side.mode() == Mode::Plain && side.revision().is_none();
    let maths = sides().find(|side| side.mode() == Mode::Maths && diverged_by_now(side));
    let pair = match &fault.kind {
        Kind::Drift(Ok(pair)) => Some(pair),
        _ => None,
    };
    let mut evidence = Evidence {
        differing: fault
            .sides
            .iter()
            .map(|side| (side.run(), side.traits()))
            .collect(),
        agreeing: sides()
            .filter(is_platform)
            .filter(|side| !diverged_by_now(side))
            .map(Side::traits)
            .collect(),
        clues,
        baseline_repeats: fault.baseline_repeats,
        follows_maths: maths.is_some(),
        generator_moved: pair
            .and_then(|pair| generator::any_moved(pair.before.as_ref(), &pair.actual)),
        ..Evidence::new(context.baseline.traits())
    };
    if let (Some(host), Some(other), ..=MAX_TICK) = (
        context.baseline.adapter(),
        fault.sides[0].adapter(),
        fault.tick,
    ) {
        let experiments = Experiments {
            fault,
            played,
            context,
        };
        experiments.run(&mut evidence, (host, other), maths)?;
    } else {
        // With no build to ask, the lock file says what may be linked.
        let lock = std::fs::read_to_string(context.root.join("Cargo.lock")).unwrap_or_default();
        let words: String = lock.split_whitespace().collect();
        evidence.draws_by_width = OLD_RAND
            .iter()
            .any(|old| words.contains(&format!("name=\"rand\"version=\"{old}")));
    }
    Ok(evidence)
}

/// An experiment that cannot be made gives no evidence, and the finding stands without it.
fn optional<T>(result: Result<Option<T>>) -> Result<Option<T>> {
    match result {
        Err(Error::Interrupted) => Err(Error::Interrupted),
        other => Ok(other.ok().flatten()),
    }
}

impl Experiments<'_> {
    fn run(
        &self,
        evidence: &mut Evidence<'_>,
        (host, other): (&Adapter, &Adapter),
        maths: Option<&Side>,
    ) -> Result<()> {
        let side = &self.fault.sides[0];
        if !self.fault.baseline_repeats {
            evidence.unsteady = optional(self.pin(host))?;
            return Ok(());
        }
        evidence.side_repeats = self.repeats(side)?;
        let find = |mode| self.fault.sides.iter().find(|side| side.mode() == mode);
        if let Some(maths) = maths.filter(|_| [Mode::Plain, Mode::Maths].contains(&side.mode())) {
            // The control: with nothing moved, that build must agree.
            let unmoved = Watch {
                probe: Some(Probe::Off),
                ..Watch::default()
            };
            let control = digests::again(
                maths,
                self.played,
                unmoved,
                self.fault.tick,
                self.context.limits,
            )?;
            evidence.follows_maths = control.is_none();
            if evidence.follows_maths {
                evidence.maths_call = optional(self.maths_call(maths, host))?;
            }
        }
        if let Some(threads) = find(Mode::Threads).filter(|_| host.can_probe()) {
            evidence.calls = optional(self.sources(threads, host).map(Some))?.unwrap_or_default();
        }
        if let Some(environment) = find(Mode::Environment) {
            evidence.variable = self.variable(environment)?;
        }
        let may_draw = |side: &&Side| [Mode::Plain, Mode::Environment].contains(&side.mode());
        // Backtraces are best where the least is emulated.
        let nearest = |side: &&Side| {
            (
                side.traits().target != host.engine.traits.target,
                side.traits().runner.len(),
            )
        };
        if let Some(side) = self.fault.sides.iter().filter(may_draw).min_by_key(nearest) {
            evidence.trace = optional(self.trace(side))?;
            let ours = optional(random_crates(host).map(Some))?.unwrap_or_default();
            let is_old = |version: &str| OLD_RAND.iter().any(|old| version.starts_with(old));
            evidence.draws_by_width = ours
                .iter()
                .any(|(name, version)| name == "rand" && is_old(version));
            if self.fault.is_revision() {
                let theirs = optional(random_crates(other).map(Some))?.unwrap_or_default();
                evidence.upgraded = upgraded(&theirs, &ours);
            }
        }
        Ok(())
    }

    /// Whether the side parts in the same way every time.
    fn repeats(&self, side: &Side) -> Result<bool> {
        let Some((_, first)) = self
            .played
            .divergences()
            .find(|(other, _)| other.run() == side.run())
        else {
            return Ok(false);
        };
        let tries = match side.mode() {
            _ if self.fault.is_revision() => 0,
            Mode::Threads => TRIES,
            _ => 2,
        };
        let again = || {
            digests::again(
                side,
                self.played,
                Watch::default(),
                first.tick,
                self.context.limits,
            )
        };
        let divergences = (0..tries).map(|_| again()).collect::<Result<Vec<_>>>()?;
        Ok(divergences
            .windows(2)
            .all(|both| both[0] == both[1] && both[0].is_some()))
    }

    /// The one variable whose change is enough. Its value is never shown, since it may be a secret.
    fn variable(&self, side: &Side) -> Result<Option<String>> {
        let ModeSpec::Environment(all) = &side.spec else {
            return Ok(None);
        };
        let parts = |variables: &[_]| {
            let side = side.with(ModeSpec::Environment(Arc::from(variables)));
            let divergence = digests::again(
                &side,
                self.played,
                Watch::default(),
                self.fault.tick,
                self.context.limits,
            )?;
            Ok::<_, Error>(divergence.is_some())
        };
        let mut suspects = &all[..];
        while suspects.len() > 1 {
            let (left, right) = suspects.split_at(suspects.len() / 2);
            suspects = if parts(left)? { left } else { right };
        }
        Ok(parts(suspects)?.then(|| suspects[0].0.to_string_lossy().into_owned()))
    }
}

/// Each a name and a version.
type Crates = BTreeSet<(String, String)>;

/// The crates for random numbers that an engine links.
fn random_crates(adapter: &Adapter) -> Result<Crates> {
    let is_random = |name: &str| name.starts_with("rand") || name.ends_with("rand");
    let all = adapter.workspace.dependencies()?.into_iter();
    Ok(all.filter(|(name, _)| is_random(name)).collect())
}

/// A crate that has left a version behind, in the old revision and in the new. Compatible versions
/// promise the same values, and do not count.
fn upgraded(old: &Crates, new: &Crates) -> Option<(String, String)> {
    old.iter().find_map(|(name, was)| {
        let compatible = semver::VersionReq::parse(was).ok()?;
        let versions = || {
            new.iter()
                .filter(|each| each.0 == *name)
                .map(|each| &each.1)
        };
        let is_kept = versions().any(|now| now.parse().is_ok_and(|now| compatible.matches(&now)));
        let now = versions().next_back().filter(|_| !is_kept)?;
        Some((format!("{name} {was}"), format!("{name} {now}")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_incompatible_version_of_one_crate_is_an_upgrade() {
        let one = |name: &str, version: &str| Crates::from([(name.into(), version.into())]);
        let to = |name, version| upgraded(&one("rand", "0.8.5"), &one(name, version));
        assert_eq!(
            to("rand", "0.9.0"),
            Some(("rand 0.8.5".into(), "rand 0.9.0".into()))
        );
        assert_eq!((to("rand", "0.8.6"), to("fastrand", "2.0.0")), (None, None));
    }
}
