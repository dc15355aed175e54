//! A recording as a scenario file.

use std::io::Write;
use std::path::Path;

use super::file::Header;
use super::{unshape, Recorder};
use crate::json::Json;
use crate::{Error, Result};

/// What the CLI reads of a scenario file.
pub const MAX_SCENARIO_BYTES: u64 = 64 << 20;
pub const MAX_SCENARIO_VALUES: usize = 2_000_000;

fn count_values(json: &Json) -> usize {
    1 + match json {
        Json::List(items) => items.iter().map(count_values).sum(),
        Json::Object(entries) => entries.iter().map(|entry| count_values(&entry.1)).sum(),
        _ => 0,
    }
}

impl Recorder {
    fn inputs(&self) -> impl Iterator<Item = (u64, Json)> + '_ {
        let ticks = self
            .pending
            .iter()
            .take_while(|it| it.number <= self.last());
        ticks.flat_map(|tick| {
            tick.inputs
                .inputs()
                .filter_map(|it| Some((tick.number, unshape::read(it).ok()?)))
        })
    }

    /// The scenario file's text, which has no digests. A recorder that streams no longer has its
    /// inputs, and gives a text that says so.
    pub fn to_json(&self) -> String {
        if self.stream.is_some() {
            return "This recorder streams, so it has a session and no scenario file.\n".to_owned();
        }
        let Header {
            simulation,
            rules,
            seed,
            setup,
        } = &self.header;
        let (simulation, rules, ticks) = (
            Json::Text(simulation.clone()),
            rules.unwrap_or_default(),
            self.last(),
        );
        let digits =
            |save: &Vec<u8>| String::from_iter(save.iter().map(|byte| format!("{byte:02x}")));
        let save = self.save.as_ref().map_or(String::new(), |save| {
            format!("\n  \"save\": \"{}\",", digits(save))
        });
        let inputs = Vec::from_iter(
            self.inputs()
                .map(|(tick, input)| format!("\n    {{ \"tick\": {tick}, \"input\": {input} }}")),
        )
        .join(",");
        format!(
            "{{\n  \"simulation\": {simulation},\n  \"rules\": {rules},\n  \"seed\": \"{seed}\",\n  \
             \"setup\": {setup},{save}\n  \"ticks\": {ticks},\n  \"inputs\": [{inputs}\n  ]\n}}\n"
        )
    }

    /// Writes a session if `path` ends in `.session`, and else a scenario file. It never holds only a part.
    ///
    /// # Errors
    /// If the file cannot be written, the recorder streams, or a scenario file would be too large to be
    /// played. The recorder still has it all.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let is_session = path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("session"));
        let bytes = if is_session {
            self.to_session()
        } else {
            self.scenario_file()
        };
        let mut partial = path.as_os_str().to_owned();
        partial.push(".partial");
        let attempt = || -> Result<()> {
            let (bytes, mut file) = (bytes?, std::fs::File::create(&partial)?);
            file.write_all(&bytes)?;
            file.sync_all()?;
            Ok(std::fs::rename(&partial, path)?)
        };
        attempt().map_err(|error| {
            std::fs::remove_file(&partial).ok();
            Error::msg(format!("cannot write {}: {error}", path.display()))
        })
    }

    fn scenario_file(&self) -> Result<Vec<u8>> {
        self.require_no_stream()?;
        let values = count_values(&self.header.setup)
            + self.inputs().map(|it| count_values(&it.1)).sum::<usize>();
        let text = (values <= MAX_SCENARIO_VALUES)
            .then(|| self.to_json())
            .filter(|it| it.len() as u64 <= MAX_SCENARIO_BYTES);
        text.map(String::into_bytes).ok_or_else(|| {
            Error::msg("it is too long for a scenario file; end the name in `.session`")
        })
    }
}
