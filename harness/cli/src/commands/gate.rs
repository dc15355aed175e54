//! `cargo driftless gate`.

use std::path::PathBuf;
use std::time::Duration;

use driftless_core::check::Checker;
use driftless_core::error::Result;
use driftless_core::plan;
use driftless_core::plan::comparison::{Comparison, Portion, Reason, Subject};
use driftless_core::project::generated;
use driftless_core::project::git::Repository;
use driftless_core::project::selection::Selection;
use driftless_core::run::bundle::Bundles;
use driftless_core::verdict::results::Results;

use super::Invocation;
use super::options::{self, PlayArgs};
use crate::release::{Acceptance, Accepted, Gate, Lineage, Record, Review, Unreleased, renamed};
use crate::search::{Budget, Guidance, Search, Seeding};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Take this revision for the previous release [default: the nearest release tag]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Pass if no release has the harness yet, and all else conforms
    #[arg(long)]
    allow_unreleased: bool,
    /// How many generated cases of each simulation every side must play [default: 1000, or as many as there is time for]
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    cases: Option<u64>,
    /// Search for no longer than this, shared among the simulations [default: 30s, and up to 5m for --cases]
    #[arg(long, value_parser = options::duration)]
    time: Option<Duration>,
    /// Makes the same cases again [default: from the commit]
    #[arg(long)]
    seed: Option<u64>,
    /// Let unproven changes pass, by writing them to golden/unreached.toml [default: all]
    #[arg(long, value_name = "ID", num_args = 0..)]
    accept_unreached: Option<Vec<String>>,
    /// Why they may pass, for whoever reviews that file
    #[arg(long, value_name = "TEXT", requires = "accept_unreached")]
    reason: Option<String>,
    /// Runs of platforms that cannot run here: a file that `record` wrote, or a folder of them
    #[arg(long = "bundle", value_name = "BUNDLE", num_args = 1..)]
    bundles: Vec<PathBuf>,
    /// Play the long scenarios on every platform, not only on host
    #[arg(long)]
    long: bool,
    #[command(flatten)]
    play: PlayArgs,
}

const CASES: u64 = 1000;
const EXPLORING: Duration = Duration::from_secs(30);
const MOST_TIME: Duration = Duration::from_secs(300);
/// For the runs with probes, which end as soon as they have shown what they can.
const PROBING: Duration = Duration::from_secs(120);
const SEARCHED: &str =
    "an earlier gate has searched this code; to search on, give another --seed or --time";
const ELSEWHERE: &str = "pass what `cargo driftless record` wrote there with --bundle, \
                         or choose the platforms to gate with --platform";

impl Args {
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<Results> {
        let (workspace, history) = (&invocation.workspace, &invocation.history);
        let (root, options) = (&workspace.root, self.play.options());
        let selection = Selection {
            long: true,
            ..Selection::load(root, &[])?
        };
        let accepted = Accepted::read(root)?;
        let unreleased = match self.allow_unreleased {
            true => Unreleased::Allow,
            false => Unreleased::Refuse,
        };
        let lineage = Lineage::find(history, self.base.as_deref(), unreleased)?;
        let repository = history.repository()?;
        let bundles = (!self.bundles.is_empty())
            .then(|| Bundles::open(&self.bundles, workspace, Some(repository)))
            .transpose()?;

        let mut checker = invocation.build(&options, &selection)?;
        let mut cases = Vec::new();
        if let Some(bundles) = &bundles {
            checker.platforms.add_recorded(&bundles.platforms);
            cases = generated::cases(root, &bundles.manifest().generated, checker.offers())?;
        }
        checker.platforms.require_elsewhere(ELSEWHERE);
        let candidates = lineage.candidates(checker.offers());
        let gate = Gate::open(&mut checker, candidates)?;

        let (scenarios, left_out) = selection.playable(root, checker.offers());
        let planner = checker.platforms.planner(options.self_checks());
        let generated = Subject::listed(&cases, Portion::Whole);
        let plan = gate.plan(&planner, &scenarios, &generated, self.long);
        let mut results = lineage.results.and(left_out).and(checker.carry_out(&plan)?);
        if let Some(bundles) = &bundles {
            results = bundles.with_self_checks(results, &[]);
        }

        let plan = gate.search_plan(&planner, &results.findings);
        if let Some(base) = gate.base(&checker, &plan) {
            let review = Review::open(&checker, base, &plan, &accepted)?;
            // Nothing shows that `base` was ever gated against the other releases.
            let mut releases = plan.iter().filter_map(|it| it.other.revision.as_deref());
            let is_settled =
                review.is_empty() && self.cases.is_none() && releases.all(|it| it == review.label);
            results = self.review(
                &checker,
                &review,
                (!is_settled).then_some(&plan),
                &accepted,
                results,
            )?;
        }
        let results = renamed::recognise(&checker, results)?;
        let results = checker.with_unused_accepts(results, &options)?;
        Ok(gate.finish(results.and(selection.golden_gaps(root, checker.offers())?)))
    }

    /// Searches as `plan` says, unless an earlier gate has, and adds how each change stands.
    fn review(
        &self,
        checker: &Checker<'_>,
        review: &Review<'_>,
        plan: Option<&Vec<Comparison>>,
        accepted: &Accepted,
        mut results: Results,
    ) -> Result<Results> {
        let acceptance = self.accept_unreached.clone().map(|ids| Acceptance {
            ids,
            reason: self.reason.clone(),
        });
        let Some(plan) = plan else {
            let note = Results::note(format!(
                "nothing that is compiled or read has changed since {}, so there was no search",
                review.label
            ));
            return Ok(results.and(note).and(review.results(
                &[],
                accepted,
                acceptance.as_ref(),
            )?));
        };
        let record = Record::of(checker, review, plan, &(self.cases, self.time, self.seed));
        let (standings, note) = match record.read() {
            Some(shown) => {
                results.notes.push(SEARCHED.to_owned());
                shown
            }
            None => {
                let guidance = review.guidance()?;
                let search = self.search(checker, &guidance, checker.history.repository()?)?;
                let (searched, explored) = search.carry_out(plan);
                let is_cut_short = |it: &Comparison| {
                    matches!(
                        it.reason(),
                        Some(Reason::Failed(_) | Reason::Blocked(_) | Reason::Unfinished)
                    )
                };
                let is_whole = !searched.comparisons.iter().any(is_cut_short);
                results = results.and(searched);
                // A search that stopped early says nothing of what it could have reached.
                if !results.findings.is_empty() || explored.len() < plan::by_subject(plan).count() {
                    return Ok(results);
                }
                let time = self.time.unwrap_or_default().max(PROBING);
                let shown = review.judge(&results.comparisons, &explored, time)?;
                if is_whole
                    && results.errors.is_empty()
                    && results.refusals.is_empty()
                    && !review.is_empty()
                {
                    record.write(&shown)?;
                }
                shown
            }
        };
        results.notes.extend(note);
        Ok(results.and(review.results(&standings, accepted, acceptance.as_ref())?))
    }

    fn search<'a>(
        &self,
        checker: &'a Checker<'a>,
        guidance: &'a Guidance,
        repository: &Repository,
    ) -> Result<Search<'a>> {
        let from_commit = repository
            .find("HEAD")?
            .and_then(|head| u64::from_str_radix(&head.commit[..8], 16).ok());
        Ok(Search {
            checker,
            guidance,
            budget: Budget::Compare {
                cases: self.cases.unwrap_or(CASES),
                at_least: self.cases.unwrap_or(1),
                exploring: self.time.unwrap_or(EXPLORING),
                time: self.time.unwrap_or(MOST_TIME),
            },
            seeding: Seeding::new(self.seed, from_commit.unwrap_or(0)),
            folder: checker.limits.scratch.join("found"),
        })
    }
}
