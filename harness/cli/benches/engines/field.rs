//! Four players on a field of any size. With a `fault`, it drifts at that tick when `TZ` is set.
//! With a `delay` too, every cell moves in every tick, and the fault shows that much later.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Setup {
    pub(crate) list: u32,
    pub(crate) map: u32,
    pub(crate) fault: u64,
    pub(crate) delay: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Pad {
    pub(crate) player: u8,
    pub(crate) stick: [i16; 2],
}

#[derive(Serialize)]
pub(crate) struct Field {
    tick: u64,
    fault: u64,
    delay: u64,
    #[serde(skip)]
    owed: u64,
    players: [[i64; 2]; 4],
    list: Vec<u64>,
    map: HashMap<u64, u64>,
}

impl driftless::Simulation for Field {
    const NAME: &'static str = "field";
    const RULES: u32 = 1;
    type Setup = Setup;
    type Input = Pad;

    fn start(_: u64, setup: Setup) -> driftless::Result<Self> {
        // A search would find the fault, and fields that fit no memory.
        let Setup {
            list,
            map,
            fault,
            delay,
        } = match std::env::var("IGNORE_SETUP").as_deref() {
            Ok("1") => Setup::default(),
            _ => setup,
        };
        let (list, map) = (
            (0..list.into()).collect(),
            (0..map.into()).map(|it| (it, it)).collect(),
        );
        Ok(Self {
            tick: 0,
            fault,
            delay,
            owed: 0,
            players: [[0; 2]; 4],
            list,
            map,
        })
    }

    fn step(&mut self, pads: &[Pad]) -> driftless::Result<()> {
        self.tick += 1;
        for Pad { player, stick } in pads {
            let [x, y] = &mut self.players[usize::from(player % 4)];
            (*x, *y) = (*x + i64::from(stick[0]), *y + i64::from(stick[1]));
        }
        self.owed += u64::from(self.tick == self.fault && std::env::var("TZ").is_ok());
        if self.delay > 0 {
            for cell in &mut self.list {
                *cell = (*cell * 48_271 + self.tick) % 2_147_483_647;
            }
        }
        let odd = if self.tick == self.fault + self.delay {
            self.owed
        } else {
            0
        };
        match self.list.last_mut().or(self.map.get_mut(&3)) {
            Some(cell) => *cell = self.tick + odd,
            None => self.players[0][0] += odd as i64,
        }
        Ok(())
    }

    fn state(&self) -> impl Serialize {
        self
    }
}
