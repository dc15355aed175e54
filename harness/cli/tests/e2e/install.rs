//! From `cargo install` to a blessed golden, outside the checkout.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::support::{Project, Ran, as_user, git, repository};

tests![an_installed_cli_adopts_a_new_crate_and_a_workspace];

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The CLI compiles it when a project first needs it, and does not link it.
const GUEST: &str = "driftless-guest";
const LIBRARIES: [&str; 7] = [
    "driftless",
    "driftless-js",
    "driftless-cpp",
    "driftless-shim",
    "driftless-core",
    "driftless-explain",
    "driftless-languages",
];

/// Kept between runs, so that dependencies compile once.
fn lasting(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("install")
        .join(name)
}

/// A user's machine. `home.root` holds what is installed, and the game.
struct User {
    home: Project,
}

impl User {
    fn cargo(&self, folder: &Path, arguments: &str) -> Command {
        let mut cargo = as_user("cargo", folder, arguments);
        let path = env::var_os("PATH").unwrap();
        let path = [self.home.root.join("bin")]
            .into_iter()
            .chain(env::split_paths(&path));
        cargo
            .env("PATH", env::join_paths(path).unwrap())
            .env("CARGO_TARGET_DIR", lasting("target"))
            .env("CARGO_INCREMENTAL", "0")
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0")
            // A new user has none of the toolchains that `platforms install` adds.
            .env("XDG_CACHE_HOME", self.home.root.join("cache"));
        cargo
    }

    #[track_caller]
    fn run(&self, folder: &Path, arguments: &str) -> Ran {
        Ran::of(&mut self.cargo(folder, arguments)).exits(0)
    }

    fn install(&self, source: &str) {
        let arguments = format!("install --debug --locked --force --root . {source}");
        // The dependencies of this repository's own build serve here too.
        let built = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("");
        let mut install = self.cargo(&self.home.root, &arguments);
        Ran::of(install.env("CARGO_BUILD_BUILD_DIR", built)).exits(0);
    }

    /// Both games take turns in one folder, since builds are kept by the workspace's path.
    fn adopts_with(&self, dependency: &str) {
        let (home, game) = (&self.home, self.home.root.join("the game"));
        self.run(&home.root, "new --lib --name fresh 'the game'");
        self.adopt(&game, "fresh", dependency);

        let uses_engine = "[dependencies]\nengine = { path = '../engine', features = ['fast'] }\n\
            serde = { version = '1', default-features = false, features = ['rc'] }";
        let manifest = "[workspace]\nresolver = '2'\nmembers = ['crates/*']\n";
        home.write("the game/Cargo.toml", manifest)
            .package("the game/crates/app", "app", "main.rs", uses_engine)
            .package(
                "the game/crates/engine",
                "engine",
                "lib.rs",
                "[features]\nfast = []",
            );
        self.adopt(&game, "engine", dependency);
    }

    fn adopt(&self, game: &Path, engine: &str, dependency: &str) {
        self.run(game, "driftless init");
        let manifest = fs::read_to_string(game.join("golden/Cargo.toml")).unwrap();
        assert!(manifest.contains(dependency), "{manifest}");
        self.run(game, "driftless check").says("has no golden");
        let alone = self.home.root.join("bin/driftless");
        Ran::of(&mut as_user(alone.to_str().unwrap(), game, "check --help"))
            .exits(0)
            .says("Usage: driftless check");
        self.run(game, "driftless bless").says("first");
        let checked = self
            .run(game, "driftless check")
            .says("conforms: 1 scenario");
        assert!(!checked.stdout.contains("has no golden"), "{checked:?}");
        self.run(game, &format!("package --allow-dirty --package {engine}"));
        fs::remove_dir_all(game).unwrap();
    }
}

/// The working tree as a repository of one commit, in a folder named after its contents.
/// `cargo install` would reuse its build of another commit from the same URL.
fn published_source() -> PathBuf {
    let (from, to) = (repository(), lasting("source/new"));
    fs::remove_dir_all(lasting("source")).ok();
    let files = git(&from, "ls-files -z --cached --others --exclude-standard");
    for file in files.split('\0').filter(|file| from.join(file).is_file()) {
        fs::create_dir_all(to.join(file).parent().unwrap()).unwrap();
        fs::copy(from.join(file), to.join(file)).unwrap();
    }
    git(&to, "init --quiet");
    git(&to, "add --all");
    git(&to, "commit --quiet --message source");
    let named = to.with_file_name(git(&to, "rev-parse --short HEAD^{tree}").trim());
    fs::rename(to, &named).unwrap();
    named
}

fn an_installed_cli_adopts_a_new_crate_and_a_workspace() {
    let user = User {
        home: Project::empty(),
    };
    let (home, source) = (&user.home, published_source());

    let path = source.to_str().unwrap().replace('\\', "/");
    user.install(&format!("cargo-driftless --git 'file://{path}'"));
    let commit = git(&source, "rev-parse HEAD");
    user.adopts_with(&format!("rev = \"{}\"", commit.trim()));

    let libraries = LIBRARIES.join(" -p ");
    user.run(
        &source,
        &format!("package --no-verify -p {libraries} -p {GUEST} -p cargo-driftless"),
    );
    for name in LIBRARIES.into_iter().chain(["cargo-driftless"]) {
        let archive = lasting("target/package").join(format!("{name}-{VERSION}.crate"));
        Ran::of(as_user("tar", &home.root, "-xmzf").arg(archive)).exits(0);
    }
    let patches = LIBRARIES.map(|name| format!("{name}.path = '{name}-{VERSION}'\n"));
    home.write(
        ".cargo/config.toml",
        &format!("[patch.crates-io]\n{}", patches.concat()),
    );
    // The packaged lock file has our libraries from the registry. All else in it stays.
    let unpacked = format!("cargo-driftless-{VERSION}");
    user.run(
        &home.root.join(&unpacked),
        &format!("update {}", LIBRARIES.join(" ")),
    );
    user.install(&format!("--path {unpacked}"));
    user.adopts_with(&format!("driftless = {{ version = \"={VERSION}\" }}"));
}
