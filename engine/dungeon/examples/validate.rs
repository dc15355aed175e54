//! Both sides of validation: `play` writes an account's log, and `check` replays it as a server.

use std::error::Error;
use std::fs::{self, File};
use std::io::Read;
use std::process::ExitCode;
use std::time::Duration;

use dungeon::{Game, Input, LoggedGame, MAX_LOG_BYTES, Place, Setup, account_seed, validate};

const USAGE: &str = "usage: validate play FILE ACCOUNT
       validate check FILE ACCOUNT SECONDS_PASSED";

/// A real server keeps this to itself and hands the player only the seed.
const SECRET: &[u8] = b"example secret";

fn main() -> ExitCode {
    let args = std::env::args_os().skip(1);
    let args: Vec<String> = args.map(|arg| arg.to_string_lossy().into()).collect();
    let result = match &args[..] {
        [verb, file, account] if verb == "play" => play(file, account),
        [verb, file, account, seconds] if verb == "check" => check(file, account, seconds),
        _ => Err(USAGE.into()),
    };
    match result {
        Ok(game) => {
            println!("{:#?}", game.hero());
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

/// One hour in all: ten minutes live, and then the game is quit for fifty.
fn play(file: &str, account: &str) -> Result<Game, Box<dyn Error>> {
    let mut player = LoggedGame::new(account_seed(SECRET, account), Setup::default());
    player.step(&[Input::Travel(Place::Crypt), Input::StartCombat]);
    player.fast_forward(11_998);
    let (save, log) = (player.save_at(600_000), player.log());
    let (player, _) = LoggedGame::resume(&save, &log, 3_600_000)?;
    fs::write(file, player.log()).map_err(|error| format!("cannot write {file}: {error}"))?;
    println!("logged 3600 s of play to {file}");
    Ok(player.game().clone())
}

fn check(file: &str, account: &str, seconds: &str) -> Result<Game, Box<dyn Error>> {
    let passed = Duration::from_secs(seconds.parse().map_err(|_| USAGE)?);
    let mut log = Vec::new();
    // One byte past the limit is enough for the validator to call the log oversized.
    File::open(file)
        .and_then(|opened| opened.take(MAX_LOG_BYTES as u64 + 1).read_to_end(&mut log))
        .map_err(|error| format!("cannot read {file}: {error}"))?;
    validate(&log, SECRET, account, passed).map_err(|why| format!("{file}: {why}").into())
}
