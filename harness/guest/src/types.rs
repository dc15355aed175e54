//! The types of a native engine's setups and inputs. One in WebAssembly takes any value, and may have a schema.

// They are in another language.
#![allow(unsafe_code)]

use driftless::json::{Json, Misfit, Step};
use driftless::protocol::shim::Root;
use driftless::protocol::{Samples, Script};

use crate::engine::{self, list, text};
use crate::tape;

pub(crate) const IS_NATIVE: bool = cfg!(not(target_family = "wasm"));

// The first is called only if it is.
#[cfg_attr(target_family = "wasm", link(wasm_import_module = "engine"))]
extern "C" {
    fn driftless_engine_read(of: u32, is_input: u32, value: *const u8, n: usize) -> u32;
    fn driftless_engine_root(game: u32, function: &mut usize) -> usize;
    fn driftless_engine_invent(of: u32, is_input: u32, seed: u64, count: u32);
}

/// `path` leads from the scenario to the value.
pub(crate) fn check(of: u32, is_input: bool, value: &Json, path: &[Step]) -> Result<(), Misfit> {
    if !IS_NATIVE {
        return Ok(());
    }
    let tape = tape::write(value);
    // SAFETY: the engine only reads the slice, and only during the call.
    if unsafe { driftless_engine_read(of, is_input.into(), tape.as_ptr(), tape.len()) }
        == engine::OK
    {
        return Ok(());
    }
    let answer = engine::answer();
    let inner = list(&answer, "path").iter().filter_map(|step| match step {
        Json::Text(key) => Some(Step::Key(key.clone())),
        Json::Unsigned(index) => Some(Step::Index(*index as u64)),
        _ => None,
    });
    let path = path.iter().cloned().chain(inner).collect();
    Err(Misfit::at(
        path,
        text(&answer, "message").unwrap_or_default(),
    ))
}

/// Reads all its values now, so that a bad input is refused even if the run would end before it.
pub(crate) fn check_script(of: u32, script: &Script) -> Result<(), Misfit> {
    let key = |name: &str| Step::Key(name.to_owned());
    check(
        of,
        false,
        script.setup.as_ref().unwrap_or(&Json::Null),
        &[key("setup")],
    )?;
    for (index, input) in (0..).zip(&script.inputs).filter(|_| IS_NATIVE) {
        check(
            of,
            true,
            &input.value,
            &[key("inputs"), Step::Index(index), key("input")],
        )?;
    }
    Ok(())
}

pub(crate) fn invent(of: u32, seed: u64, count: u32) -> Samples {
    let [setups, inputs] = [(0, seed), (1, !seed)].map(|(is_input, seed)| {
        // SAFETY: it gets no pointer.
        unsafe { driftless_engine_invent(of, is_input, seed, count) };
        match engine::answer() {
            Json::List(values) => values,
            _ => Vec::new(),
        }
    });
    Samples {
        setups,
        inputs,
        unexplored: Vec::new(),
    }
}

pub(crate) fn root(game: u32) -> Option<Root> {
    if !IS_NATIVE {
        return None;
    }
    let mut code = 0;
    // SAFETY: the engine writes only to `code`.
    let address = unsafe { driftless_engine_root(game, &mut code) };
    (address != 0).then_some(Root { code, address })
}
