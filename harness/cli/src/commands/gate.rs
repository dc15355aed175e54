//! `cargo driftless gate`.

use std::path::PathBuf;
use std::sync::Arc;

use super::compare::compare_generated;
use super::options::LabArgs;
use crate::check::golden;
use crate::error::{Error, Result};
use crate::os::progress::Progress;
use crate::plan::{Extras, Lab, Selection};
use crate::project::git::Revision;
use crate::project::workspace::Workspace;
use crate::release;
use crate::release::Gate;
use crate::report::outcome::{GapKind, Outcome};
use crate::run::bundle::Bundles;
use crate::run::revisions::Revisions;
use crate::run::{Side, bundle};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The revision to keep faith with [default: the latest earlier release tag]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Pass if no release has the harness yet, and all else conforms
    #[arg(long)]
    allow_unreleased: bool,
    /// How many generated cases of each simulation both revisions must play
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u64).range(1000..))]
    cases: u64,
    /// Makes the same cases again [default: from the commit]
    #[arg(long)]
    seed: Option<u64>,
    /// Runs of platforms that cannot run here: a file that `record` wrote, or a folder of them
    #[arg(long = "bundle", value_name = "BUNDLE", num_args = 1..)]
    bundles: Vec<PathBuf>,
    /// Play the long scenarios on every platform, not only on host
    #[arg(long)]
    long: bool,
    #[command(flatten)]
    lab: LabArgs,
}

impl Args {
    pub(super) fn run(
        &self,
        workspace: &Arc<Workspace>,
        progress: &dyn Progress,
        outcome: &mut Outcome,
    ) -> Result<()> {
        outcome.strict = true;
        let root = &workspace.root;
        let selection = Selection {
            long: true,
            ..Selection::load(root, &[])?
        };
        let revisions = Revisions::new(workspace);
        let (repository, bases) = (revisions.repository()?, self.bases(&revisions, outcome)?);
        let bundles = (!self.bundles.is_empty())
            .then(|| Bundles::open(&self.bundles, workspace, Some(repository)))
            .transpose()?;
        let lab = Lab::open(workspace, &self.lab.options(), progress, outcome)?;
        let playable = selection.playable(root, lab.offers(), outcome);

        let recorded = bundles.iter().flat_map(|bundles| &bundles.platforms);
        let extras = Extras {
            sides: recorded.map(|each| each.side()).collect(),
            neighbours: selection.pinned.clone(),
        };
        let (long, everyday): (Vec<_>, Vec<_>) = playable
            .iter()
            .cloned()
            .partition(|each| each.long && !self.long);
        let mut studies = lab.study(&everyday, &extras)?;
        studies.extend(lab.alone().study(&long, &extras)?);
        lab.report(&studies, outcome)?;
        if let Some(bundles) = &bundles {
            let baseline = Side::plain(&lab.baseline);
            let generated = bundle::generated(root, &bundles.manifest().generated, lab.offers())?;
            for recorded in &bundles.platforms {
                recorded.report(&everyday, &generated, outcome);
                let lacks = format!("{} lacks ", recorded.name);
                outcome.gaps.retain(|gap| {
                    gap.kind != GapKind::MissingPlatform || !gap.message.starts_with(&lacks)
                });
                for study in &studies {
                    outcome.add_findings(
                        recorded.long_findings(
                            study,
                            lab.context(&baseline, study.scenario.simulation()),
                        ),
                    );
                }
            }
            for cases in generated.chunk_by(|a, b| a.script.simulation == b.script.simulation) {
                compare_generated(
                    cases,
                    &extras.sides,
                    lab.context(&baseline, &cases[0].script.simulation),
                    outcome,
                )?;
            }
            bundles.add_findings(outcome);
        }

        let from_commit = repository
            .find("HEAD")?
            .and_then(|head| u64::from_str_radix(&head.commit[..8], 16).ok());
        let seed = self.seed.or(from_commit).unwrap_or(0);
        let gate = Gate {
            lab: &lab,
            revisions: &revisions,
            pinned: &selection.pinned,
            playable: &playable,
            cases: self.cases,
            seed,
        };
        bases
            .iter()
            .try_for_each(|base| gate.against(base, outcome))?;
        golden::check(&lab, &studies, &revisions, outcome)?;
        golden::report_unused(root, lab.offers(), &selection, outcome)
    }

    fn bases(&self, revisions: &Revisions, outcome: &mut Outcome) -> Result<Vec<Revision>> {
        if let Some(base) = revisions.resolve(self.base.as_deref())? {
            return Ok(vec![base]);
        }
        let mut bases = Vec::new();
        for base in release::bases(revisions)? {
            bases.extend(revisions.has_harness(&base)?.then_some(base));
        }
        let why = match revisions.releases()?.first() {
            _ if !bases.is_empty() => return Ok(bases),
            _ if revisions.repository()?.is_shallow => {
                return Err(Error::Unable(
                    "this shallow clone has no earlier release; run `git fetch --unshallow --tags`"
                        .to_owned(),
                ));
            }
            Some(latest) if !revisions.has_harness(latest)? => {
                format!(
                    "the latest release, {}, is from before the harness was added",
                    latest.label
                )
            }
            _ => "there is no earlier release tag, such as v1.0.0".to_owned(),
        };
        if !self.allow_unreleased {
            let way =
                "name a base with --base REV, or pass --allow-unreleased and tag this as the first";
            return Err(Error::Unable(format!("{why}; {way}")));
        }
        outcome.note(format!("{why}, so no revision was compared"));
        Ok(bases)
    }
}
