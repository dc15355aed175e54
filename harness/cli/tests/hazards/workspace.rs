//! The hazards' workspace, its next revision, and the real binary run in them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

#[derive(Debug, Deserialize)]
pub(crate) struct Report {
    pub(crate) verdict: String,
    pub(crate) platforms: Vec<PlatformStatus>,
    pub(crate) scenarios: Vec<serde::de::IgnoredAny>,
    pub(crate) findings: Vec<Finding>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct PlatformStatus {
    pub(crate) name: String,
    pub(crate) status: String,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Finding {
    pub(crate) scenario: String,
    pub(crate) tick: u64,
    pub(crate) cause: String,
    pub(crate) baseline: Option<Run>,
    pub(crate) runs: Vec<Run>,
    pub(crate) site: Option<Site>,
    pub(crate) hidden: Vec<String>,
    pub(crate) trail: Vec<Site>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Run {
    pub(crate) platform: String,
    pub(crate) revision: Option<String>,
    pub(crate) mode: String,
}

#[derive(Debug, PartialEq, Deserialize)]
pub(crate) struct Site {
    pub(crate) file: String,
    pub(crate) line: usize,
}

pub(crate) struct Workspace {
    pub(crate) root: PathBuf,
    target_dir: PathBuf,
}

pub(crate) fn harness() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn scratch() -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("hazards");
    fs::create_dir_all(&path).unwrap();
    path
}

/// Keeps out other threads and, under nextest, other processes.
pub(crate) fn lock(name: &str) -> File {
    let file = File::create(scratch().join(name).with_extension("lock")).unwrap();
    file.lock().unwrap();
    file
}

impl Workspace {
    pub(crate) fn committed() -> Self {
        Self {
            root: harness().join("hazards"),
            target_dir: scratch().join("target"),
        }
    }

    /// A git repository with the hazards at `HEAD`, and `after.patch` applied to its working tree.
    /// Tests share it, and so its builds, for as long as the hazards stay the same.
    pub(crate) fn patched() -> Self {
        let files = Self::committed().files();
        let mut hash = Sha256::new().chain_update(harness().as_os_str().as_encoded_bytes());
        for (path, text) in &files {
            hash.update(path);
            hash.update(text);
        }
        let root = scratch().join(hex::encode(&hash.finalize()[..6]));
        let patched = Self {
            root,
            target_dir: scratch().join("target-patched"),
        };
        let _alone = lock("patched");
        let ready = patched.root.with_extension("ready");
        if !ready.exists() {
            patched.create(&files);
            fs::write(ready, "").unwrap();
        }
        patched
    }

    fn create(&self, files: &[(String, String)]) {
        fs::remove_dir_all(&self.root).ok();
        let library = format!("'{}'", harness().join("driftless").display());
        for (path, text) in files {
            let path = self.root.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text.replace("\"../driftless\"", &library)).unwrap();
        }
        self.run("git", "init --quiet");
        self.run("git", "add --all");
        self.run("git", "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -m before");
        self.run("git", "apply after.patch");
        self.run(env!("CARGO"), "update --workspace");
    }

    fn run(&self, program: &str, arguments: &str) {
        let mut command = Command::new(program);
        let output = command
            .args(arguments.split(' '))
            .current_dir(&self.root)
            .output()
            .unwrap();
        assert!(output.status.success(), "{program} {arguments}: {output:?}");
    }

    /// Each source file's path and text.
    fn files(&self) -> Vec<(String, String)> {
        let walk = WalkDir::new(&self.root)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter();
        walk.filter_entry(|entry| entry.file_name() != "target" && entry.file_name() != ".git")
            .map(|entry| entry.unwrap().into_path())
            .filter(|path| path.is_file())
            .map(|path| {
                let name = path.strip_prefix(&self.root).unwrap().display().to_string();
                (name, fs::read_to_string(path).unwrap())
            })
            .collect()
    }

    pub(crate) fn line(&self, site: &Site) -> String {
        let text = fs::read_to_string(self.root.join(&site.file)).unwrap();
        text.lines().nth(site.line - 1).unwrap().to_owned()
    }

    /// The lines that are marked as this hazard's fault.
    pub(crate) fn marked_lines(&self, hazard: &str) -> Vec<Site> {
        let marker = format!("// fault: {hazard}");
        let mut sites = Vec::new();
        for (file, text) in self
            .files()
            .iter()
            .filter(|(file, _)| file.ends_with(".rs"))
        {
            let marked = (1..)
                .zip(text.lines())
                .filter(|(_, text)| text.ends_with(&marker));
            sites.extend(marked.map(|(line, _)| Site {
                file: file.clone(),
                line,
            }));
        }
        sites
    }

    pub(crate) fn missing_platforms(&self) -> Vec<String> {
        #[derive(Deserialize)]
        struct Listing {
            platforms: Vec<PlatformStatus>,
        }
        let (_, Listing { platforms }) = self.driftless("platforms");
        let missing = platforms
            .into_iter()
            .filter(|platform| platform.status == "missing");
        missing.map(|platform| platform.name).collect()
    }

    /// Returns the exit code and the JSON.
    pub(crate) fn driftless<T: DeserializeOwned>(&self, arguments: &str) -> (i32, T) {
        let output = Command::new(env!("CARGO_BIN_EXE_cargo-driftless"))
            .args(arguments.split_whitespace())
            .args(["--format", "json"])
            .current_dir(&self.root)
            .env("CARGO_TARGET_DIR", &self.target_dir)
            // Two hazards read these, and the baseline must not depend on who runs the tests.
            .env("LANG", "C.UTF-8")
            .env_remove("RUST_LOG")
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        let errors = String::from_utf8_lossy(&output.stderr);
        let report = serde_json::from_str(&text)
            .unwrap_or_else(|error| panic!("{arguments}: {error}\n{text}\n{errors}"));
        let code = output.status.code().expect("cargo-driftless was killed");
        assert!(code < 2, "{arguments}: exit {code}\n{text}\n{errors}");
        (code, report)
    }
}
