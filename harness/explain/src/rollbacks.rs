//! Replaying a player's own rollbacks, for a session that no run here reproduces.

use driftless_core::error::Result;
use driftless_core::faults::{Fault, locate};
use driftless_core::model::finding::Finding;
use driftless_core::model::mode::Mode;
use driftless_core::run::{Change, Watch};

use super::experiments::{Experiments, optional};
use super::players::NOT_REPRODUCED;

impl Experiments<'_> {
    /// Gives a player's finding the cause that their rollbacks show, if they show one.
    pub(super) fn blame_rollbacks(&self, finding: &mut Finding) -> Result<()> {
        let Some(witness) = self.fault.sides[0].witness() else {
            return Ok(());
        };
        if let Some((fault, likeness)) = optional(self.with_own_rollbacks())? {
            let replay = super::finding::finding(&fault, self.played, self.context)?;
            let mut evidence = std::mem::take(&mut finding.evidence);
            evidence.retain(|it| it != NOT_REPRODUCED);
            let name = &witness.name;
            evidence.push(format!("a replay with the rollbacks of {name} {likeness}"));
            evidence.extend(replay.evidence.iter().cloned());
            *finding = Finding {
                tick: finding.tick,
                earliest_tick: finding.earliest_tick,
                runs: std::mem::take(&mut finding.runs),
                also: std::mem::take(&mut finding.also),
                fields: std::mem::take(&mut finding.fields),
                more_fields: finding.more_fields,
                plot: finding.plot.take(),
                evidence,
                ..replay
            };
            return Ok(());
        }
        let mut drifts = self.played.divergences();
        let rewound = drifts.find(|it| it.0.mode() == Mode::Rollback);
        let may_have_rolled_back = witness.guesses.is_some() || !witness.rollbacks.is_empty();
        if let (Some((side, _)), true, Some(help)) =
            (rewound, may_have_rolled_back, &mut finding.help)
        {
            let run = side.run();
            *help = format!(
                "a rollback changes this game, so fix the finding of {run} first; then {help}"
            );
        }
        Ok(())
    }

    /// The fault of a replay that leaves the baseline as the player did, and how alike the two are.
    /// A session lacks the inputs that were predicted, so the two likeliest are tried.
    fn with_own_rollbacks(&self) -> Result<Option<(Fault, &'static str)>> {
        let (player, tick) = (&self.fault.sides[0], self.fault.tick);
        let mut sides = self.played.sides.iter().map(|it| &it.0);
        let rewound = sides.find(|it| it.mode() == Mode::Rollback);
        let (Some(witness), Some(rewound)) = (player.witness(), rewound) else {
            return Ok(None);
        };
        if witness.rollbacks.range(..=tick).next().is_none() {
            return Ok(None);
        }
        let mut alike = None;
        for mispredicts in [true, false] {
            let side = rewound.with(Mode::Rollback.by(Change::vary(|it| {
                it.rollbacks = Vec::from_iter(witness.rollbacks.clone());
                it.mispredicts = mispredicts;
            })));
            let Some(divergence) = self.again(&side, Watch::default(), u64::MAX)? else {
                continue;
            };
            let fault = locate(self.context.baseline, &side, &divergence, self.played)?;
            if self.played.divergence_of(player) == Some(&divergence) {
                return Ok(Some((fault, "reproduces it")));
            } else if (witness.gap_start(tick)..=tick).contains(&fault.tick) {
                alike = Some((fault, "leaves at that tick too"));
            } else if !fault.paths().is_empty()
                && (fault.signature().symptom).resembles(&self.fault.signature().symptom)
            {
                alike = alike.or(Some((fault, "differs in such fields too")));
            }
        }
        Ok(alike)
    }
}
