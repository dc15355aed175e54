//! Playing cases on the instrumented build.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use driftless::protocol::{Capability, Hits, Meter};
use rayon::prelude::*;

use crate::check;
use crate::error::{Error, Result};
use crate::language::BuildKind;
use crate::language::coverage::{Count, Map};
use crate::model::finding::Cause;
use crate::model::mode::Mode;
use crate::model::run::Ended;
use crate::model::scenario::Case;
use crate::model::target::{System, Triple};
use crate::os::symbols;
use crate::passes::tries;
use crate::progress::Progress;
use crate::run::{Adapter, Event, ModeSpec, Side, Stream, Watch};

/// After so many failures in one process's share, or one hang, the rest of it is not played.
const MAX_FAILURES: usize = 32;

pub struct Instrumented {
    pub adapter: Arc<Adapter>,
    pub map: Map,
    everything: Meter,
}

/// How a case ended, and what it ran.
pub struct Measured {
    pub case: Case,
    pub ended: Ended,
    pub hits: Hits,
}

impl Instrumented {
    pub fn build(plain: &Adapter, progress: &dyn Progress) -> Result<Self> {
        if !plain.has(Capability::Search) {
            return Err(Error::Unable(
                "its driftless library is too old to be instrumented".to_owned(),
            ));
        }
        if Triple(&plain.engine.traits.target).system() == System::Windows {
            return Err(Error::Unable(
                "the counters of a Windows program cannot be read".to_owned(),
            ));
        }
        // A binary that imports nothing, or is no ELF, may start threads unseen.
        let imports = symbols::imports(&plain.engine.binary, &["malloc", "pthread_create"]);
        let has_threads = imports != ["malloc"];
        let adapter = plain.built_as(BuildKind::Counted { has_threads }, progress)?;
        let map = plain.workspace.language.coverage_map(&adapter.engine)?;
        Ok(Self {
            everything: Meter {
                sums: map.sums.clone(),
                only_new: false,
            },
            adapter,
            map,
        })
    }

    /// All that each case runs in this mode.
    pub fn each(&self, spec: ModeSpec, cases: &[Case]) -> Result<Vec<Measured>> {
        let side = Side::live(&self.adapter, spec);
        measure(&side, Some(&self.everything), cases, None)
    }

    /// How often the cases together run each region: as they are, and in each mode that calls the
    /// simulation's abilities, if `is_played` says that it counts.
    pub fn total(
        &self,
        cases: impl IntoIterator<Item = Case>,
        is_played: impl Fn(Mode) -> bool,
    ) -> Result<BTreeMap<Count, u64>> {
        let mut total = BTreeMap::new();
        for cases in check::batches(cases) {
            for cases in cases.chunk_by(|a, b| a.script.simulation == b.script.simulation) {
                let Some(offer) = self.adapter.offer(&cases[0].script.simulation) else {
                    continue;
                };
                let is_able =
                    |mode: &&Mode| mode.row().ability.is_some_and(|(_, has_it)| has_it(offer));
                let modes = Mode::ALL
                    .iter()
                    .filter(is_able)
                    .filter(|it| is_played(**it));
                let plain = is_played(Mode::Plain).then_some(ModeSpec::SPARSE);
                for spec in plain
                    .into_iter()
                    .chain(modes.flat_map(|it| tries::of_rules(*it)))
                {
                    let measured = self.each(spec, cases)?.into_iter();
                    let sound = measured.filter(|it| !it.ended.end.is_failure());
                    for (count, times) in sound.flat_map(|it| it.hits.sums) {
                        *total.entry(count).or_default() += times;
                    }
                }
            }
        }
        Ok(total)
    }
}

/// Plays the cases until the deadline. With no meter, it tells only how each ended.
///
/// There are always two processes, so that which cases are played does not depend on the machine.
pub fn measure(
    side: &Side,
    meter: Option<&Meter>,
    cases: &[Case],
    deadline: Option<Instant>,
) -> Result<Vec<Measured>> {
    let share = |cases: &[Case]| {
        let (mut all, mut failures) = (Vec::new(), 0);
        while all.len() < cases.len() && failures < MAX_FAILURES {
            let rest = Vec::from_iter(&cases[all.len()..]);
            let watch = Watch {
                meter,
                ..Watch::default()
            };
            let mut stream = Stream::open(side, &rest, watch)?;
            for case in rest {
                let Some(measured) = next(case, &mut stream, deadline)? else {
                    return Ok(all);
                };
                let cause = measured.ended.end.failure().map(|failure| failure.cause);
                all.push(measured);
                match cause {
                    Some(Cause::Timeout) => return Ok(all),
                    Some(_) => {
                        failures += 1;
                        break;
                    }
                    None => {}
                }
            }
        }
        Ok(all)
    };
    let shares = cases.par_chunks(cases.len().div_ceil(2).max(1)).map(share);
    let shares = shares.collect::<Result<Vec<_>>>()?;
    Ok(shares.into_iter().flatten().collect())
}

fn next(case: &Case, stream: &mut Stream, deadline: Option<Instant>) -> Result<Option<Measured>> {
    let mut hits = Hits::default();
    while deadline.is_none_or(|end| Instant::now() < end) {
        match stream.event()? {
            Event::Hits(these) => hits = these,
            Event::End(ended) => {
                return Ok(Some(Measured {
                    case: case.clone(),
                    ended,
                    hits,
                }));
            }
            _ => {}
        }
    }
    Ok(None)
}
