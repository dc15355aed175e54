//! The IR of one revision's units, and linking it again with probes.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use driftless_core::error::{Error, Result};
use driftless_core::language::Engine;
use driftless_core::os::{files, process};
use rayon::prelude::*;

use crate::cargo::toolchain::tool;
use crate::cmake::engine::facts;
use crate::cmake::tools::Compilers;
use crate::cmake::units::{Made, Unit};
use crate::llvm::Linkable;

/// They follow the unit's own flags, which were meant for another compiler.
const UNOPTIMISED: [&str; 8] = [
    "-w",
    "-Qunused-arguments",
    "-O0",
    "-g",
    "-fPIC",
    "-fno-lto",
    "-fno-sanitize=all",
    "-U_FORTIFY_SOURCE",
];
/// Without the last, `always_inline` would be followed, and a constant `if` dropped from its function.
const TO_IR: [&str; 4] = ["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"];

pub(super) struct Listing {
    made: Made,
    engine: Engine,
    clang: Compilers,
    /// One for each unit in C or C++.
    pub(super) texts: Vec<String>,
}

impl Unit {
    /// Runs clang in place of its compiler, with these flags in place of its outputs.
    fn through(&self, clang: &Compilers, flags: &[&str]) -> Result<String> {
        let compiler = if files::has_extension(&self.source, "c") {
            &clang.c
        } else {
            &clang.cxx
        };
        let (mut words, mut previous) = (Vec::new(), "");
        for word in &self.words[1..] {
            let is_output = |it: &str| ["-o", "-MF", "-MT"].contains(&it);
            let is_dropped = is_output(word)
                || is_output(previous)
                || ["-c", "-MD", "-MMD"].contains(&&**word)
                || word.contains("-prefix-map=");
            words.extend((!is_dropped).then_some(word));
            previous = word;
        }
        let run = |words: &[&String]| {
            let mut command = tool(compiler.clone().unwrap_or_default());
            command
                .current_dir(&self.folder)
                .args(words)
                .args(UNOPTIMISED)
                .args(flags)
                .args(["-o", "-"]);
            process::text(command)
        };
        run(&words).or_else(|error| {
            // Such as `-fexcess-precision=standard`. A change of flags is listed by itself.
            let message = error.to_string();
            words.retain(|it| !it.starts_with('-') || !message.contains(&format!("'{it}'")));
            run(&words)
        })
    }
}

pub(super) type Listings = crate::llvm::Listings<Listing>;

impl Listing {
    pub(super) fn of(made: &Made, engine: &Engine, clang: &Compilers) -> Result<Self> {
        let units = made.units.par_iter().filter(|it| it.is_c());
        let texts: Vec<_> = units
            .map(|it| it.through(clang, &TO_IR))
            .collect::<Result<_>>()?;
        if texts.is_empty() {
            return Err(Error::Unable(
                "CMake's generator lists no compiler commands".into(),
            ));
        }
        Ok(Self {
            made: made.clone(),
            engine: engine.clone(),
            clang: clang.clone(),
            texts,
        })
    }

    /// The lines of each file that the preprocessor lets through.
    pub(super) fn compiled_lines(&self) -> Result<BTreeMap<PathBuf, BTreeSet<u32>>> {
        let units = self.made.units.par_iter().filter(|it| it.is_c());
        let texts: Vec<_> = units
            .map(|it| Ok((&it.folder, it.through(&self.clang, &["-E", "-dD"])?)))
            .collect::<Result<_>>()?;
        let mut all = BTreeMap::<_, BTreeSet<_>>::new();
        for (folder, text) in &texts {
            let (mut file, mut number) = ("", 0);
            for line in text.lines() {
                let marker = line.strip_prefix("# ").and_then(|it| it.split_once(" \""));
                if let Some((first, rest)) = marker {
                    (file, number) = (
                        rest.rsplit_once('"').unwrap_or_default().0,
                        first.parse().unwrap_or(0),
                    );
                    continue;
                }
                all.entry((*folder, file))
                    .or_default()
                    .extend((!line.trim().is_empty()).then_some(number));
                number += 1;
            }
        }
        let mut real = BTreeMap::<_, BTreeSet<_>>::new();
        for ((folder, file), lines) in all {
            dunce::canonicalize(folder.join(file))
                .into_iter()
                .for_each(|it| real.entry(it).or_default().extend(&lines));
        }
        Ok(real)
    }
}

impl Linkable for Listing {
    fn texts(&self) -> &[String] {
        &self.texts
    }

    fn compile(&self, module: &Path, object: &Path) -> Result<()> {
        let mut clang = tool(self.clang.c.clone().unwrap_or_default());
        clang
            .args(["-w", "-c", "-fPIC", "-o"])
            .args([object, module]);
        process::text(clang).map(drop)
    }

    /// Links these modules as the adapter was linked. Those of its libraries go in an archive in front of them.
    fn link(&self, mut objects: Vec<PathBuf>, folder: &Path) -> Result<Engine> {
        let link =
            self.made.link.as_ref().ok_or_else(|| {
                Error::Unable("the command that links the adapter is unknown".into())
            })?;
        let runtime = objects.pop();
        let units = self.made.units.iter().filter(|it| it.is_c());
        let mut probed = BTreeMap::from_iter(units.map(|it| &it.object).zip(objects));
        let (binary, archive) = (folder.join("golden"), folder.join("libraries.a"));
        let (mut words, mut previous, mut last_object) = (Vec::<OsString>::new(), "", 0);
        for word in &link.words[1..] {
            match probed.remove(&link.folder.join(word)) {
                _ if previous == "-o" => words.push(binary.clone().into()),
                Some(object) => {
                    words.push(object.into());
                    last_object = words.len();
                }
                None => words.push(word.into()),
            }
            previous = word;
        }
        let mut archiver = tool("ar");
        archiver.arg("rcs").arg(&archive).args(probed.values());
        process::text(archiver)?;
        words.splice(
            last_object..last_object,
            runtime.into_iter().chain([archive]).map(OsString::from),
        );
        let mut command = Command::new(&link.words[0]);
        command.current_dir(&link.folder).args(words);
        process::text(command)?;
        let mut engine = Engine {
            binary,
            ..self.engine.clone()
        };
        // It will say that clang has compiled it.
        if let Some(facts) = std::fs::read(&engine.binary).ok().and_then(|it| facts(&it)) {
            (engine.traits.compiler, engine.traits.target_features) =
                (facts.compiler, facts.target_features);
        }
        Ok(engine)
    }
}
