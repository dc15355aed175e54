//! Runs the real binary on every hazard and every twin, and keeps `docs/hazards.md` true.

mod catalogue;
mod table;
mod workspace;

use std::collections::BTreeSet;
use std::process::ExitCode;

use catalogue::{Against, BULK_ORDER, HAZARDS, Hazard, INSTALLED, ONE_MACHINE};
use libtest_mimic::{Arguments, Trial};
use workspace::{Finding, Report, Site, Workspace};

const FUZZ: &str = "fuzz --against HEAD --platform host --seed 1 --cases 50 --simulation";

fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    // nextest starts this program again for each test, and only for those that were not listed as ignored.
    let missing = match std::env::var_os("NEXTEST").is_some() && !arguments.list {
        true => Vec::new(),
        false => Workspace::committed().missing_platforms(),
    };
    let in_ci = std::env::var("CI").is_ok_and(|ci| !["", "0", "false"].contains(&ci.as_str()));
    // In CI, a test that lacks a platform runs all the same, and fails.
    let trial = |name: String, platforms: &[&str], test: Box<dyn FnOnce() + Send>| {
        let lacking = missing
            .iter()
            .any(|name| platforms.contains(&name.as_str()));
        let trial = Trial::test(name, || {
            test();
            Ok(())
        });
        trial.with_ignored_flag((lacking || !host_is_the_baseline()) && !in_ci)
    };
    let mut trials = Vec::new();
    for (number, hazard) in (1..).zip(&HAZARDS) {
        let name = format!("{}_is_caught_and_explained", hazard.name);
        trials.push(trial(
            name,
            &hazard.platforms(),
            Box::new(move || is_caught(number, hazard)),
        ));
    }
    for platform in ONE_MACHINE.into_iter().chain(INSTALLED) {
        let name = format!("twins_conform_on_{platform}");
        trials.push(trial(
            name,
            &[platform],
            Box::new(|| twins_conform_on(platform)),
        ));
    }
    let plain: [(&str, fn()); 3] = [
        (
            "twins_conform_across_the_revision",
            twins_conform_across_the_revision,
        ),
        (
            "the_committed_scenario_misses_the_rare_rule",
            the_committed_scenario_misses_the_rare_rule,
        ),
        (
            "most_hazards_get_a_cause_and_their_line_and_need_one_machine",
            most_hazards_get_a_cause_and_their_line_and_need_one_machine,
        ),
    ];
    trials.extend(plain.map(|(name, test)| trial(name.to_owned(), &[], Box::new(test))));
    libtest_mimic::run(&arguments, trials).exit_code()
}

/// The ticks hold against x86-64 Linux with glibc, fused multiply-add and a core to take away.
fn host_is_the_baseline() -> bool {
    #[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
    return is_x86_feature_detected!("fma")
        && std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
    #[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")))]
    false
}

fn check(simulations: &[String], platforms: &[&str]) -> String {
    let scenarios = simulations
        .iter()
        .map(|name| format!(" golden/scenarios/{name}.json"));
    let platforms = platforms.iter().map(|name| format!(" --platform {name}"));
    let arguments: String = scenarios.chain(platforms).collect();
    format!("check --no-goldens --platform host{arguments}")
}

fn is_caught(number: usize, hazard: &Hazard) {
    let check = check(&[hazard.name.to_owned()], &hazard.platforms());
    let (workspace, arguments) = match hazard.against {
        [Against::Revision] => (Workspace::patched(), format!("{check} --against HEAD")),
        [Against::Fuzz] => (Workspace::patched(), format!("{FUZZ} {}", hazard.name)),
        _ => (Workspace::committed(), check),
    };
    let (code, Report { findings, .. }) = workspace.driftless(&arguments);
    assert!(code == 1 && !findings.is_empty(), "not caught");

    let tick = (hazard.tick).unwrap_or_else(|| first_bulk_order(&workspace, &findings[0]));
    assert!(
        findings.iter().all(|finding| finding.tick >= tick),
        "before tick {tick}: {findings:#?}"
    );
    let first: Vec<_> = findings
        .iter()
        .filter(|finding| finding.tick == tick)
        .collect();
    for &against in hazard.against {
        let shown = first.iter().any(|finding| is_against(finding, against));
        assert!(
            shown,
            "nothing against {} at tick {tick}: {findings:#?}",
            label(against)
        );
    }

    let by_maths = first
        .iter()
        .filter(|it| is_against(it, Against::Mode("maths")));
    assert!(by_maths.count() <= 1, "reported twice: {findings:#?}");

    let mut causes: BTreeSet<_> = findings
        .iter()
        .map(|finding| finding.cause.as_str())
        .collect();
    causes.remove("unknown");
    assert!(
        causes.iter().all(|cause| hazard.causes.contains(cause)),
        "a wrong cause: {findings:#?}"
    );

    let marked = workspace.marked_lines(hazard.name);
    let sites: Vec<_> = findings
        .iter()
        .filter_map(|finding| finding.site.as_ref())
        .collect();
    let is_right = |site: &&Site| {
        marked.contains(site)
            || hazard
                .loses
                .is_some_and(|(field, _)| workspace.line(site).contains(field))
    };
    if let Some((field, code)) = hazard.loses {
        let is_told = |it: &Finding| {
            it.hidden == [format!("world.{field}")]
                && it
                    .trail
                    .iter()
                    .any(|site| workspace.line(site).contains(code))
        };
        assert!(
            findings.iter().all(is_told),
            "no `{field}`, or not its read: {findings:#?}"
        );
    }
    assert!(
        sites.iter().all(is_right),
        "a line other than {marked:?}: {findings:#?}"
    );
    assert!(!sites.is_empty(), "no line: {findings:#?}");
    let mut trails = findings.iter().flat_map(|finding| &finding.trail);
    let fault_is = match trails.any(|site| marked.contains(site)) {
        true if sites.iter().all(|site| marked.contains(site)) => "the line",
        true => "in the trail",
        false => "-",
    };

    let mut runs = first.iter().flat_map(|finding| &finding.runs);
    let one_machine = runs.any(|run| ONE_MACHINE.contains(&run.platform.as_str()));
    let lines = sites.iter().map(|site| {
        format!(
            "`{}:{}`",
            site.file.trim_start_matches("faults/src/"),
            site.line
        )
    });
    table::assert_row(
        number,
        &[
            format!("`{}`", hazard.name),
            list(hazard.against.iter().copied().map(label), ""),
            tick.to_string(),
            list(causes.into_iter().map(str::to_owned), "unknown"),
            list(lines.collect::<BTreeSet<_>>().into_iter(), "-"),
            fault_is.to_owned(),
            if one_machine { "yes" } else { "no" }.to_owned(),
        ],
    );
}

fn is_against(finding: &Finding, against: Against) -> bool {
    (finding.runs.iter().chain(&finding.baseline)).any(|run| match against {
        Against::Platform(name) => run.platform == name,
        Against::Mode(name) => run.mode == name,
        Against::Revision | Against::Fuzz => run.revision.is_some(),
    })
}

fn label(against: Against) -> String {
    match against {
        Against::Platform(name) => name.to_owned(),
        Against::Mode(name) => format!("*{name}*"),
        Against::Revision => "a revision".to_owned(),
        Against::Fuzz => "a revision, by `fuzz`".to_owned(),
    }
}

fn list(items: impl Iterator<Item = String>, if_none: &str) -> String {
    items
        .reduce(|list, item| format!("{list}, {item}"))
        .unwrap_or_else(|| if_none.to_owned())
}

/// Reads the tick off the scenario that `fuzz` wrote.
fn first_bulk_order(workspace: &Workspace, finding: &Finding) -> u64 {
    let text = std::fs::read_to_string(workspace.root.join(&finding.scenario)).unwrap();
    let scenario: serde_json::Value = serde_json::from_str(&text).unwrap();
    let inputs = scenario["inputs"].as_array().unwrap().iter();
    let bulk = inputs.filter(|input| input["input"].as_u64().unwrap() >= BULK_ORDER);
    let ticks = bulk.map(|input| input["tick"].as_u64().unwrap());
    ticks
        .min()
        .expect("the scenario never takes the changed path")
}

fn assert_conforms(workspace: &Workspace, arguments: &str) -> Report {
    let (code, report) = workspace.driftless::<Report>(arguments);
    assert_eq!(
        (code, report.verdict.as_str()),
        (0, "conforms"),
        "a false alarm: {:#?}",
        report.findings
    );
    report
}

fn twins(wanted: impl Fn(&Hazard) -> bool) -> Vec<String> {
    let hazards = HAZARDS.iter().filter(|hazard| wanted(hazard));
    hazards
        .map(|hazard| format!("{}-fixed", hazard.name))
        .collect()
}

fn twins_conform_on(platform: &str) {
    let twins = twins(|hazard| hazard.twin_conforms_on(platform));
    let report = assert_conforms(&Workspace::committed(), &check(&twins, &[platform]));
    assert_eq!(report.scenarios.len(), twins.len());
    let ran = report
        .platforms
        .iter()
        .any(|it| it.name == platform && it.status == "ran");
    assert!(ran, "{:?}", report.platforms);
}

/// Only the twins of these hazards: the upgrade of rand changes others for real.
fn twins_conform_across_the_revision() {
    let twins = twins(|hazard| matches!(hazard.against, [Against::Revision | Against::Fuzz]));
    let workspace = Workspace::patched();
    assert_conforms(
        &workspace,
        &format!("{} --against HEAD", check(&twins, &[])),
    );
    assert_conforms(&workspace, &format!("{FUZZ} rare-rule-fixed"));
}

fn the_committed_scenario_misses_the_rare_rule() {
    let check = check(&["rare-rule".to_owned()], &[]);
    assert_conforms(&Workspace::patched(), &format!("{check} --against HEAD"));
}

/// Reads the table, every row of which another test holds to a real run.
fn most_hazards_get_a_cause_and_their_line_and_need_one_machine() {
    let rows = table::rows();
    assert_eq!(rows.len(), HAZARDS.len());
    assert!(rows.iter().filter(|row| row[4] != "unknown").count() >= 32);
    assert!(rows.iter().filter(|row| row[6] == "the line").count() >= 30);
    assert!(rows.iter().filter(|row| row[6] != "-").count() >= 34);
    assert!(rows.iter().filter(|row| row[7] == "yes").count() >= 20);
}
