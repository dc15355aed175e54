//! One run with its states, for `replay`.

use std::sync::mpsc::sync_channel;
use std::thread;

use super::Checker;
use crate::compare::{self, Path, Reader};
use crate::error::{Error, Result};
use crate::model::scenario::Case;
use crate::run::{Side, Stream, Watch};
use crate::verdict::results::Replay;

const MAX_FOLLOWED: usize = 100_000;

/// Fills in the state at the replay's tick, and each change of the fields to follow.
/// There is nothing to show if the run ends before the tick.
/// What the engine prints meanwhile is passed on.
pub fn watch(
    follow: &[String],
    checker: &Checker<'_>,
    side: &Side,
    case: &Case,
    replay: Replay,
) -> Result<Option<Replay>> {
    let first = if follow.is_empty() { replay.tick } else { 0 };
    let progress = checker.progress;
    let (prints, printed) = sync_channel::<Vec<u8>>(16);
    thread::scope(|scope| {
        // This thread ends once the process has exited and its pipes are empty.
        scope.spawn(move || {
            printed
                .iter()
                .for_each(|it| progress.relay(&String::from_utf8_lossy(&it)))
        });
        let window = (first, replay.tick);
        let watch = Watch {
            states: Some(window),
            prints: Some(&prints),
            ..Watch::default()
        };
        let run = Stream::open(side, &[case], watch);
        drop(prints);
        read(
            Reader::new(run?).with_states(window, 0),
            first,
            follow,
            replay,
        )
    })
}

fn read(
    mut run: Reader,
    first: u64,
    follow: &[String],
    mut replay: Replay,
) -> Result<Option<Replay>> {
    let mut latest = vec![None; follow.len()];
    while let Some(tick) = run.seek(first)? {
        let past = || Error::Unable(format!("the state at tick {tick} is past the limits"));
        let state = run.take_state().ok_or_else(past)?;
        run.pass(tick);
        for (path, latest) in follow.iter().zip(&mut latest) {
            let value = Path::find_text(path, &state);
            if value != latest.as_ref() {
                replay.followed.push((
                    tick,
                    path.clone(),
                    value.map_or("absent".into(), compare::show),
                ));
                *latest = value.cloned();
            }
        }
        if replay.followed.len() > MAX_FOLLOWED {
            let limit = format!("the followed fields change more than {MAX_FOLLOWED} times");
            return Err(Error::Input(format!(
                "{limit}; stop sooner with --tick {}",
                tick - 1
            )));
        }
        if tick == replay.tick {
            let unseen = follow
                .iter()
                .find(|path| !replay.followed.iter().any(|change| change.1 == **path));
            if let Some(path) = unseen {
                return Err(Error::Input(format!(
                    "no state has a field `{path}`; leave out --follow to see the fields"
                )));
            }
            return Ok(Some(Replay {
                state: compare::to_json(&state),
                ..replay
            }));
        }
    }
    Ok(None)
}
