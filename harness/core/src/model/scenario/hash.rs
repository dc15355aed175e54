//! The hash of a scenario. Goldens and bundles hold it, so it must never change, and does not
//! follow the protocol's encoding.

use driftless::json::Json;
use driftless::protocol::Script;
use sha2::{Digest, Sha256};

use super::Scenario;

impl Scenario {
    /// Identifies what is played, however the file spells it.
    pub fn hash(&self) -> String {
        let Script {
            simulation,
            seed,
            setup,
            ticks,
            inputs,
            save,
            packed,
        } = &*self.script;
        let mut inputs: Vec<_> = inputs.iter().collect();
        // Without held inputs, the file's order matters only within a tick.
        if inputs.iter().all(|input| input.until == input.tick) {
            inputs.sort_by_key(|input| input.tick);
        }
        // It is the hash of one list, made piece by piece so that the inputs are not copied.
        let mut hasher = Sha256::new_with_prefix("[");
        hash_json(&mut hasher, &Json::Text(simulation.clone()));
        hash_json(&mut hasher, &Json::Unsigned((*seed).into()));
        hash_json(&mut hasher, &Json::List(setup.iter().cloned().collect()));
        hash_json(&mut hasher, &Json::Unsigned((*ticks).into()));
        hasher.update("[");
        for input in inputs {
            hasher.update(format!("[{};{};", input.tick, input.until));
            hash_json(&mut hasher, &input.value);
            hasher.update("]");
        }
        hasher.update("]");
        hash_json(&mut hasher, &self.sweep.to_value());
        let save = save.iter().map(|bytes| (u64::MAX, bytes));
        for (start, bytes) in save.chain(packed.iter().map(|it| (it.after, &it.bytes))) {
            hasher.update(format!("{start};{};", bytes.len()));
            hasher.update(bytes);
        }
        hasher.update("]");
        hex::encode(&hasher.finalize()[..16])
    }
}

fn hash_json(hasher: &mut Sha256, json: &Json) {
    match json {
        Json::Float(float) => hasher.update(format!("f{:x}/{:x};", float.f64_bits, float.f32_bits)),
        Json::List(items) => {
            hasher.update(b"[");
            items.iter().for_each(|item| hash_json(hasher, item));
            hasher.update(b"]");
        }
        Json::Object(entries) => {
            hasher.update(b"{");
            for (key, value) in entries {
                hash_json(hasher, &Json::Text(key.clone()));
                hash_json(hasher, value);
            }
            hasher.update(b"}");
        }
        scalar => hasher.update(format!("{scalar};")),
    }
}
