//! Comparing a scenario with a golden, the working tree's or a release's. This is the only place
//! that does.

use std::sync::Arc;

use driftless::protocol::ENCODING;

use super::Checker;
use super::batch::Batch;
use crate::compare::{self, Divergence, How, Record};
use crate::error::{Error, Result};
use crate::faults::{self, Context};
use crate::model::finding::{Field, Finding};
use crate::model::golden::Golden;
use crate::model::mode::Mode;
use crate::model::run::{End, Ended, Run};
use crate::model::scenario::Scenario;
use crate::passes::tally::Tally;
use crate::plan::comparison::{Conclusion, GapKind, Reason};
use crate::program::PROGRAM;
use crate::project::git::Revision;
use crate::project::goldens;
use crate::run::{self, Side};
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
    Layout,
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
        rules.is_ok_and(|rules| !matches!(self.golden(scenario, name, rules), Err(Reason::Gap(_))))
    }

    /// The golden that `name` stands for, or why there is none to compare with.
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
        match found {
            Some(golden) if fits(&golden) => Ok(golden),
            Some(_) => Err(gap(
                GapKind::StaleGolden,
                scenario,
                "was edited after its golden was written",
            )),
            None => Err(gap(
                GapKind::NoGolden,
                scenario,
                &format!("has no golden for rules {rules}"),
            )),
        }
    }

    fn compare_golden(&self, check: &GoldenCheck<'_>) -> Result<(Conclusion, Vec<Finding>)> {
        let unfinished = (Conclusion::NotRun(Reason::Unfinished), Vec::new());
        // A baseline that does not repeat has a finding already, and matches a golden only by luck.
        let repeats = check.batch.faults().all(|fault| fault.baseline_repeats);
        let Some(record) =
            record(check.scenario, check.batch, check.golden.rules).filter(|_| repeats)
        else {
            return Ok(unfinished);
        };
        let findings = match compare::runs(&record, run::golden::events(&check.golden), u64::MAX)? {
            None => return Ok((Conclusion::Same, Vec::new())),
            Some(Divergence {
                tick,
                how: How::Checkpoints { earliest },
            }) => match self.replay_in_history(check)? {
                Replayed::Behaviour(findings) => findings,
                Replayed::Unexplained(why) => vec![check.by_checkpoints((earliest, tick), why)],
                Replayed::Layout if check.name.revision.is_some() => {
                    return Ok((Conclusion::Same, Vec::new()));
                }
                Replayed::Layout => {
                    let reason = gap(
                        GapKind::StaleGolden,
                        check.scenario,
                        "changed only in layout since its golden",
                    );
                    return Ok((Conclusion::NotRun(reason), Vec::new()));
                }
            },
            Some(_) => Vec::from_iter(check.newly_rejected()),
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
        let alone = Batch::play_scenario(&old, &[], scenario, &self.limits)?;
        let reproduces = match record(scenario, &alone, golden.rules) {
            Some(record) => {
                compare::runs(&record, run::golden::events(golden), u64::MAX)?.is_none()
            }
            None => false,
        };
        if !reproduces {
            return Ok(Replayed::Unexplained("plays it differently too".into()));
        }
        let beside = Batch::play_scenario(context.baseline, &[old], scenario, &self.limits)?;
        let findings = beside.findings(self.diagnose, *context)?;
        let is_layout =
            |tally: &Tally| tally.changed_layout && tally.conclusion("") == Conclusion::Same;
        Ok(match findings.is_empty() {
            false => Replayed::Behaviour(findings),
            true if beside.tallies.iter().any(is_layout) => Replayed::Layout,
            true => Replayed::Unexplained("shows no difference".into()),
        })
    }
}

fn gap(kind: GapKind, scenario: &Scenario, what: &str) -> Reason {
    let flag = if scenario.long { " with --long" } else { "" };
    Reason::gap(
        kind,
        format!("{} {what}; run `{PROGRAM} bless`{flag}", scenario.title()),
    )
}

/// A whole scenario as one run, as its golden has it. There is none if a failure cut it short.
fn record(scenario: &Scenario, batch: &Batch, rules: u32) -> Option<Record> {
    let summary = batch.golden(scenario, rules).map(|golden| golden.summary);
    let complete = Ended {
        tick: scenario.script.ticks,
        end: End::Complete,
    };
    let ended = match summary {
        Some(_) => complete,
        None => batch.first_rejection()?.1.clone(),
    };
    Some(Record {
        trajectory: None,
        summary,
        ended,
    })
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
