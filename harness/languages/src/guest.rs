//! The guest for engines in other languages, which is compiled once for each version of driftless.

use std::path::{Path, PathBuf};

use driftless_core::error::{Error, Result};
use driftless_core::language::Say;
use driftless_core::os::{files, lock, process};
use sha2::{Digest, Sha256};

use crate::cargo::build::recipe::Std;
use crate::cargo::init::LibraryOrigin;
use crate::cargo::install::toolchain_for;

const KEPT_BUILDS: usize = 32;

/// One way to compile it.
#[derive(Debug)]
pub(crate) struct Guest<'a> {
    /// `guest`, or a package around it: what follows `driftless-` and `harness/`.
    pub(crate) package: &'a str,
    pub(crate) target: &'a str,
    pub(crate) crate_type: &'a str,
    pub(crate) features: &'a [&'a str],
    /// What cargo calls a library `guest` of that type.
    pub(crate) file: &'a str,
}

impl Guest<'_> {
    /// Its file in the user's cache.
    pub(crate) fn compiled(&self, say: Say<'_>) -> Result<PathBuf> {
        let origin = LibraryOrigin::of_this_program().map_err(|_| {
            Error::Unable(
                "the source that this program was built from is gone; install it again".into(),
            )
        })?;
        let cache = files::cache_dir()?.join("guest");
        let folder = cache.join("built").join(self.identity(&origin)?);
        let _turn = lock::exclusive(&folder.join(lock::NAME))?;
        let path = folder.join(self.file);
        if !path.is_file() {
            // All builds share their dependencies, and the name of their output.
            let _building = lock::exclusive(&cache.join(lock::NAME))?;
            let built = self
                .compile(&origin, &cache.join("source"), say)
                .map_err(|error| match error {
                    Error::Unable(why) => Error::Unable(format!(
                        "cannot compile the guest for {}: {why}",
                        self.target
                    )),
                    other => other,
                })?;
            files::write(
                &path,
                std::fs::read(&built).map_err(|it| Error::io("read", &built, it))?,
            )?;
            lock::keep_newest(&cache.join("built"), KEPT_BUILDS);
        }
        Ok(path)
    }

    /// A checkout may be edited, so its source counts.
    fn identity(&self, origin: &LibraryOrigin) -> Result<String> {
        let mut hasher = Sha256::new_with_prefix(format!("{self:?}"));
        if let LibraryOrigin::Checkout(top) = origin {
            for folder in ["driftless", "guest", self.package] {
                for file in files::under(&top.join("harness").join(folder).join("src"), "rs")? {
                    hasher.update(files::digest(&file).unwrap_or_default());
                }
            }
        } else {
            hasher.update(format!("{origin:?}"));
        }
        Ok(hex::encode(&hasher.finalize()[..8]))
    }

    fn compile(&self, origin: &LibraryOrigin, folder: &Path, say: Say<'_>) -> Result<PathBuf> {
        let package = self.package;
        let mut dependency = origin.dependency(&format!("harness/{package}"), folder, folder);
        dependency.insert("features", self.features.iter().copied().collect());
        let manifest = format!(
            "[workspace]\nresolver = \"3\"\n\n[package]\nname = \"guest\"\nversion = \"0.0.0\"\nedition = \"2021\"\n\n\
             [lib]\npath = \"lib.rs\"\ncrate-type = [\"{}\"]\n\n\
             [dependencies]\ndriftless-{package} = {dependency}\n\n\
             [profile.release]\nlto = true\nstrip = true\npanic = \"abort\"\n",
            self.crate_type
        );
        files::write(&folder.join("Cargo.toml"), manifest)?;
        files::write(
            &folder.join("lib.rs"),
            format!("use driftless_{package} as _;\n"),
        )?;
        std::fs::remove_file(folder.join("Cargo.lock")).ok();
        if let LibraryOrigin::Checkout(top) = origin {
            std::fs::copy(top.join("Cargo.lock"), folder.join("Cargo.lock")).ok();
        }
        let (toolchain, std) = toolchain_for(self.target, folder, say)?;
        say(&format!("compiling the guest for {}, once", self.target));
        let mut cargo = toolchain.run_cargo(&toolchain.cargo, folder);
        cargo.args([
            "build",
            "--release",
            "--target",
            self.target,
            "--target-dir",
            "target",
        ]);
        if std != Std::Prebuilt {
            cargo
                .arg("-Zbuild-std=std,panic_abort")
                .env("RUSTC_BOOTSTRAP", "1");
        }
        // conda's rustc expects conda's C compiler, for the build scripts.
        cargo.args(
            toolchain
                .is_conda()
                .then(|| format!("--config=target.{}.linker='cc'", toolchain.host)),
        );
        // The user's own settings are meant for other code.
        let is_theirs = |name: &str| {
            name.contains("RUSTFLAGS")
                || name.starts_with("CARGO_PROFILE_")
                || name == "CARGO_BUILD_BUILD_DIR"
        };
        for (name, _) in std::env::vars_os().filter(|it| is_theirs(&it.0.to_string_lossy())) {
            cargo.env_remove(name);
        }
        process::text(cargo)?;
        Ok(folder
            .join("target")
            .join(self.target)
            .join("release")
            .join(self.file))
    }
}
