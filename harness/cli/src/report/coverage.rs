//! Which lines the scenarios play, as a table and in lcov's format.

use crate::model::results::{FileCoverage, FunctionCoverage};

/// Each file, and under it the functions that have lines left.
pub(crate) fn table(files: &[FileCoverage]) -> String {
    let share = |functions: &mut dyn Iterator<Item = &FunctionCoverage>| {
        let lines: Vec<_> = functions.flat_map(|function| &function.lines).collect();
        let played = lines.iter().filter(|(_, times)| *times > 0).count();
        format!(
            "{played} of {} lines, {}%",
            lines.len(),
            100 * played / lines.len().max(1)
        )
    };
    let mut table = String::new();
    for FileCoverage { file, functions } in files {
        table += &format!("{file}: {}\n", share(&mut functions.iter()));
        for FunctionCoverage { name, lines, .. } in functions {
            let missed = lines
                .chunk_by(|a, b| (a.1 == 0) == (b.1 == 0))
                .filter(|run| run[0].1 == 0)
                .map(|run| match run {
                    [(only, _)] => only.to_string(),
                    _ => format!("{}-{}", run[0].0, run[run.len() - 1].0),
                });
            let missed = Vec::from_iter(missed).join(", ");
            table.extend((!missed.is_empty()).then(|| format!("  {name}: not {missed}\n")));
        }
    }
    table
        + &format!(
            "played: {}",
            share(&mut files.iter().flat_map(|file| &file.functions))
        )
}

pub(crate) fn lcov(files: &[FileCoverage]) -> String {
    let mut out = String::new();
    for FileCoverage { file, functions } in files {
        out += &format!("SF:{file}\n");
        // A name must be unique in its file, and many types have a `new`.
        for FunctionCoverage {
            name, line, calls, ..
        } in functions
        {
            out += &format!("FN:{line},{name}@{line}\nFNDA:{calls},{name}@{line}\n");
        }
        let called = functions
            .iter()
            .filter(|function| function.calls > 0)
            .count();
        out += &format!("FNF:{}\nFNH:{called}\n", functions.len());
        let lines: Vec<_> = functions
            .iter()
            .flat_map(|function| &function.lines)
            .collect();
        out.extend(
            lines
                .iter()
                .map(|(line, times)| format!("DA:{line},{times}\n")),
        );
        let played = lines.iter().filter(|(_, times)| *times > 0).count();
        out += &format!("LF:{}\nLH:{played}\nend_of_record\n", lines.len());
    }
    out
}
