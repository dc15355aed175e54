//! `driftless_serve`, and the functions that `driftless_guest.h` asks of an engine.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{c_char, c_int};
use std::io::IsTerminal;

use driftless::json::{Dice, Json, Misfit, Step};
use driftless_guest::exports::{
    driftless_answer, driftless_greet, driftless_open, driftless_resume,
};
use driftless_guest::tape;

use super::simulation::{Checkpoint, Game, Outcome, Simulation};
use super::values::{Type, Values};
use super::{items, text};

const OK: u32 = 0;
const REFUSED: u32 = 1;

#[derive(Default)]
struct Engine {
    simulations: Vec<&'static Simulation>,
    games: BTreeMap<u32, Playing>,
    /// Holds the latest answer.
    memory: Vec<u8>,
}

/// Its parts are dropped in this order, and any may point into a later one.
struct Playing {
    checkpoint: Option<Checkpoint>,
    game: Game,
    /// The latest inputs and their tape, since most ticks repeat them.
    inputs: Option<(Vec<u8>, Values)>,
    received: Option<Values>,
    _setup: Values,
}

thread_local! {
    /// Never dropped, since a game that calls `exit` does so while this is borrowed.
    static ENGINE: &'static RefCell<Engine> = Box::leak(Box::default());
}

#[no_mangle]
unsafe extern "C" fn driftless_serve(
    facts: *const c_char,
    first: *const &'static Simulation,
    count: usize,
) -> c_int {
    // SAFETY: `DRIFTLESS_MAIN` passes a C string, and so many simulations that are never freed.
    let (build, simulations) = unsafe { (crate::build(&text(facts)), items(first, count)) };
    let listed = match simulations.iter().map(|it| it.listed()).collect() {
        _ if std::io::stdin().is_terminal() => {
            Err("This is a driftless adapter. Run it with `driftless check`.".into())
        }
        listed => listed,
    };
    let listed = match listed {
        Ok(listed) => listed,
        Err(why) => {
            eprintln!("{why}");
            return 2;
        }
    };
    ENGINE.with(|it| it.borrow_mut().simulations = simulations.to_vec());
    let hello = tape::write(&Json::object(vec![
        ("target".into(), Json::Text(build.target)),
        ("compiler".into(), Json::Text(build.compiler)),
        ("assertions".into(), Json::Bool(build.debug_assertions)),
        (
            "features".into(),
            Json::List(build.target_features.into_iter().map(Json::Text).collect()),
        ),
        ("simulations".into(), Json::List(listed)),
    ]));
    #[cfg(unix)]
    super::evidence::prepare();
    driftless_open();
    // SAFETY: it only reads the slice.
    unsafe { driftless_greet(hello.as_ptr(), hello.len()) };
    driftless_resume() as c_int
}

fn answer(bytes: &[u8]) {
    // SAFETY: each answer lies in `Engine::memory`, which only the next call changes.
    unsafe { driftless_answer(bytes.as_ptr(), bytes.len()) };
}

impl Engine {
    fn say(&mut self, value: &Json) {
        self.memory = tape::write(value);
        answer(&self.memory);
    }

    fn refuse(&mut self, message: String, path: &[Step]) -> u32 {
        let step = |step: &Step| match step {
            Step::Key(key) => Json::Text(key.clone()),
            Step::Index(index) => Json::Unsigned((*index).into()),
        };
        let path = Json::List(path.iter().map(step).collect());
        self.say(&Json::object(vec![
            ("message".into(), Json::Text(message)),
            ("path".into(), path),
        ]));
        REFUSED
    }

    fn type_of(&self, simulation: u32, is_input: u32) -> &'static Type {
        let simulation = self.simulations[simulation as usize];
        match is_input {
            0 => simulation.setup(),
            _ => simulation.input(),
        }
    }
}

/// Returns the status of a call.
fn status(work: impl FnOnce(&mut Engine) -> Outcome) -> u32 {
    let engine = &mut *ENGINE.with(|it| *it).borrow_mut();
    work(engine).map_or_else(|message| engine.refuse(message, &[]), |()| OK)
}

fn with_game(number: u32, work: impl FnOnce(&mut Playing, &mut Vec<u8>) -> Outcome) -> u32 {
    status(|engine| {
        work(
            engine.games.get_mut(&number).ok_or("it has not begun")?,
            &mut engine.memory,
        )
    })
}

fn parsed(tape: &[u8]) -> Json {
    tape::json(tape).expect("the guest has written it")
}

fn described(misfit: Misfit) -> String {
    misfit.to_string()
}

fn begin(
    number: u32,
    simulation: u32,
    setup: &[u8],
    make: impl FnOnce(&'static Simulation, &Values) -> Outcome<Game>,
) -> u32 {
    status(|engine| {
        let of = engine.simulations[simulation as usize];
        let setup = Values::read(of.setup(), vec![parsed(setup)]).map_err(described)?;
        // As on loading in a real game, the old one ends first. It may own the engine's statics.
        engine.games.remove(&number);
        let playing = Playing {
            checkpoint: None,
            game: make(of, &setup)?,
            inputs: None,
            received: None,
            _setup: setup,
        };
        engine.games.insert(number, playing);
        Ok(())
    })
}

/// The values of a list of inputs.
fn inputs<'a>(
    held: &'a mut Option<(Vec<u8>, Values)>,
    of: &Simulation,
    tape: &[u8],
) -> Outcome<&'a Values> {
    let same = held.take().filter(|it| it.0 == tape);
    let read = || match parsed(tape) {
        Json::List(all) => Values::read(of.input(), all).map_err(described),
        _ => Err("its inputs are no list".to_owned()),
    };
    Ok(&held
        .insert(same.map_or_else(|| read().map(|it| (tape.to_vec(), it)), Ok)?)
        .1)
}

#[no_mangle]
unsafe extern "C" fn driftless_engine_start(
    game: u32,
    of: u32,
    seed: u64,
    setup: *const u8,
    length: usize,
) -> u32 {
    // SAFETY: the guest passes so many bytes.
    let setup = unsafe { items(setup, length) };
    begin(game, of, setup, |of, setup| Game::start(of, seed, setup))
}

#[no_mangle]
unsafe extern "C" fn driftless_engine_restore(
    game: u32,
    of: u32,
    save: *const u8,
    length: usize,
    setup: *const u8,
    setup_length: usize,
) -> u32 {
    // SAFETY: the guest passes so many bytes.
    let (save, setup) = unsafe { (items(save, length), items(setup, setup_length)) };
    begin(game, of, setup, |of, setup| Game::restore(of, setup, save))
}

#[no_mangle]
unsafe extern "C" fn driftless_engine_step(game: u32, tape: *const u8, length: usize) -> u32 {
    // SAFETY: the guest passes so many bytes.
    let tape = unsafe { items(tape, length) };
    with_game(game, |it, _| {
        match it.received.take().filter(|_| tape.is_empty()) {
            Some(received) => it.game.step(&received),
            None => it.game.step(inputs(&mut it.inputs, it.game.of, tape)?),
        }
    })
}

#[no_mangle]
unsafe extern "C" fn driftless_engine_transmit(game: u32, tape: *const u8, length: usize) -> u32 {
    // SAFETY: the guest passes so many bytes.
    let tape = unsafe { items(tape, length) };
    with_game(game, |it, _| {
        it.received = Some(
            it.game
                .of
                .transmit(inputs(&mut it.inputs, it.game.of, tape)?)?,
        );
        Ok(())
    })
}

#[no_mangle]
extern "C" fn driftless_engine_state(game: u32, named: u32) -> u32 {
    with_game(game, |it, memory| {
        it.game
            .of
            .state(it.game.pointer, memory, named != 0)
            .map(answer)
    })
}

#[no_mangle]
extern "C" fn driftless_engine_save(game: u32) -> u32 {
    with_game(game, |it, memory| it.game.save(memory).map(answer))
}

#[no_mangle]
extern "C" fn driftless_engine_checkpoint(game: u32) -> u32 {
    with_game(game, |it, _| {
        it.game.checkpoint().map(|made| it.checkpoint = Some(made))
    })
}

#[no_mangle]
extern "C" fn driftless_engine_rewind(game: u32) -> u32 {
    with_game(game, |it, _| {
        it.game
            .rewind(&it.checkpoint.take().ok_or("it has no checkpoint")?)
    })
}

#[no_mangle]
extern "C" fn driftless_engine_fast_forward(game: u32, ticks: u32) -> u32 {
    with_game(game, |it, _| it.game.fast_forward(ticks.into()))
}

#[no_mangle]
extern "C" fn driftless_engine_present(game: u32) -> u32 {
    with_game(game, |it, _| it.game.present())
}

#[no_mangle]
extern "C" fn driftless_engine_invariants(game: u32) -> u32 {
    with_game(game, |it, _| it.game.invariants())
}

#[no_mangle]
extern "C" fn driftless_engine_drop(game: u32) {
    ENGINE.with(|it| it.borrow_mut().games.remove(&game));
}

#[no_mangle]
unsafe extern "C" fn driftless_engine_read(
    simulation: u32,
    is_input: u32,
    tape: *const u8,
    length: usize,
) -> u32 {
    // SAFETY: the guest passes so many bytes.
    let value = parsed(unsafe { items(tape, length) });
    let engine = &mut *ENGINE.with(|it| *it).borrow_mut();
    match Values::read(engine.type_of(simulation, is_input), vec![value]) {
        Ok(_) => OK,
        Err(misfit) => engine.refuse(misfit.to_string(), misfit.path()),
    }
}

#[no_mangle]
extern "C" fn driftless_engine_invent(simulation: u32, is_input: u32, seed: u64, count: u32) {
    let engine = &mut *ENGINE.with(|it| *it).borrow_mut();
    let (of, dice) = (engine.type_of(simulation, is_input), &mut Dice::new(seed));
    engine.say(&Json::List(
        (0..count).filter_map(|_| of.invent(dice)).collect(),
    ));
}

#[no_mangle]
unsafe extern "C" fn driftless_engine_abort(text: *const u8, length: usize) {
    // SAFETY: the guest passes so many bytes.
    let text = unsafe { items(text, length) };
    eprintln!("driftless: {}", String::from_utf8_lossy(text));
    std::process::exit(1);
}

#[no_mangle]
extern "C" fn driftless_engine_root(game: u32, function: &mut usize) -> usize {
    let root = ENGINE.with(|it| it.borrow().games.get(&game)?.game.root());
    *function = root.unwrap_or_default().0;
    root.unwrap_or_default().1
}

#[no_mangle]
unsafe extern "C" fn driftless_engine_begin_run(plan: *const u8, length: usize) {
    // SAFETY: the guest passes so many bytes.
    let plan = parsed(unsafe { items(plan, length) });
    if plan.get(&Step::Key("notesCalls".into())).is_some() {
        #[cfg(unix)]
        super::evidence::note_the_end();
    }
}

// A native engine never waits, and has the real shim.

#[no_mangle]
extern "C" fn driftless_engine_poll(_: u32) -> u32 {
    OK
}

#[no_mangle]
extern "C" fn driftless_engine_end_run() {
    answer(&[]);
}

#[no_mangle]
extern "C" fn driftless_engine_describe() {}
