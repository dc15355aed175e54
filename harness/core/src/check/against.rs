//! The revision that `--against` names.

use super::{Base, Checker};
use crate::error::{Error, Result};
use crate::plan::OldRevision;
use crate::plan::comparison::Subject;
use crate::project::git::Revision;
use crate::run::Side;
use crate::verdict::results::Results;

impl Checker<'_> {
    /// Builds the revision, if there is one, so that these subjects can be compared with it. It
    /// must have the simulation of at least one.
    pub fn add_revision(
        &mut self,
        revision: Option<Revision>,
        subjects: &[Subject],
    ) -> Result<(Vec<OldRevision>, Results)> {
        let Some(revision) = revision else {
            return Ok(Default::default());
        };
        let (old, label) = (self.revisions.adapter(&revision)?, &revision.label);
        let is_wanted = |name: &String| {
            subjects
                .iter()
                .any(|subject| subject.simulation() == Some(name))
        };
        let wanted = self
            .offers()
            .iter()
            .map(|offer| offer.name.clone())
            .filter(is_wanted);
        let (shared, new): (Vec<_>, Vec<_>) = wanted.partition(|name| old.offer(name).is_some());
        if shared.is_empty() && !new.is_empty() {
            return Err(Error::Unable(format!(
                "{label} has none of the simulations to compare"
            )));
        }
        let mut notes = Vec::from_iter(
            new.iter()
                .map(|name| format!("{name} is new since {label}, so it is not compared with it")),
        );
        if self.history.repository()?.is_checked_out(&revision)? {
            notes.push(format!(
                "{label} is checked out with no tracked file changed, so it was compared with itself"
            ));
        }
        let planned = OldRevision::new(label, shared);
        self.bases.push(Base {
            side: Some(Side::plain(&old)),
            revision,
            goldens: Vec::new(),
        });
        Ok((
            vec![planned],
            Results {
                notes,
                ..Results::default()
            },
        ))
    }
}
