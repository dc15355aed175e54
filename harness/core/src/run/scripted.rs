//! A language whose engines are a few lines in memory, so that tests need no compiler or process.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use driftless::Digester;
use driftless::protocol::{ENCODING, Hello, Offer, Script};
use driftless::state::State;

use super::{Event, Side, Watch};
use crate::error::{Error, Result};
use crate::language::{BuildKind, Engine, Language, Linked, NoEngine, Say, Traits, Workspace};
use crate::model::finding::Cause;
use crate::model::mode::Mode;
use crate::model::run::{End, Ended, Failure};
use crate::model::scenario::Case;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub(crate) struct Game {
    gold: u64,
    noise: u64,
}

/// It has one simulation, `game`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scripted {
    pub platforms: Vec<String>,
    pub flaws: Vec<Flaw>,
}

/// What goes wrong from one tick on. Where a key is none, it holds for all.
#[derive(Clone, Debug)]
pub(crate) struct Flaw {
    pub platform: Option<&'static str>,
    pub mode: Option<Mode>,
    pub seed: Option<u64>,
    pub tick: u64,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// `gold` is off by one from then on.
    Drifts,
    /// `noise` is.
    Hums,
    /// `gold` is off by one in that tick alone.
    Flickers,
    Crashes,
    Rejects,
    /// The adapter stops answering, with no ending.
    BreaksOff,
}

impl Scripted {
    pub(crate) fn of(workspace: &Workspace) -> Option<&Self> {
        (&*workspace.language as &dyn std::any::Any).downcast_ref()
    }

    pub(crate) fn hello() -> Hello {
        Hello {
            encoding: ENCODING,
            build: driftless::protocol::Build {
                target: String::new(),
                compiler: String::new(),
                debug_assertions: false,
                target_features: Vec::new(),
            },
            simulations: vec![Offer {
                name: "game".into(),
                rules: 1,
                rollback: true,
                fast_forward: true,
                ..Offer::default()
            }],
            capabilities: Vec::new(),
        }
    }

    /// The state at one tick of a run in all these modes at once, or what has ended the run.
    pub(crate) fn state(
        &self,
        platform: &str,
        modes: &[Mode],
        seed: u64,
        tick: u64,
    ) -> Result<Game, Effect> {
        let mut game = Game {
            gold: seed * 1000 + tick * 2,
            noise: 0,
        };
        for flaw in &self.flaws {
            let applies = flaw.platform.is_none_or(|it| it == platform)
                && flaw.mode.is_none_or(|it| modes.contains(&it))
                && flaw.seed.is_none_or(|it| it == seed);
            match flaw.effect {
                _ if !applies || tick < flaw.tick => {}
                Effect::Drifts => game.gold += 1,
                Effect::Flickers => game.gold += u64::from(tick == flaw.tick),
                Effect::Hums => game.noise += 1,
                effect => return Err(effect),
            }
        }
        Ok(game)
    }

    pub(super) fn events(&self, side: &Side, cases: &[&Case], watch: Watch) -> Vec<Result<Event>> {
        let run = |case: &&Case| self.run(side, &case.script, watch);
        cases.iter().flat_map(run).collect()
    }

    fn run(&self, side: &Side, script: &Script, watch: Watch) -> Vec<Result<Event>> {
        let modes = Vec::from_iter(side.spec.parts().iter().map(|it| it.mode));
        let mut events = Vec::new();
        for tick in 0..=script.ticks {
            let end = match self.state(side.platform(), &modes, script.seed, tick) {
                Ok(_) if modes == [Mode::FastForward] && tick % 3 > 0 && tick < script.ticks => {
                    continue;
                }
                Ok(game) => {
                    events.push(Ok(Event::Digests(
                        tick,
                        vec![Digester::default().digest(&game).unwrap()],
                    )));
                    let is_wanted = watch
                        .states
                        .is_some_and(|(first, last)| (first..=last).contains(&tick));
                    events.extend(is_wanted.then(|| Ok(Event::State(State::capture(&game).ok()))));
                    continue;
                }
                Err(Effect::Crashes) => {
                    Ok(End::Failed(Failure::new(Cause::Crash, "it crashed".into())))
                }
                Err(Effect::Rejects) => Ok(End::Rejected(Vec::new(), "no".into())),
                Err(_) => Err(Error::Unable("it broke off".into())),
            };
            events.push(end.map(|end| Event::End(Ended { tick, end })));
            return events;
        }
        events.push(Ok(Event::End(Ended::complete(script.ticks))));
        events
    }
}

impl Language for Scripted {
    fn platforms(&self) -> Result<Vec<String>> {
        Ok(self.platforms.clone())
    }

    fn build(
        &self,
        names: &[String],
        _: BuildKind,
        _: Say<'_>,
    ) -> Result<Vec<Result<Engine, NoEngine>>> {
        let engine = |name: &String| match name.as_str() {
            "missing" => Err(NoEngine::Missing("a compiler".into())),
            _ => Ok(Engine {
                platform: name.clone(),
                traits: Traits {
                    target: name.clone(),
                    ..Traits::default()
                },
                ..Engine::default()
            }),
        };
        Ok(names.iter().map(engine).collect())
    }

    fn revision(&self, _: &Path, _: PathBuf) -> Result<Workspace> {
        Err(Error::Unable("it has no history".into()))
    }

    fn pin_dependencies(&self) -> Result<()> {
        Ok(())
    }

    fn pinned(&self) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    fn linked(&self) -> Result<Linked> {
        Ok(Linked::default())
    }

    fn embedded_files(&self, _: &Engine) -> BTreeSet<PathBuf> {
        BTreeSet::new()
    }

    fn with_contents(&self, _: &Engine, _: &[(PathBuf, Vec<u8>)]) -> Result<BuildKind> {
        Ok(BuildKind::Plain)
    }
}
