//! Plans that are carried out on scripted engines, from the scenario to the exit code.

mod accepts;
mod bundles;
mod goldens;
mod soundness;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::{Checker, Options, Platforms, Recorder};
use crate::error::Result;
use crate::faults::{self, Diagnose};
use crate::language::{Settings, Workspace};
use crate::model::mode::Mode;
use crate::model::scenario::{Origin, Scenario, parse};
use crate::os::files;
use crate::plan::comparison::Subject;
use crate::plan::{Planner, SelfChecks};
use crate::progress::Quiet;
use crate::project::history::History;
use crate::project::selection::{Selection, Shard};
use crate::project::{self, identity};
use crate::run::bundle::{self, Bundles, Manifest, Writer};
use crate::run::scripted::{Effect, Flaw, Scripted};
use crate::verdict::results::Results;
use crate::verdict::scope::Scope;
use crate::verdict::{self, Exit, Gaps, Task};

const TICKS: u64 = 12;

const BARE: Diagnose = |fault, played, context| {
    Ok(faults::bare_finding(
        &played.case,
        fault.tick,
        fault.runs(),
        context,
    ))
};

/// A workspace in a temporary folder. Each method is a command.
struct Lab {
    folder: TempDir,
    engine: Scripted,
    settings: Settings,
    scenarios: Vec<Arc<Scenario>>,
    modes: Vec<Mode>,
}

/// A flaw on one platform, in every mode and scenario.
fn on(platform: &'static str, tick: u64, effect: Effect) -> Flaw {
    Flaw {
        platform: Some(platform),
        ..everywhere(tick, effect)
    }
}

fn in_mode(mode: Mode, tick: u64, effect: Effect) -> Flaw {
    Flaw {
        mode: Some(mode),
        ..everywhere(tick, effect)
    }
}

fn everywhere(tick: u64, effect: Effect) -> Flaw {
    Flaw {
        platform: None,
        mode: None,
        seed: None,
        tick,
        effect,
    }
}

fn scenario(seed: u64) -> Scenario {
    let text = format!(r#"{{ "simulation": "game", "seed": {seed}, "ticks": {TICKS} }}"#);
    Scenario {
        name: format!("s{seed}"),
        origin: Origin::Pinned(format!("s{seed}.json").into()),
        ..parse(&text).unwrap()
    }
}

fn exit(results: &Results, gaps: Gaps) -> Exit {
    let verdict = verdict::verdict(results, Task::Compare, gaps);
    verdict::exit(verdict, &verdict::errors(results, Task::Compare))
}

/// The exit code outside CI, with every message.
fn summary(results: &Results) -> (Exit, String) {
    let errors = verdict::errors(results, Task::Compare);
    let lines = (results.findings.iter().map(|it| it.headline()))
        .chain(errors.iter().map(ToString::to_string))
        .chain(verdict::gaps(results).into_iter().map(|it| it.message))
        .chain(verdict::notes(results));
    (
        exit(results, Gaps::AreListed),
        Vec::from_iter(lines).join("\n"),
    )
}

#[track_caller]
fn assert_ends(results: &Results, exit: Exit, words: &str) {
    let (actual, text) = summary(results);
    assert!(
        actual == exit && text.contains(words),
        "{actual:?}:\n{text}"
    );
}

impl Lab {
    /// With the scenarios `s1` and `s2`.
    fn new(platforms: &[&str], flaws: impl Into<Vec<Flaw>>) -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            engine: Scripted {
                platforms: platforms.iter().map(ToString::to_string).collect(),
                flaws: flaws.into(),
            },
            settings: Settings::default(),
            scenarios: [1, 2].map(scenario).map(Arc::new).into(),
            modes: Vec::new(),
        }
    }

    fn options(&self) -> Options {
        Options {
            platforms: Vec::new(),
            modes: self.modes.clone(),
            timeout: Duration::from_secs(1),
            memory_mib: 1,
            diagnoses: false,
        }
    }

    fn selection(&self, shard: Option<Shard>) -> Selection {
        Selection {
            pinned: self.scenarios.clone(),
            named: Vec::new(),
            too_long: Vec::new(),
            long: false,
            shard,
        }
    }

    fn with_checker(
        &self,
        platforms: impl FnOnce(&Arc<Workspace>) -> Result<Platforms>,
        command: impl FnOnce(&Checker<'_>) -> Result<Results>,
    ) -> Results {
        let workspace = Arc::new(self.workspace());
        let (history, limits) = (History::new(&workspace), self.options().limits(&workspace));
        let results = platforms(&workspace).and_then(|platforms| {
            let mut checker = Checker::new(&workspace, &history, platforms, limits?, &Quiet, BARE);
            checker.neighbours.clone_from(&self.scenarios);
            command(&checker)
        });
        results.unwrap_or_else(Results::from)
    }

    fn workspace(&self) -> Workspace {
        Workspace {
            root: self.folder.path().join("game"),
            target_dir: self.folder.path().join("target"),
            settings: self.settings.clone(),
            manifest: "golden/settings",
            source_extensions: &[],
            language: Box::new(self.engine.clone()),
        }
    }

    fn check_with(&self, goldens: bool) -> Results {
        let options = self.options();
        let build = |it: &_| Platforms::build(it, &self.engine.platforms, &options, &Quiet);
        self.with_checker(build, |checker| {
            let (scenarios, left_out) = self
                .selection(None)
                .playable(&checker.workspace.root, checker.offers());
            let planner = Planner {
                goldens,
                ..checker.platforms.planner(options.self_checks())
            };
            let results = checker.carry_out(&planner.plan(&Subject::scenarios(&scenarios)))?;
            Ok(left_out.and(checker.with_unused_accepts(results, &options)?))
        })
    }

    fn check(&self) -> Results {
        self.check_with(false)
    }

    fn bless(&self) {
        for played in self.check().scenarios {
            let (name, golden) = (&played.scenario.name, played.golden.unwrap());
            let file = self.workspace().root.join(project::goldens::file(name, 1));
            files::write(&file, golden.snapshot(name)).unwrap();
        }
    }

    /// There is no file if it could not check.
    fn record(&self, platform: &str, shard: &str) -> Option<PathBuf> {
        let (options, shard) = (self.options(), shard.parse().ok());
        let path = self
            .folder
            .path()
            .join(format!("{}.bundle", fastrand::u64(..)));
        let build = |it: &_| Platforms::build(it, &[platform.to_owned()], &options, &Quiet);
        self.with_checker(build, |checker| {
            let (scenarios, left_out) = self
                .selection(shard)
                .playable(&checker.workspace.root, checker.offers());
            let subjects = Subject::scenarios(&scenarios);
            let plan = checker.platforms.plan_each_alone(&subjects, &options);
            let results = left_out.and(checker.carry_out(&plan)?);
            if verdict::errors(&results, Task::Record).is_empty() {
                let writer = Writer::new(&checker.limits)?;
                let recorder = Recorder { writer: &writer };
                let source = identity::listing(&checker.workspace, None)?;
                let manifest = Manifest {
                    platforms: vec![recorder.platform(&checker.platforms.built[0], &subjects)?],
                    ..Manifest::new(&source, checker.offers(), &results)
                };
                bundle::write(&path, writer, &manifest)?;
            }
            Ok(results)
        });
        path.exists().then_some(path)
    }

    fn compare(&self, files: impl IntoIterator<Item = Option<PathBuf>>) -> Results {
        let files = Vec::from_iter(files.into_iter().flatten());
        let bundles = match Bundles::open(&files, &self.workspace(), None) {
            Ok(bundles) => bundles,
            Err(error) => return error.into(),
        };
        let subjects = Subject::scenarios(&self.scenarios);
        let platforms = Platforms::of_bundles(&bundles, &self.engine.platforms, &subjects);
        if platforms.recorded.is_empty() {
            return platforms.results();
        }
        self.with_checker(
            |_| Ok(platforms),
            |checker| {
                let plan = checker.platforms.planner(SelfChecks::None).plan(&subjects);
                Ok(bundles.with_self_checks(checker.carry_out(&plan)?, &self.modes))
            },
        )
    }
}

#[test]
fn sound_platforms_conform_on_all_that_they_played() {
    let results = Lab::new(&["host", "dev"], []).check();
    assert_eq!(summary(&results), (Exit::Success, String::new()));
    let [group] = &Scope::of(&results).groups[..] else {
        panic!("not one group")
    };
    assert_eq!((group.scenarios, group.ticks), (2, 2 * TICKS));
    assert_eq!(group.platforms, ["host", "dev"]);
}

#[test]
fn each_kind_of_flaw_is_a_finding_at_its_tick() {
    for effect in [
        Effect::Drifts,
        Effect::Flickers,
        Effect::Crashes,
        Effect::Rejects,
    ] {
        let results = Lab::new(&["host", "dev"], [on("dev", 5, effect)]).check();
        assert_ends(
            &results,
            Exit::Finding,
            "game/s1 differs on dev at tick 5 of 12",
        );
    }
}

#[test]
fn a_shared_run_is_taken_apart_to_name_its_mode() {
    let results = Lab::new(&["host"], [in_mode(Mode::Heap, 7, Effect::Drifts)]).check();
    assert_ends(&results, Exit::Finding, "differs on host (heap) at tick 7");
}

#[test]
fn a_side_that_breaks_off_could_not_check() {
    let results = Lab::new(&["host", "dev"], [on("dev", TICKS, Effect::BreaksOff)]).check();
    assert_ends(&results, Exit::CouldNotCheck, "it broke off");
    assert_eq!(Scope::of(&results).groups[0].platforms, ["host"]);
}

#[test]
fn a_scenario_that_every_side_rejects_is_bad_input() {
    let results = Lab::new(&["host", "dev"], [everywhere(3, Effect::Rejects)]).check();
    assert_eq!(summary(&results).0, Exit::BadInput);
    assert_eq!(Scope::of(&results).groups, []);
}

#[test]
fn a_missing_platform_fails_only_where_gaps_do() {
    let results = Lab::new(&["host", "missing"], []).check();
    assert_ends(&results, Exit::Success, "missing lacks a compiler");
    assert_eq!(exit(&results, Gaps::Fail), Exit::CouldNotCheck);
}

#[test]
fn a_named_mode_runs_or_says_why_it_did_not() {
    let mut lab = Lab::new(&["host"], []);
    lab.modes = vec![Mode::Restored];
    assert_ends(
        &lab.check(),
        Exit::CouldNotCheck,
        "game does not implement `Save`",
    );
    lab.modes = vec![Mode::Varied];
    assert_ends(&lab.check(), Exit::Success, "--mode varied was not made");
    assert_eq!(Scope::of(&lab.check()).modes, [Mode::Repeated].into());
}

#[test]
fn a_simulation_with_only_long_scenarios_is_a_gap() {
    let mut lab = Lab::new(&["host"], []);
    lab.scenarios = vec![Arc::new(Scenario {
        long: true,
        ..scenario(1)
    })];
    assert_ends(
        &lab.check(),
        Exit::CouldNotCheck,
        "game has no scenario but long ones",
    );
}
