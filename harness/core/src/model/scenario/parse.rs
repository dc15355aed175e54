//! The keys of a scenario file, and what each may hold.

use std::sync::Arc;

use driftless::json::Json;
use driftless::protocol::{Input, Script};
use serde_json::value::RawValue;

use super::reader::{Keys, MAX_DEPTH, Reader, Result};
use super::sweep::{Axis, MAX_MEMBERS, Sweep};
use super::{MAX_TICKS, Scenario};

const MAX_PEERS: usize = 256;

pub fn parse(text: &str) -> Result<Scenario> {
    let (mut reader, whole) = Reader::open(text)?;
    reader.scenario(whole)
}

impl<'a> Reader<'a> {
    fn scenario(&mut self, raw: &'a RawValue) -> Result<Scenario> {
        let known = [
            "simulation",
            "seed",
            "setup",
            "ticks",
            "inputs",
            "long",
            "rules",
            "sweep",
            "peers",
            "save",
        ];
        let keys = self.keys(raw, "a scenario", &known)?;
        let simulation = self.read(self.required(&keys, "simulation")?, "simulation")?;
        let ticks = self.integer(self.required(&keys, "ticks")?, "ticks", 0, MAX_TICKS)?;
        let setup = keys.get("setup").map(|raw| self.value(raw, 0));
        let setup = setup.transpose()?;
        let sweep = self.family(&keys, "sweep", setup.as_ref())?;
        let peers = self.peers(&keys, setup.as_ref(), &sweep)?;
        let seed = match (sweep.varies_seed() || peers.varies_seed(), keys.get("seed")) {
            (true, Some(raw)) => {
                return Err(self.error(raw, "the sweep gives `seed` too; remove one"));
            }
            (true, None) => 0,
            (false, _) => self.seed(self.required(&keys, "seed")?)?,
        };
        let script = Script {
            simulation,
            seed,
            setup,
            ticks,
            inputs: self.inputs(&keys, ticks)?,
            save: keys.get("save").map(|raw| self.save(raw)).transpose()?,
            packed: Vec::new(),
        };
        let script = peers.member(0, &Arc::new(script)).script;
        Ok(Scenario {
            long: self.optional(&keys, "long")?.unwrap_or(false),
            rules: self.optional(&keys, "rules")?,
            sweep,
            peers,
            ..Scenario::unsaved(String::new(), script)
        })
    }

    fn seed(&self, raw: &RawValue) -> Result<u64> {
        let digits = raw.get().trim_matches('"').trim();
        let cause = "a seed is a whole number below 2^64, or a string of its digits";
        digits.parse().map_err(|_| self.error(raw, cause))
    }

    fn save(&self, raw: &'a RawValue) -> Result<Arc<[u8]>> {
        hex::decode(self.read::<String>(raw, "save")?)
            .map(Arc::from)
            .map_err(|_| self.error(raw, "`save` is a string of hexadecimal digits"))
    }

    fn inputs(&mut self, keys: &Keys<'a>, ticks: u64) -> Result<Vec<Input>> {
        let Some(raw) = keys.get("inputs") else {
            return Ok(Vec::new());
        };
        let items = self.list(raw, "inputs")?.into_iter();
        items.map(|raw| self.input(raw, ticks)).collect()
    }

    fn input(&mut self, raw: &'a RawValue, ticks: u64) -> Result<Input> {
        let keys = self.keys(raw, "an input", &["tick", "until", "input"])?;
        let tick = self.integer(self.required(&keys, "tick")?, "tick", 1, ticks)?;
        let until = match keys.get("until") {
            Some(raw) => self.integer(raw, "until", tick, ticks)?,
            None => tick,
        };
        let value = self.value(self.required(&keys, "input")?, 0)?;
        Ok(Input { tick, until, value })
    }

    /// A list of seeds, or a range of them.
    fn seeds(&self, raw: &'a RawValue) -> Result<Vec<u64>> {
        if !raw.get().starts_with('{') {
            let items = self.list(raw, "seed")?.into_iter();
            return items.map(|seed| self.seed(seed)).collect();
        }
        let keys = self.keys(raw, "a range of seeds", &["from", "count"])?;
        let from = self.seed(self.required(&keys, "from")?)?;
        let most = (MAX_MEMBERS as u64).min((u64::MAX - from).saturating_add(1));
        let count = self.integer(self.required(&keys, "count")?, "count", 1, most)?;
        Ok((from..=from + (count - 1)).collect())
    }

    fn axis(&mut self, what: &str, key: String, raw: &'a RawValue) -> Result<Axis> {
        let is_in_setup =
            key.split('.').next() == Some("setup") && key.split('.').count() <= MAX_DEPTH / 2;
        let values: Vec<Json> = if key == "seed" {
            let seeds = self.seeds(raw)?.into_iter();
            seeds.map(|seed| Json::Unsigned(seed.into())).collect()
        } else if is_in_setup {
            self.items(raw, &key, 1)?
        } else {
            let cause =
                format!("the keys of `{what}` are `seed`, `setup` or `setup.FIELD`, not `{key}`");
            return Err(self.error(raw, cause));
        };
        if values.is_empty() {
            return Err(self.error(raw, format!("`{what}` has no values for `{key}`")));
        }
        Ok(Axis { key, values })
    }

    /// The sweep or the peers.
    fn family(&mut self, keys: &Keys<'a>, what: &str, setup: Option<&Json>) -> Result<Sweep> {
        let Some(raw) = keys.get(what) else {
            return Ok(Sweep::default());
        };
        let entries = self.entries(raw, what)?.into_iter();
        let axes = entries
            .map(|(key, raw)| self.axis(what, key, raw))
            .collect::<Result<_>>()?;
        Sweep::new(axes, setup).map_err(|cause| self.error(raw, cause))
    }

    fn peers(&mut self, keys: &Keys<'a>, setup: Option<&Json>, sweep: &Sweep) -> Result<Sweep> {
        let peers = self.family(keys, "peers", setup)?;
        let cause = match peers.clash(sweep) {
            Some(key) => format!("the peers' `{key}` clashes with the sweep"),
            None if peers.members() > MAX_PEERS => {
                format!("more peers than the limit of {MAX_PEERS}")
            }
            None => return Ok(peers),
        };
        Err(self.error(self.required(keys, "peers")?, cause))
    }
}

#[cfg(test)]
mod tests {
    use super::super::reader::MAX_VALUES;
    use super::*;

    fn with(rest: &str) -> Result<Scenario> {
        parse(&format!(
            "{{\n\"simulation\": \"game\", \"ticks\": 9,\n{rest}\n}}"
        ))
    }

    #[test]
    fn each_fault_names_its_line_and_cause() {
        let deep = format!(
            "\"seed\": 1, \"setup\": {}{}",
            "[".repeat(99),
            "]".repeat(99)
        );
        for (rest, line, cause) in [
            ("\"seed\": 1,\n\"tick\": 2", 4, "unknown key `tick`"),
            ("\"seed\": 1,", 4, "no comma after the last element"),
            ("// the boss", 3, "no comments"),
            ("\"seed\" 1", 3, "expected `:` at column 8"),
            ("\"long\": true", 1, "`seed` is missing"),
            ("\"seed\": -1", 3, "a seed is a whole number"),
            ("\"seed\": 1,\n\"seed\": 2", 4, "`seed` is given twice"),
            ("\"seed\": 1, \"setup\": {\n\"a\": 1e999 }", 4, "too large"),
            (
                "\"seed\": 1, \"inputs\": [\n{\"tick\": 10, \"input\": 1}]",
                4,
                "from 1 to 9",
            ),
            (
                "\"seed\": 1, \"inputs\": [{\"tick\": 3, \"until\": 2, \"input\": 1}]",
                3,
                "from 3",
            ),
            (
                "\"sweep\": {\"seed\": {\"from\": 0, \"count\": 99999999}}",
                3,
                "from 1 to 65536",
            ),
            ("\"seed\": 1, \"sweep\": {\"ticks\": [1]}", 3, "not `ticks`"),
            (
                "\"seed\": 1, \"sweep\": {\"setup.a.b\": [1]},\n\"peers\": {\"setup.a\": [1, 2]}",
                4,
                "`setup.a` clashes with the sweep",
            ),
            (
                "\"seed\": 1, \"sweep\": {\"setup\": [{}, 5]},\n\"peers\": {\"setup.a\": [1, 2]}",
                4,
                "`setup.a` clashes with the sweep",
            ),
            (
                "\"seed\": 1, \"peers\": {\"local\": [0, 1]}",
                3,
                "the keys of `peers`",
            ),
            (&deep, 3, "nested deeper"),
        ] {
            let bad = with(rest).unwrap_err();
            assert!(
                bad.line == line && bad.cause.contains(cause),
                "{rest}: {bad}"
            );
        }
    }

    #[test]
    fn spelling_does_not_change_the_hash_and_a_value_does() {
        let hash = |rest| with(rest).unwrap().hash();
        let plain = hash(r#""seed": 7, "setup": {"a": 0.5, "b": "x"}"#);
        assert_eq!(
            plain,
            hash("\"setup\":{\"b\":\"\\u0078\",\r\n\"a\":5e-1},\"seed\":\"7\",\"inputs\":[]")
        );
        assert_ne!(
            plain,
            hash(r#""seed": 7, "setup": {"a": 0.5000000000000001, "b": "x"}"#)
        );
    }

    #[test]
    fn a_float_keeps_its_bits() {
        let mut rng = fastrand::Rng::with_seed(1);
        for value in (0..2000)
            .map(|_| f64::from_bits(rng.u64(..)))
            .filter(|x| x.is_finite())
        {
            let setup = with(&format!("\"seed\": 1, \"setup\": {value:?}"))
                .unwrap()
                .script
                .setup
                .clone();
            let read: f64 = driftless::json::parse(&setup.unwrap()).unwrap();
            assert_eq!(read.to_bits(), value.to_bits());
        }
    }

    #[test]
    fn too_many_values_are_refused() {
        let bad = with(&format!(
            "\"seed\": 1, \"setup\": [{}0]",
            "0,".repeat(MAX_VALUES)
        ));
        assert!(
            bad.unwrap_err()
                .cause
                .contains("more values than the limit")
        );
    }
}
