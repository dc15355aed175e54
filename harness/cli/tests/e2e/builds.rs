//! What a build is made from: the lock file, the user's flags, one version of the source, and for
//! an old revision nothing but its own checkout.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::files::link;
use crate::support::{Project, Ran, copy, driftless, git, repository};

tests![
    a_stale_lock_file_is_refused_and_left_alone,
    a_missing_lock_file_is_made_only_outside_ci,
    init_updates_the_lock_file_or_takes_that_back,
    rustflags_come_from_wherever_cargo_finds_them,
    source_saved_between_two_platforms_is_built_again,
    data_saved_under_a_build_script_is_built_again,
    native_code_is_never_stale needs "cc" "ar",
    source_that_keeps_changing_is_refused,
    source_saved_before_a_later_build_is_refused,
    a_build_script_may_write_the_same_source_on_every_run,
    a_revision_needs_its_own_current_lock_file,
    a_revision_may_not_be_built_from_outside_its_checkout,
    a_revision_never_gets_todays_engine_through_a_link,
    a_revision_may_use_files_above_its_workspace,
    a_revision_outlives_changes_to_the_library,
];

const MANIFEST: &str = "golden/Cargo.toml";
const CHECK: &str = "check --mode repeated";
const AGAINST: &str = "check --mode repeated --against v1.0.0";

/// A game that earns `amount` on each tick.
fn earning(amount: &str) -> Project {
    let project = Project::new(&format!(
        r#"game! {{ Game "game" rules 1 {{ gold: u64 }} |game, _| {{ game.gold += {amount}; }} }}
        driftless::main!(Game);"#
    ));
    project.scenarios(&["game"], 1);
    project
}

/// As a string in Rust or TOML.
fn quoted(path: &Path) -> String {
    Value::from(path.to_str()).to_string()
}

fn make_lock_stale(project: &Project) {
    project.write_only(MANIFEST, &project.read(MANIFEST).replace("0.0.0", "0.0.1"));
}

fn a_stale_lock_file_is_refused_and_left_alone() {
    let project = earning("1");
    let before = project.read("Cargo.lock");
    make_lock_stale(&project);
    for command in [CHECK, "record --platform host"] {
        let ran = project.run(command).exits(3);
        ran.says("Cargo.lock").says("cargo update --workspace");
        assert_eq!(project.read("Cargo.lock"), before);
    }
    project.update_lock(MANIFEST).run(CHECK).exits(0);
}

fn a_missing_lock_file_is_made_only_outside_ci() {
    let project = earning("1");
    project.run("bless").exits(0);
    project.remove("Cargo.lock");
    let in_ci = || Ran::of(project.command(CHECK).env("CI", "true"));
    in_ci().exits(3).says("Cargo.lock is missing");
    assert!(!project.root.join("Cargo.lock").exists());
    project.run(CHECK).exits(0);
    in_ci().exits(0);
}

fn init_updates_the_lock_file_or_takes_that_back() {
    let project = Project::empty();
    project
        .write("Cargo.lock", "version = 3\n")
        .package(".", "game", "lib.rs", "");
    let files = || ["Cargo.toml", "Cargo.lock"].map(|file| project.read(file));
    let before = files();
    let ran = project.run("init --library-git file:///no/such/repository");
    ran.exits(3).says("no/such/repository");
    assert_eq!(files(), before);
    assert!(!project.root.join("golden").exists());
    project.run("init").exits(0).says("Cargo.lock");
    assert!(project.read("Cargo.lock").contains("name = \"golden\""));
}

fn rustflags_come_from_wherever_cargo_finds_them() {
    let project = earning("u64::from(cfg!(user)) + 2 * u64::from(cfg!(platform))");
    let flags = "rustflags = ['--cfg', 'user']";
    project
        .write("platforms/flagged.toml", "rustflags = ['--cfg=platform']")
        .write(".cargo/shared.toml", &format!("[build]\n{flags}"));
    // Every host has one of these features.
    let feature = r#"'cfg(any(target_feature = "sse2", target_feature = "neon"))'"#;
    for (config, gold) in [
        ("include = ['shared.toml']".to_owned(), 3),
        (
            format!("[target.'cfg(target_feature = \"none\")']\n{flags}"),
            2,
        ),
        (format!("[target.{feature}]\n{flags}"), 3),
        (
            format!("[build]\nrustflags = ['--cfg=first']\n[target.'cfg(first)']\n{flags}"),
            3,
        ),
    ] {
        project.write(".cargo/config.toml", &config);
        let ran = project.json("replay game --platform flagged").exits(0);
        assert_eq!(ran.json()["replay"]["state"]["gold"], gold, "{config}");
    }
}

/// Gives the golden package a build script with this body, which runs in `golden/`.
fn with_script(project: &Project, body: &str) {
    let script = format!("use std::{{env, fs}};\nfn main() {{ {body} }}");
    project.write("golden/build.rs", &script);
}

/// A build script's lines that save `file` as 2, once, after `host` has been linked with 1.
fn save_after_host(file: &str) -> String {
    format!(
        r#"if env::var("PROFILE").unwrap() == "debug" && fs::read("{file}").unwrap() == b"1" {{
            let out = std::path::PathBuf::from(env::var("OUT_DIR").unwrap());
            let stores = out.ancestors().find(|it| it.ends_with("driftless/build")).unwrap();
            let host = format!("cargo/{{}}/release/golden.d", env::var("TARGET").unwrap());
            let began = fs::metadata("{file}").unwrap().modified().unwrap();
            let is_linked = |store: fs::DirEntry| {{
                let rule = store.path().join(&host);
                let folder = env::var("CARGO_MANIFEST_DIR").unwrap().replace(' ', "\\ ");
                fs::read_to_string(&rule).is_ok_and(|text| text.contains(&folder))
                    && rule.with_extension(env::consts::EXE_EXTENSION).metadata()
                        .is_ok_and(|binary| binary.modified().unwrap() > began)
            }};
            for _ in 0..6000 {{
                if stores.read_dir().unwrap().flatten().any(is_linked) {{ break }}
                std::thread::sleep(std::time::Duration::from_millis(20));
            }}
            fs::write("{file}", "2").unwrap();
        }}"#
    )
}

fn source_saved_between_two_platforms_is_built_again() {
    let project = earning(r#"include!("amount.rs")"#);
    project
        .platforms(&["dev"])
        .write("golden/src/amount.rs", "1");
    let watch = r#"println!("cargo:rerun-if-changed=build.rs");"#;
    with_script(
        &project,
        &format!("{watch} {}", save_after_host("src/amount.rs")),
    );
    project.run(CHECK).exits(0).says("conforms");
    assert_eq!(project.read("golden/src/amount.rs"), "2");
}

fn data_saved_under_a_build_script_is_built_again() {
    let project = earning(r#"env!("AMOUNT").parse::<u64>().unwrap()"#);
    project.platforms(&["dev"]).write("golden/amount.txt", "1");
    let pass =
        r#"println!("cargo:rustc-env=AMOUNT={}", fs::read_to_string("amount.txt").unwrap());"#;
    with_script(
        &project,
        &format!("{} {pass}", save_after_host("amount.txt")),
    );
    project.run(CHECK).exits(0).says("conforms");
    assert_eq!(project.read("golden/amount.txt"), "2");
}

fn native_code_is_never_stale() {
    let project = earning(r#"{ extern "C" { fn wage() -> u32; } u64::from(unsafe { wage() }) }"#);
    let compile = r#"let out = env::var("OUT_DIR").unwrap();
        let run = |line: &[&str]| assert!(std::process::Command::new(line[0]).args(&line[1..]).status().unwrap().success());
        run(&["cc", "-c", "wage.c", "-o", &format!("{out}/wage.o")]);
        run(&["ar", "rcs", &format!("{out}/libwage.a"), &format!("{out}/wage.o")]);
        println!("cargo:rustc-link-search={out}\ncargo:rustc-link-lib=static=wage");
        println!("cargo:rerun-if-env-changed=CC\ncargo:rerun-if-changed=build.rs");"#;
    with_script(&project, compile);
    let gold = || project.json("replay game").exits(0).json()["replay"]["state"]["gold"].clone();

    project.write("golden/wage.c", "int misspelt;");
    project.run("replay game").exits(3).says("wage");
    let source = "#include \"../wage.h\"\nunsigned wage(void) { return WAGE; }";
    project.write("golden/wage.c", source);
    project.write("wage.h", "#define WAGE 3");
    assert_eq!(gold(), 3);
    project.write("wage.h", "#define WAGE 4");
    assert_eq!(gold(), 4);
}

fn source_that_keeps_changing_is_refused() {
    let project = earning(r#"include!("amount.rs")"#);
    with_script(
        &project,
        r#"fs::write("src/amount.rs", std::process::id().to_string()).unwrap();"#,
    );
    let ran = project.run(CHECK).exits(3);
    ran.says("the source changed while it was built (golden/src/amount.rs)");
}

/// The engine embeds a text, so a build with other line endings follows. The file is saved as that
/// begins.
fn source_saved_before_a_later_build_is_refused() {
    let project =
        earning(r#"include!("amount.rs") + include_str!("bonus.txt").lines().count() as u64"#);
    project
        .write("golden/src/amount.rs", "1")
        .write("golden/src/bonus.txt", "one\n");
    with_script(
        &project,
        r#"if env::var_os("DRIFTLESS_INSTRUMENT").is_some() { fs::write("src/amount.rs", "2").unwrap() }"#,
    );
    let ran = project.run("check --mode line-endings").exits(3);
    ran.says("the source changed while it was built (golden/src/amount.rs)");
    project.run("check --mode line-endings").exits(0);
}

fn a_build_script_may_write_the_same_source_on_every_run() {
    let project = earning(r#"include!("amount.rs") + (game.seed as f64).sin() as u64"#);
    let script = r#"for file in ["src/amount.rs", "header.h"] { fs::write(file, "1").unwrap() }"#;
    with_script(project.platforms(&["dev"]), script);
    project.run("check").exits(0);
}

/// Commits and tags without building, and then moves on by a commit.
fn tag(project: &Project) {
    project.git("init --quiet");
    project.commit().git("tag --force v1.0.0");
    project
        .write("notes.txt", &project.git("rev-parse HEAD"))
        .commit();
}

fn a_revision_needs_its_own_current_lock_file() {
    let project = earning("1");
    tag(project.write(".gitignore", "Cargo.lock"));
    project
        .run(AGAINST)
        .exits(3)
        .says("no committed Cargo.lock");

    make_lock_stale(project.remove(".gitignore"));
    tag(&project);
    project.update_lock(MANIFEST);
    // The second time, the checkout is the one that the first left behind.
    for _ in 0..2 {
        project
            .run(AGAINST)
            .exits(3)
            .says("its Cargo.lock does not match");
    }
}

fn a_revision_may_not_be_built_from_outside_its_checkout() {
    let project = earning(r#"include!("amount.rs")"#);
    let outside = project.root.with_file_name("outside");
    project
        .write("golden/src/amount.rs", "1")
        .write("../outside/amount.rs", "1")
        .write("../outside/flags.toml", "")
        .package("../outside/rules", "rules", "lib.rs", "");
    let refuses = |file: &str| {
        tag(&project);
        let ran = project.run(AGAINST).exits(3);
        ran.says("outside its own checkout").says(file);
    };
    let (manifest, workspace) = (project.read(MANIFEST), project.read("Cargo.toml"));
    let rules = format!("rules = {{ path = {} }}", quoted(&outside.join("rules")));

    project.edit(MANIFEST, "[features]", &rules);
    refuses("rules");
    project
        .write(
            "Cargo.toml",
            &format!("{workspace}[patch.crates-io]\n{rules}"),
        )
        .edit(MANIFEST, &rules, "rules = '0.1'");
    refuses("rules");
    project
        .write(MANIFEST, &manifest)
        .write("Cargo.toml", &workspace);

    let config = format!("include = [{}]", quoted(&outside.join("flags.toml")));
    project.write(".cargo/config.toml", &config);
    refuses("flags.toml");
    project.remove(".cargo/config.toml");

    let amount = outside.join("amount.rs");
    project.write(
        "golden/src/amount.rs",
        &format!("include!({})", quoted(&amount)),
    );
    refuses("amount.rs");
    project.remove("golden/src/amount.rs");
    if link(&amount, &project.root.join("golden/src/amount.rs")) {
        // The checkout does not have the link.
        tag(&project);
        project.run(AGAINST).exits(3).says("golden/src/amount.rs");
    }
}

fn a_revision_never_gets_todays_engine_through_a_link() {
    let project = earning("rules::AMOUNT");
    let (outside, cache) = (
        project.root.with_file_name("outside"),
        project.root.with_file_name("cache"),
    );
    let against = || {
        let mut command = project.command(&format!("{AGAINST} --no-goldens --no-diagnosis"));
        Ran::of(command.env("XDG_CACHE_HOME", &cache))
    };
    project
        .package("rules", "rules", "lib.rs", "")
        .write("rules/src/lib.rs", "pub const AMOUNT: u64 = 1;")
        .edit(MANIFEST, "[features]", "rules.path = '../rules'");
    tag(&project);
    against().exits(0);

    // Today's package is outside the workspace, but cargo gives it the name of the release's.
    fs::rename(project.root.join("rules"), &outside).unwrap();
    if !link(&outside, &project.root.join("rules")) {
        return;
    }
    project.edit("rules/src/lib.rs", "1;", "2;");
    // A checkout that is older than today's build, and has none of its own, would find that fresh.
    let checkouts = fs::read_dir(cache.join("driftless/checkouts"));
    for checkout in checkouts.into_iter().flatten().flatten() {
        fs::remove_dir_all(checkout.path().join("target")).ok();
    }
    against().exits(1).says("differs from v1.0.0");

    // A path that leaves the workspace, and a link there that leads back in.
    symlink::remove_symlink_dir(project.root.join("rules")).unwrap();
    fs::rename(&outside, project.root.join("rules")).unwrap();
    assert!(link(project.root.join("rules"), &outside));
    tag(project.edit(MANIFEST, "'../rules'", &quoted(&outside)));
    against().exits(3).says("outside its own checkout");
}

fn a_revision_may_use_files_above_its_workspace() {
    let project = earning(r#"include!("../../../amount.rs")"#);
    let top = project.root.parent().unwrap();
    project.write("../amount.rs", "1");
    git(top, "init --quiet");
    project.release("v1.0.0").write("../amount.rs", "2");
    let arguments = format!("{AGAINST} --no-goldens --format json");
    let findings = Ran::of(&mut driftless(&project.root, &arguments))
        .exits(1)
        .findings();
    assert!(findings[0].ends_with("@1 gold v1.0.0"), "{findings:?}");
}

fn a_revision_outlives_changes_to_the_library() {
    let project = earning("1");
    let (original, own) = (
        repository().join("harness/driftless"),
        "../library/driftless",
    );
    let library = project.root.with_file_name("library").join("driftless");
    copy(&original, &library);
    let workspace = "[workspace]\nmembers = ['driftless']\npackage.license = 'MIT'\n\
                     package.version = '0.1.0'\n[workspace.lints]\n";
    project.write("../library/Cargo.toml", workspace).edit(
        MANIFEST,
        &quoted(&original),
        &quoted(&library),
    );
    project.release("v1.0.0").write("notes.txt", "").commit();

    project
        .package("../library/extra", "extra", "lib.rs", "")
        .edit(
            &format!("{own}/Cargo.toml"),
            "[dependencies]",
            "[dependencies]\nextra.path = '../extra'",
        );
    for version in ["0.2.0", "0.3.0"] {
        project.write(
            "../library/Cargo.toml",
            &workspace.replace("0.1.0", version),
        );
        project.update_lock(MANIFEST).run(AGAINST).exits(0);
    }

    // A release whose lock file was stale gains nothing from the library's change.
    make_lock_stale(&project);
    tag(&project);
    fs::write(library.with_file_name("Cargo.toml"), workspace).unwrap();
    project.update_lock(MANIFEST);
    project
        .run(AGAINST)
        .exits(3)
        .says("does not hold for golden");
}
