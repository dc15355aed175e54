//! A user's workspace in a temporary folder.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Ran, repository, template};

/// Unoptimised and without derive macros, so that each of the many builds is quick.
const WORKSPACE: &str = "[workspace]\nresolver = \"2\"\nmembers = [\"golden\"]\n\n\
                         [profile.release]\nopt-level = 0\n\n[profile.dev]\ndebug = false\n";

pub(crate) struct Project {
    /// The workspace's root. Its path has a space in it.
    pub(crate) root: PathBuf,
    _slot: File,
}

/// The real binary.
pub(crate) fn driftless(folder: &Path, arguments: &str) -> Command {
    as_user(env!("CARGO_BIN_EXE_cargo-driftless"), folder, arguments)
}

/// A program as a user would start it: outside CI, and with dependencies built only once.
pub(crate) fn as_user(program: &str, folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command
        .current_dir(folder)
        .args(shlex::split(arguments).unwrap());
    for name in [
        "CI",
        "GITHUB_ACTIONS",
        "GITHUB_STEP_SUMMARY",
        "RUSTFLAGS",
        "RUST_BACKTRACE",
        "CLICOLOR_FORCE",
    ] {
        command.env_remove(name);
    }
    command.env(
        "CARGO_TARGET_DIR",
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("engines"),
    );
    command
}

pub(crate) fn git(folder: &Path, arguments: &str) -> String {
    let settings = "-c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false \
                    -c tag.gpgsign=false -c protocol.file.allow=always -c init.defaultBranch=main";
    let words = shlex::split(&format!("{settings} {arguments}")).unwrap();
    Ran::of(Command::new("git").current_dir(folder).args(words))
        .exits(0)
        .stdout
}

pub(crate) fn copy(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from)
        .into_iter()
        .filter_entry(|it| it.file_name() != "node_modules")
        .map(Result::unwrap)
    {
        let target = to.join(entry.path().strip_prefix(from).unwrap());
        match entry.file_type().is_dir() {
            true => fs::create_dir_all(target).unwrap(),
            false => fs::write(target, fs::read(entry.path()).unwrap()).unwrap(),
        }
    }
}

impl Project {
    /// Builds are kept for each workspace path, so tests take turns with a few paths, and what they
    /// depend on is compiled only once. The paths are outside this repository.
    pub(crate) fn empty() -> Self {
        let owner = BuildHasherDefault::<DefaultHasher>::default().hash_one(repository());
        let slots = std::env::temp_dir().join(format!("driftless-tests-{owner:x}"));
        fs::create_dir_all(&slots).unwrap();
        let take = |number: u32| {
            let lock = File::create(slots.join(format!("{number}.lock"))).unwrap();
            lock.try_lock().is_ok().then_some((number, lock))
        };
        let (number, _slot) = (0..).find_map(take).unwrap();
        let folder = dunce::canonicalize(slots).unwrap().join(number.to_string());
        fs::remove_dir_all(&folder).ok();
        let root = folder.join("my game");
        fs::create_dir_all(&root).unwrap();
        Self { root, _slot }
    }

    /// An adapter with this source, which may use the `game!` of `prelude.rs`.
    pub(crate) fn new(source: &str) -> Self {
        let project = Self::empty();
        let library = serde_json::Value::from(repository().join("harness/driftless").to_str());
        let manifest = format!(
            "[package]\nname = \"golden\"\nversion = \"0.0.0\"\nedition = \"2021\"\n\n\
             [dependencies]\ndriftless = {{ path = {library} }}\nserde = \"1\"\n\n[features]\n"
        );
        project
            .write("Cargo.toml", WORKSPACE)
            .write("golden/Cargo.toml", &manifest);
        project.write("golden/src/prelude.rs", include_str!("prelude.rs"));
        project.write(
            "golden/src/main.rs",
            &format!("include!(\"prelude.rs\");\n{source}\n"),
        );
        fs::copy(
            repository().join("Cargo.lock"),
            project.root.join("Cargo.lock"),
        )
        .unwrap();
        project.update_lock("Cargo.toml");
        project
    }

    /// Brings the lock file above `manifest` up to date, if there is one. A test that is halfway
    /// through its edits may not resolve yet, and its next edit of a manifest tries again.
    pub(crate) fn update_lock(&self, manifest: &str) -> &Self {
        let manifest = self.root.join(manifest);
        let mut folders = manifest
            .ancestors()
            .take_while(|it| it.starts_with(&self.root));
        if let Some(folder) = folders.find(|folder| folder.join("Cargo.lock").is_file()) {
            let update = |arguments| Ran::of(&mut as_user(env!("CARGO"), folder, arguments));
            if update("update --workspace --offline").code != Some(0) {
                update("update --workspace");
            }
        }
        self
    }

    /// Adds a package with one empty file, `lib.rs` or `main.rs`, and `rest` in its manifest.
    pub(crate) fn package(&self, folder: &str, name: &str, file: &str, rest: &str) -> &Self {
        let manifest = format!(
            "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n{rest}"
        );
        self.write(&format!("{folder}/src/{file}"), "")
            .write(&format!("{folder}/Cargo.toml"), &manifest)
    }

    /// Makes the adapter depend on a library with this source, in a git repository of its own.
    pub(crate) fn git_dependency(&self, name: &str, source: &str) -> &Self {
        self.package(&format!("../{name}"), name, "lib.rs", "[workspace]")
            .write(&format!("../{name}/src/lib.rs"), source);
        let folder = self.root.with_file_name(name);
        for step in [
            "init --quiet",
            "add --all",
            "commit --quiet --message first",
        ] {
            git(&folder, step);
        }
        let dependency = format!(
            "{name} = {{ git = 'file://{}' }}\nserde =",
            folder.display()
        );
        self.edit("golden/Cargo.toml", "serde =", &dependency)
    }

    /// Writes a file. After a manifest, the lock file is updated as a user's editor would do.
    pub(crate) fn write(&self, file: &str, text: &str) -> &Self {
        self.write_only(file, text);
        if file.ends_with("Cargo.toml") {
            self.update_lock(file);
        }
        self
    }

    /// Writes a file, and leaves the lock file as it is.
    pub(crate) fn write_only(&self, file: &str, text: &str) -> &Self {
        let path = self.root.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root.join(file)).unwrap()
    }

    #[track_caller]
    pub(crate) fn edit(&self, file: &str, from: &str, to: &str) -> &Self {
        let text = self.read(file);
        assert!(text.contains(from), "{file} has no `{from}`");
        self.write(file, &text.replacen(from, to, 1))
    }

    pub(crate) fn remove(&self, file: &str) -> &Self {
        fs::remove_file(self.root.join(file)).unwrap();
        self
    }

    /// Adds known platforms.
    pub(crate) fn platforms(&self, names: &[&str]) -> &Self {
        for name in names {
            self.write(&format!("platforms/{name}.toml"), template(name).unwrap());
        }
        self
    }

    /// Adds a scenario with seed 1 for each simulation, named after it.
    pub(crate) fn scenarios(&self, simulations: &[&str], ticks: u64) -> &Self {
        for name in simulations {
            self.scenario(
                name,
                &format!(r#""simulation": "{name}", "seed": 1, "ticks": {ticks}"#),
            );
        }
        self
    }

    pub(crate) fn scenario(&self, name: &str, keys: &str) -> &Self {
        self.write(
            &format!("golden/scenarios/{name}.json"),
            &format!("{{ {keys} }}\n"),
        )
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        driftless(&self.root, arguments)
    }

    pub(crate) fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    pub(crate) fn json(&self, arguments: &str) -> Ran {
        self.run(&format!("{arguments} --format json"))
    }

    pub(crate) fn git(&self, arguments: &str) -> String {
        git(&self.root, arguments)
    }

    pub(crate) fn commit(&self) -> &Self {
        self.git("add --all");
        self.git("commit --quiet --allow-empty --message change");
        self
    }

    /// Blesses, commits and tags, in a new repository unless there is one.
    pub(crate) fn release(&self, tag: &str) -> &Self {
        if !self
            .root
            .ancestors()
            .take(2)
            .any(|folder| folder.join(".git").exists())
        {
            self.git("init --quiet");
        }
        self.run("bless --long").exits(0);
        self.commit()
            .git(&format!("tag --annotate --message release {tag}"));
        self
    }
}
