//! A released workspace to make changes in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub(crate) struct Scratch(pub(crate) PathBuf);

fn repository() -> PathBuf {
    dunce::canonicalize(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")).unwrap()
}

impl Scratch {
    pub(crate) fn new(name: &str) -> Self {
        let scratch = Self(std::env::temp_dir().join("driftless-reach").join(name));
        fs::remove_dir_all(&scratch.0).ok();
        let library = repository().join("harness/driftless");
        scratch.write("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['golden']\n[profile.release]\nopt-level = 1\nincremental = true\n");
        scratch.write("golden/Cargo.toml", &format!("[package]\nname = 'golden'\nversion = '0.1.0'\nedition = '2024'\n[dependencies]\ndriftless = {{ path = {library:?} }}\nserde = {{ version = '1', features = ['derive'] }}\n"));
        scratch.copy("Cargo.lock", "Cargo.lock");
        scratch
    }

    pub(crate) fn write(&self, file: &str, text: &str) {
        driftless_core::os::files::write(&self.0.join(file), text).unwrap();
    }

    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.0.join(file)).unwrap()
    }

    /// Copies a file of this repository.
    pub(crate) fn copy(&self, from: &str, to: &str) {
        self.write(to, &fs::read_to_string(repository().join(from)).unwrap());
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let words = shlex::split(&line.replace("DRIFTLESS", env!("CARGO_BIN_EXE_cargo-driftless")))
            .unwrap();
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .current_dir(&self.0)
            .env_remove("CI");
        command.env("CARGO_TARGET_DIR", self.0.with_file_name("target"));
        command
    }

    pub(crate) fn run(&self, line: &str) -> Output {
        let output = self.command(line).output().unwrap();
        assert!(
            output.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output
    }

    pub(crate) fn release(&self) {
        let commit = "git -c user.name=bench -c user.email=bench@example.invalid commit --quiet --message release";
        for line in [
            "cargo update --workspace",
            "git init",
            "DRIFTLESS bless",
            "git add --all",
            commit,
            "git tag v1.0.0",
        ] {
            self.run(line);
        }
    }
}
