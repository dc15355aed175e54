//! Which lines the scenarios play, as a table and in lcov's format.

use driftless_core::verdict::results::{FileCoverage, FunctionCoverage, Results};

use super::text;

/// Each file, and under it the functions that have lines left. Then what each state does not show.
pub(crate) fn table(results: &Results) -> String {
    let files = &results.coverage;
    let mut table = String::new();
    for FileCoverage { file, functions } in files {
        table += &format!("{file}: {}\n", share(functions));
        for FunctionCoverage { name, lines, .. } in functions {
            let missed = missed(lines);
            table.extend((!missed.is_empty()).then(|| format!("  {name}: not {missed}\n")));
        }
    }
    for (simulation, paths) in &results.hidden {
        table += &format!(
            "{simulation}: play changes and keeps these, and the state does not show them\n"
        );
        table.extend(paths.iter().map(|path| format!("  {path}\n")));
    }
    let total = share(files.iter().flat_map(|file| &file.functions));
    format!("{table}played: {total}")
}

/// The lines that never ran, as in `3, 7-9`.
fn missed(lines: &[(u32, u64)]) -> String {
    let runs = lines.chunk_by(|a, b| (a.1 == 0) == (b.1 == 0));
    text::join(runs.filter_map(|run| match run {
        [(only, 0)] => Some(only.to_string()),
        [(first, 0), .., (last, _)] => Some(format!("{first}-{last}")),
        _ => None,
    }))
}

fn share<'a>(functions: impl IntoIterator<Item = &'a FunctionCoverage>) -> String {
    let (played, all) = played_and_all(functions);
    format!("{played} of {all} lines, {}%", 100 * played / all.max(1))
}

fn played_and_all<'a>(functions: impl IntoIterator<Item = &'a FunctionCoverage>) -> (usize, usize) {
    let lines = Vec::from_iter(functions.into_iter().flat_map(|function| &function.lines));
    let played = lines.iter().filter(|(_, times)| *times > 0).count();
    (played, lines.len())
}

pub(crate) fn lcov(files: &[FileCoverage]) -> String {
    let mut out = String::new();
    for FileCoverage { file, functions } in files {
        out += &format!("SF:{file}\n");
        for function in functions {
            // A name must be unique in its file, and many types have a `new`.
            let (line, calls) = (function.line, function.calls);
            let name = format!("{}@{line}", function.name);
            out += &format!("FN:{line},{name}\nFNDA:{calls},{name}\n");
        }
        let called = functions.iter().filter(|it| it.calls > 0).count();
        out += &format!("FNF:{}\nFNH:{called}\n", functions.len());
        for (line, times) in functions.iter().flat_map(|function| &function.lines) {
            out += &format!("DA:{line},{times}\n");
        }
        let (played, all) = played_and_all(functions);
        out += &format!("LF:{all}\nLH:{played}\nend_of_record\n");
    }
    out
}
