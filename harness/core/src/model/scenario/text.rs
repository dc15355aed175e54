//! Writing a scenario as its file would spell it.

use driftless::json::Json;
use driftless::protocol::Input;

use super::{Scenario, session};

/// Past this, JavaScript and `jq` would round a seed.
const MAX_PLAIN_SEED: u64 = 1 << 53;

impl Scenario {
    pub fn to_json(&self) -> String {
        let script = &self.script;
        let simulation = Json::Text(script.simulation.clone());
        let mut keys = vec![("simulation", simulation.to_string())];
        keys.extend(self.rules.map(|rules| ("rules", rules.to_string())));
        if self.sweep.is_family() {
            keys.push(("sweep", self.sweep.to_value().to_string()));
        }
        if self.peers.is_family() {
            keys.push(("peers", self.peers.to_value().to_string()));
        }
        match script.seed {
            _ if self.sweep.varies_seed() || self.peers.varies_seed() => {}
            seed @ ..MAX_PLAIN_SEED => keys.push(("seed", seed.to_string())),
            seed => keys.push(("seed", format!("\"{seed}\""))),
        }
        if let Some(setup) = &script.setup {
            keys.push(("setup", setup.to_string()));
        }
        if let Some(save) = &script.save {
            keys.push(("save", format!("\"{}\"", hex::encode(save))));
        }
        keys.push(("ticks", script.ticks.to_string()));
        if self.long {
            keys.push(("long", "true".to_owned()));
        }
        let inputs = Vec::from_iter(session::inputs(script, 0).map(input_line)).join(",\n");
        if !inputs.is_empty() {
            keys.push(("inputs", format!("[\n{inputs}\n  ]")));
        }
        let line = |(key, value)| format!("  \"{key}\": {value}");
        let lines: Vec<_> = keys.into_iter().map(line).collect();
        format!("{{\n{}\n}}\n", lines.join(",\n"))
    }
}

fn input_line(Input { tick, until, value }: Input) -> String {
    let held = match until > tick {
        true => format!(", \"until\": {until}"),
        false => String::new(),
    };
    format!("    {{ \"tick\": {tick}{held}, \"input\": {value} }}")
}
