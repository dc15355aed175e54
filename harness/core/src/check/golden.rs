//! Comparing a scenario with a golden, the working tree's or a release's. This is the only place
//! that does.

use std::sync::Arc;

use driftless::protocol::ENCODING;

use super::Checker;
use super::batch::Batch;
use crate::compare::{self, Agreement, Divergence, How, Match};
use crate::error::{Error, Result};
use crate::faults::{self, Context};
use crate::model::finding::{Field, Finding};
use crate::model::golden::Golden;
use crate::model::mode::Mode;
use crate::model::run::{End, Ended, Run};
use crate::model::scenario::{self, Scenario};
use crate::os::files;
use crate::passes::tally::Tally;
use crate::plan::comparison::{Conclusion, GapKind, Reason};
use crate::program::PROGRAM;
use crate::project::git::Revision;
use crate::project::goldens;
use crate::run::Side;
use crate::verdict::results::Results;

/// A scenario that the baseline has played, and a golden that it must match.
struct GoldenCheck<'a> {
    scenario: &'a Arc<Scenario>,
    batch: &'a Batch,
    golden: Golden,
    /// What reports call the golden.
    name: &'a Run,
    context: Context<'a>,
}

/// What a revision that reproduces the golden shows, when it plays beside the baseline.
enum Replayed {
    /// Every field that it has still has the same values.
    Layout(Agreement),
    Behaviour(Vec<Finding>),
    /// No revision reproduces the golden, for this reason.
    Unexplained(String),
}

impl Checker<'_> {
    /// Ends the pending comparisons with goldens in `results`, which are those of one scenario.
    pub(super) fn compare_goldens(
        &self,
        scenario: &Arc<Scenario>,
        batch: &Batch,
        mut results: Results,
    ) -> Result<Results> {
        let mut comparisons = std::mem::take(&mut results.comparisons);
        for comparison in comparisons
            .iter_mut()
            .filter(|it| it.is_pending() && it.other.mode == Mode::Golden)
        {
            let baseline = self.baseline(&comparison.baseline)?;
            let context = self.context(&baseline, scenario.simulation());
            let name = &comparison.other;
            let (conclusion, findings) = match self.golden(scenario, name, context.rules) {
                Ok(golden) if golden.scenario != scenario.hash() => {
                    self.compare_stale(scenario, golden, name, context)?
                }
                Ok(golden) => self.compare_golden(&GoldenCheck {
                    scenario,
                    batch,
                    golden,
                    name,
                    context,
                })?,
                Err(reason) => (Conclusion::NotRun(reason), Vec::new()),
            };
            tracing::debug!(subject = scenario.title(), other = %name, ?conclusion, "compared");
            for finding in findings {
                results.add_finding(finding);
            }
            comparison.conclusion = conclusion;
        }
        Ok(Results {
            comparisons,
            ..results
        })
    }

    /// Whether there is a golden to compare with. A damaged one counts, so that it is reported.
    pub fn has_golden(&self, scenario: &Scenario, name: &Run) -> bool {
        let rules = |side: Side| self.context(&side, scenario.simulation()).rules;
        let rules = self.baseline(&name.in_mode(Mode::Plain)).map(rules);
        rules.is_ok_and(|rules| match self.golden(scenario, name, rules) {
            Ok(golden) => golden.scenario == scenario.hash(),
            Err(reason) => !matches!(reason, Reason::Gap(_)),
        })
    }

    /// The golden that `name` stands for, or why there is none. The working tree's may be stale.
    fn golden(&self, scenario: &Scenario, name: &Run, rules: u32) -> Result<Golden, Reason> {
        let hash = scenario.hash();
        let fits = |golden: &Golden| {
            (&golden.scenario, golden.rules, golden.encoding) == (&hash, rules, ENCODING)
        };
        let found = match self.base(name) {
            Some(base) => base.goldens.iter().find(|golden| fits(golden)).cloned(),
            None => Golden::read(&self.workspace.root, &goldens::file(&scenario.name, rules))
                .map_err(Reason::Blocked)?,
        };
        let missing = || {
            gap(
                GapKind::NoGolden,
                scenario,
                &format!("has no golden for rules {rules}"),
            )
        };
        found
            .filter(|it| (it.rules, it.encoding) == (rules, ENCODING))
            .ok_or_else(missing)
    }

    /// The rules may have changed along with the scenario, so it is played as it was when blessed.
    fn compare_stale(
        &self,
        edited: &Scenario,
        golden: Golden,
        name: &Run,
        context: Context<'_>,
    ) -> Result<(Conclusion, Vec<Finding>)> {
        let what = "was edited after its golden was written";
        let mut conclusion = Conclusion::NotRun(Reason::Blocked(Error::Unable(format!(
            "{} {what}, and cannot be played as it was, so a change of the rules would not show; {}",
            edited.title(),
            bless(edited)
        ))));
        let Some(scenario) = self
            .as_blessed(edited, &golden)
            .filter(|_| context.baseline.adapter().is_some())
        else {
            return Ok((conclusion, Vec::new()));
        };
        let batch = &Batch::play_scenario(context.baseline, &[], &scenario)?;
        // The edit may well be for an input that the engine no longer takes.
        if batch.golden(&scenario, golden.rules).is_some() {
            let scenario = &scenario;
            match self.compare_golden(&GoldenCheck {
                scenario,
                batch,
                golden,
                name,
                context,
            })? {
                diverged @ (Conclusion::Diverged { .. }, _) => return Ok(diverged),
                (Conclusion::Same(_) | Conclusion::NotRun(Reason::Gap(_)), _) => {
                    conclusion = Conclusion::NotRun(gap(GapKind::StaleGolden, edited, what));
                }
                _ => {}
            }
        }
        Ok((conclusion, Vec::new()))
    }

    /// The version of a scenario that has this golden, if git holds it.
    fn as_blessed(&self, edited: &Scenario, golden: &Golden) -> Option<Arc<Scenario>> {
        let file = files::relative(edited.path()?, &self.workspace.root);
        let repository = self.history.repository().ok()?;
        let writers = self
            .history
            .writers(&goldens::file(&edited.name, golden.rules));
        let texts = writers
            .ok()?
            .into_iter()
            .flat_map(|it| repository.read_all(&it, &file));
        let mut versions = texts.flatten().flat_map(|(_, text)| scenario::parse(&text));
        Some(Arc::new(Scenario {
            name: edited.name.clone(),
            ..versions.find(|it| it.hash() == golden.scenario)?
        }))
    }

    fn compare_golden(&self, check: &GoldenCheck<'_>) -> Result<(Conclusion, Vec<Finding>)> {
        let unfinished = (Conclusion::NotRun(Reason::Unfinished), Vec::new());
        // A baseline that does not repeat has a finding already, and matches a golden only by luck.
        let repeats = check.batch.faults().all(|fault| fault.baseline_repeats);
        if !repeats {
            return Ok(unfinished);
        }
        let findings = match check.batch.beside_golden(check.scenario, &check.golden)? {
            Match::Same(agreement) => return Ok((Conclusion::Same(agreement), Vec::new())),
            Match::Diverged(Divergence {
                tick,
                how: How::Checkpoints { earliest },
            }) => match self.replay_in_history(check)? {
                Replayed::Behaviour(findings) => findings,
                Replayed::Unexplained(why) => vec![check.by_checkpoints((earliest, tick), why)],
                Replayed::Layout(agreement) if check.name.revision.is_some() => {
                    return Ok((Conclusion::Same(agreement), Vec::new()));
                }
                Replayed::Layout(_) => {
                    let what = "changed only in layout since its golden";
                    let reason = gap(GapKind::StaleGolden, check.scenario, what);
                    return Ok((Conclusion::NotRun(reason), Vec::new()));
                }
            },
            _ => Vec::from_iter(check.newly_rejected()),
        };
        Ok(match findings.iter().map(|finding| finding.tick).min() {
            Some(tick) => (Conclusion::Diverged { tick }, findings),
            None => unfinished,
        })
    }

    /// A golden has no states, so the fields come from a revision that reproduces it.
    fn replay_in_history(&self, check: &GoldenCheck<'_>) -> Result<Replayed> {
        let baseline = check.context.baseline;
        if baseline.adapter().is_none() {
            return Ok(Replayed::Unexplained(
                "no bundle has the golden's run; `check` finds them".into(),
            ));
        } else if let Some(label) = baseline.revision() {
            return Ok(Replayed::Unexplained(format!(
                "{label} no longer plays as it did when it was blessed"
            )));
        }
        let mut reasons = Vec::new();
        let candidates = self.candidates(check).unwrap_or_else(|error| {
            reasons.push(error.to_string());
            Vec::new()
        });
        for revision in candidates {
            reasons.push(match self.replay_on(&revision, check) {
                Ok(Replayed::Unexplained(why)) => format!("{} {why}", revision.label),
                Err(Error::Input(_) | Error::Unable(_)) => {
                    format!("{} cannot be built", revision.label)
                }
                answer => return answer,
            });
        }
        if reasons.is_empty() {
            reasons.push(self.history.why_no_writer().to_owned());
        }
        Ok(Replayed::Unexplained(format!(
            "no revision at hand reproduces the golden: {}",
            reasons.join("; ")
        )))
    }

    /// The revisions that may reproduce the golden, those that are built already first. For a
    /// release's golden, only that release.
    fn candidates(&self, check: &GoldenCheck<'_>) -> Result<Vec<Revision>> {
        if let Some(base) = self.base(check.name) {
            return Ok(vec![base.revision.clone()]);
        }
        let built = self.bases.iter().filter(|base| base.side.is_some());
        let mut all: Vec<_> = built.map(|base| base.revision.clone()).collect();
        for writer in self
            .history
            .writers(&goldens::file(&check.scenario.name, check.golden.rules))?
        {
            if all.iter().all(|other| other.commit != writer.commit) {
                all.push(writer);
            }
        }
        Ok(all)
    }

    fn replay_on(&self, revision: &Revision, check: &GoldenCheck<'_>) -> Result<Replayed> {
        let GoldenCheck {
            scenario,
            golden,
            context,
            ..
        } = check;
        let old = Side::plain(&self.revisions.adapter(revision)?);
        let alone = Batch::play_scenario(&old, &[], scenario)?;
        if !alone.beside_golden(scenario, golden)?.is_alike() {
            return Ok(Replayed::Unexplained("plays it differently too".into()));
        }
        let beside = Batch::play_scenario(context.baseline, &[old], scenario)?;
        let findings = beside.findings(self.diagnose, *context)?;
        let layout = |tally: &Tally| match tally.conclusion("") {
            Conclusion::Same(agreement) if tally.changed_layout => Some(agreement),
            _ => None,
        };
        Ok(match beside.tallies.iter().find_map(layout) {
            _ if !findings.is_empty() => Replayed::Behaviour(findings),
            Some(agreement) => Replayed::Layout(agreement),
            None => Replayed::Unexplained("shows no difference".into()),
        })
    }
}

fn gap(kind: GapKind, scenario: &Scenario, what: &str) -> Reason {
    Reason::gap(
        kind,
        format!("{} {what}; {}", scenario.title(), bless(scenario)),
    )
}

fn bless(scenario: &Scenario) -> String {
    let flag = if scenario.long { " with --long" } else { "" };
    format!("run `{PROGRAM} bless`{flag}")
}

impl GoldenCheck<'_> {
    fn finding(&self, member: usize, tick: u64) -> Finding {
        let case = self.scenario.cases().nth(member).expect("a member");
        let runs = vec![self.context.baseline.run()];
        Finding {
            baseline: Some(self.name.clone()),
            ..faults::bare_finding(&case, tick, runs, self.context)
        }
    }

    /// The scenario played once, so rejecting it now is drift, and not only bad input. If some
    /// other run accepts it, that has its own finding.
    fn newly_rejected(&self) -> Option<Finding> {
        let (
            member,
            Ended {
                tick,
                end: End::Rejected(_, message),
            },
        ) = self.batch.first_rejection()?
        else {
            return None;
        };
        let help =
            "if the change is meant, edit the scenario; if these rules are released, raise RULES";
        self.batch.suspects.is_empty().then(|| Finding {
            fields: vec![Field::rejection(
                "accepted".to_owned(),
                format!("rejected ({message})"),
            )],
            help: Some(help.to_owned()),
            ..self.finding(member, *tick)
        })
    }

    /// A finding with no fields: an interval of ticks, or the members of a sweep.
    fn by_checkpoints(&self, (earliest, tick): (u64, u64), why: String) -> Finding {
        let mut finding = self.finding(0, tick);
        if let Some(actual) = self
            .batch
            .golden(self.scenario, self.golden.rules)
            .filter(|it| !it.members.is_empty())
        {
            let members = compare::members(&self.golden, &actual);
            finding = self.finding(members.first().copied().unwrap_or(0), actual.ticks);
            finding.member = finding.member.filter(|_| !members.is_empty());
            finding.evidence.push(format!(
                "{} of {} members differ",
                members.len().max(1),
                actual.members.len()
            ));
        }
        finding
            .evidence
            .push(format!("there are no fields, since {why}"));
        Finding {
            earliest_tick: Some(earliest),
            help: Some(format!(
                "if the change is meant, run `{PROGRAM} bless`; if these rules are released, raise RULES first"
            )),
            repro: PROGRAM.line(["check", &finding.scenario]),
            ..finding
        }
    }
}
