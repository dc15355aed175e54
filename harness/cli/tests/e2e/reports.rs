//! The reports that go to files and to GitHub.

use crate::support::{Project, Ran, as_user, git};

tests![
    every_report_is_replaced_on_every_exit_code,
    no_output_replaces_a_file_of_another_kind,
    a_report_goes_down_a_pipe needs "mkfifo",
    a_failure_is_annotated_at_its_line_beside_clean_json,
    a_browser_shows_hostile_values_as_text needs "chromium",
];

const FILES: &str = "--junit out/r.xml --html out/r.html --markdown out/r.md";

/// `sound` conforms. `odd` parts from its dev build at tick 7. `loud` panics on line 11.
const GAMES: &str = r###"const HOSTILE: &str = "<img src=x>\n::add-mask::x\n##[group]\x1b[2J";
game!(Sound "sound" rules 1 {} |game, _| {});
game!(Odd "odd" rules 1 { x: f64, name: String } |game, _| {
    game.x += 0.1;
    if game.tick == 7 && cfg!(debug_assertions) {
        game.x = f64::from_bits(game.x.to_bits() + 1);
        game.name = HOSTILE.into();
    }
});
game!(Loud "loud" rules 1 {} |game, _| { assert!(game.tick < 3, "{HOSTILE}") });
driftless::main!(Sound, Odd, Loud);"###;

fn project() -> Project {
    let project = Project::new(GAMES);
    project.scenarios(&["sound", "odd", "loud"], 20);
    project
}

fn every_report_is_replaced_on_every_exit_code() {
    let project = project();
    project.platforms(&["macos", "windows"]);
    for (arguments, code, verdict, junit) in [
        ("check sound", 0, "conforms", r#"failures="0" errors="0""#),
        ("check --no-such-flag", 2, "incomplete", r#"errors="1""#),
        ("check loud", 1, "drift", r#"failures="1""#),
        ("check absent.json", 2, "incomplete", r#"errors="1""#),
        (
            "check sound --platform macos,windows",
            3,
            "incomplete",
            "<error",
        ),
    ] {
        let ran = project.json(&format!("{arguments} {FILES}")).exits(code);
        assert_eq!(ran.json()["verdict"], verdict);
        for file in ["out/r.html", "out/r.md"] {
            assert!(
                project
                    .read(file)
                    .contains(&format!("driftless: {verdict}"))
            );
        }
        let xml = project.read("out/r.xml");
        assert!(xml.contains(junit), "{xml}");
    }
    let unwritable = "check sound --junit out/r.xml --markdown Cargo.toml/r.md";
    let ran = project.json(unwritable).exits(3);
    assert_eq!(ran.json()["verdict"], "incomplete");
    assert!(
        project
            .read("out/r.xml")
            .contains("cannot write Cargo.toml/r.md")
    );
}

fn no_output_replaces_a_file_of_another_kind() {
    let project = project();
    project.write("ada.session", "the only copy");
    for flag in [
        "desync --html",
        "desync --markdown",
        "desync --log",
        "check --junit",
        "coverage --lcov",
        "record --out",
        "generate --out",
    ] {
        let ran = project.run(&format!("{flag} ada.session"));
        ran.exits(2).says("it replaces only an earlier");
        // The reports are written even when the rest of the line is wrong.
        let wrong = format!("--no-such-flag {flag} ada.session");
        project.run(&wrong).exits(2);
        assert_eq!(project.read("ada.session"), "the only copy");
    }
    // Each kind of report, and the log, is known again by the next.
    for flag in ["--log", "--html", "--junit", "--markdown", "--log"] {
        let ran = project.run(&format!("check absent.json {flag} earlier"));
        ran.exits(2).says("absent.json");
        assert_ne!(project.read("earlier"), "");
    }
}

fn a_report_goes_down_a_pipe() {
    let project = project();
    Ran::of(&mut as_user("mkfifo", &project.root, "pipe")).exits(0);
    let pipe = project.root.join("pipe");
    let reader = std::thread::spawn(|| std::fs::read_to_string(pipe).unwrap());
    project.run("check absent.json --markdown pipe").exits(2);
    assert!(!project.root.join("pipe").is_file());
    let report = reader.join().unwrap();
    assert!(report.starts_with("## driftless: incomplete"), "{report}");
}

fn a_failure_is_annotated_at_its_line_beside_clean_json() {
    let project = project();
    git(project.root.parent().unwrap(), "init --quiet");
    project.write("summary.md", "an earlier command\n");
    let mut check = project.command("check loud --format json");
    check.envs([
        ("GITHUB_ACTIONS", "true"),
        ("GITHUB_STEP_SUMMARY", "summary.md"),
    ]);
    let ran = Ran::of(&mut check).exits(1);
    assert_eq!(ran.findings(), ["loud crash@3 - host"]);

    let log = ran.stdout + &ran.stderr;
    let is_command = |line: &&str| line.trim_start().starts_with("::") || line.contains("##[");
    let commands: Vec<_> = log.lines().filter(is_command).collect();
    let place = "::error file=my game/golden/src/main.rs,line=11,title=failure[crash]::";
    assert!(commands[0].starts_with(place), "{log}");
    assert!(
        commands[1..]
            .iter()
            .all(|it| it.starts_with("::warning title=driftless gap::"))
    );
    let summary = project.read("summary.md");
    assert!(summary.starts_with("an earlier command\n## driftless: drift\n"));
}

fn a_browser_shows_hostile_values_as_text() {
    let project = project();
    project.platforms(&["dev"]);
    project
        .run("check --no-diagnosis --html page.html")
        .exits(1);
    let options = "--headless --disable-gpu --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --user-data-dir=profile --dump-dom page.html";
    let mut chromium = as_user("chromium", &project.root, options);
    // As root it starts no other way.
    let is_root = Ran::of(&mut as_user("id", &project.root, "-u")).stdout == "0\n";
    chromium.args(is_root.then_some("--no-sandbox"));
    let page = Ran::of(&mut chromium)
        .exits(0)
        .says("&lt;img src=x&gt;")
        .says(r#"sound/sound</th><td class="played">baseline</td><td class="same">"#)
        .says("<title>tick 7: 1.11e-16</title>");
    for element in ["<img", "<script", "<link"] {
        assert!(!page.stdout.contains(element), "{}", page.stdout);
    }
}
