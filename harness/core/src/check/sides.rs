//! From the name of a run to the sides that play it.

use std::sync::Arc;

use super::{Base, Checker};
use crate::error::{Error, Result};
use crate::model::mode::Mode;
use crate::model::run::Run;
use crate::passes::digests::Played;
use crate::passes::tries::{self, Effort};
use crate::plan::comparison::Comparison;
use crate::run::{Adapter, Change, Side};

impl Checker<'_> {
    /// A platform's own build if there is one, and else its bundles.
    pub fn baseline(&self, run: &Run) -> Result<Side> {
        let mut recorded = self.platforms.recorded.iter();
        match recorded.find(|it| it.name == run.platform) {
            Some(recorded) if self.adapter(run).is_err() => {
                Ok(Side::bundle(recorded, &self.limits))
            }
            _ => self.adapter(run).map(Side::plain),
        }
    }

    /// The other sides of a comparison, for cases that its baseline has played. A mode may take many
    /// runs or none, and a platform may be both built here and recorded elsewhere.
    pub fn sides(
        &self,
        comparison: &Comparison,
        played: &[Played],
        effort: Effort,
    ) -> Result<Vec<Side>> {
        let Comparison {
            baseline, other, ..
        } = comparison;
        let adapter = match (other.mode, &other.revision) {
            (Mode::Session, _) => {
                let witnesses = played[0].case.scenario.witnesses.iter();
                return Ok(witnesses
                    .filter(|it| it.run() == *other)
                    .map(|it| Side::session(it, &self.limits))
                    .collect());
            }
            (Mode::Golden, _) => return Ok(Vec::new()),
            (Mode::Plain, Some(_)) => {
                return Ok(Vec::from_iter(
                    self.base(other).and_then(|it| it.side.clone()),
                ));
            }
            (Mode::Plain, None) => {
                let built = self
                    .adapter(other)
                    .ok()
                    .filter(|_| other != baseline)
                    .map(Side::plain);
                let recorded = self.platforms.recorded.iter().filter(|recorded| {
                    recorded.name == other.platform
                        && played.iter().all(|it| recorded.has(&it.case))
                });
                return Ok(built
                    .into_iter()
                    .chain(recorded.map(|it| Side::bundle(it, &self.limits)))
                    .collect());
            }
            (Mode::Environment, _) => {
                return self.environment(self.adapter(other)?, played, effort);
            }
            (Mode::LineEndings, _) => return self.line_endings(self.adapter(other)?, played),
            (Mode::Leftovers, _) => return self.leftovers(self.adapter(other)?, played, effort),
            (Mode::Resumed, _) => {
                let saver = Run {
                    platform: other.saved_on.as_ref().unwrap_or(&other.platform).clone(),
                    revision: other.saved_by.clone().or(other.revision.clone()),
                    ..other.clone()
                };
                let spec = Mode::Resumed.by(Change::Resume(Arc::clone(self.adapter(&saver)?)));
                return Ok(vec![Side::live(self.adapter(other)?, spec)]);
            }
            _ => Arc::clone(self.adapter(other)?),
        };
        let specs = tries::of(other.mode, played, &self.neighbours, effort);
        Ok(specs
            .into_iter()
            .map(|spec| Side::live(&adapter, spec))
            .collect())
    }

    /// The old revision that a run names, if any.
    pub(super) fn base(&self, run: &Run) -> Option<&Base> {
        let label = run.revision.as_ref()?;
        self.bases.iter().find(|base| base.revision.label == *label)
    }

    pub(super) fn adapter(&self, run: &Run) -> Result<&Arc<Adapter>> {
        let found = match &run.revision {
            Some(_) => self
                .base(run)
                .and_then(|base| base.side.as_ref()?.adapter()),
            None => self
                .platforms
                .built
                .iter()
                .find(|it| it.engine.platform == run.platform),
        };
        found.ok_or_else(|| Error::Unable(format!("{run} has not been built")))
    }
}
